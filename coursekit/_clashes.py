"""Files of a student's that have the name of a module, and so may be imported in its place."""

import os
import sys
from importlib.machinery import PathFinder

_OURS = {"coursekit", "_helpers"}  # a clone or an unpacked hand-in has the real ones


def clashes(folder: str) -> dict[str, str]:
    """What to tell the student, for each module that a file in this folder has the name of."""
    found = {}
    for entry in sorted(os.listdir(folder)):
        module, path = entry.removesuffix(".py"), os.path.join(folder, entry)
        is_code = entry.endswith(".py") or os.path.isfile(os.path.join(path, "__init__.py"))
        if is_code and _is_taken(module, folder) and not _is_the_courses(module, path):
            found[module] = (
                f"{path} has the name of another module, `{module}`, and can be imported in its "
                f"place. Rename it, for example to my_{entry}, and restart any notebook's kernel."
            )
    return found


def warn(folder: str) -> None:
    for advice in clashes(folder).values():
        print(f"Warning: {advice}", file=sys.stderr)


def warn_of_the_current_folder() -> None:
    """Where imports look there, as they do in a notebook."""
    try:
        if "" in sys.path or os.getcwd() in sys.path:
            warn(os.getcwd())
    except OSError:  # it is gone or unreadable, so nothing will be imported from it
        pass


def _is_taken(module: str, folder: str) -> bool:
    if module in sys.stdlib_module_names or module == "helpers":
        return True
    # The standard library's folder also holds Python's own tests, which a test.py may safely hide.
    searched = {os.path.realpath(folder), os.path.realpath(os.path.dirname(os.__file__))}
    elsewhere = [place for place in sys.path if os.path.realpath(place) not in searched]
    spec = PathFinder.find_spec(module, elsewhere)
    return bool(spec and spec.origin)  # any bare folder has a spec, but no origin


def _is_the_courses(module: str, path: str) -> bool:
    """A student may keep a copy of our helpers.py, and add to it."""
    if module == "helpers" and os.path.isfile(path):
        with open(path, "rb") as file:
            return b"from _helpers import" in file.read()
    return module in _OURS
