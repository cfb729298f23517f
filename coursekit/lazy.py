"""Names that a package passes on from its modules, which are loaded only when asked for."""

from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from typing import Any


def names_from(package: str, homes: dict[str, str]) -> Callable[[str], Any]:
    """A `__getattr__` for this package. `homes` gives each name's module, relative to it."""

    def find(name: str) -> Any:
        if name in homes:
            return getattr(import_module(homes[name], package), name)
        if name.isidentifier() and find_spec(f"{package}.{name}"):  # as if it had been loaded
            return import_module(f"{package}.{name}")
        raise AttributeError(f"module {package!r} has no attribute {name!r}")

    return find
