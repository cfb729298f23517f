"""What Jupyter's HTML export keeps when "Sanitize HTML output" is ticked, as it is by default.

Jupyter's own cleaner allows no heading, paragraph or picture, and prints their tags as text.
`coursekit start` gives it this one, which also lets nothing run.
"""

import nh3

_CLEANER = nh3.Cleaner(
    attributes=nh3.ALLOWED_ATTRIBUTES | {"*": {"class", "id", "style"}},
    filter_style_properties={"color", "text-align", "width", "height", "overflow"},
    url_schemes={"http", "https", "mailto", "data"},  # data is for a pasted picture
)


def clean_html(html: str | bytes) -> str:
    """nbconvert passes an SVG as bytes."""
    return _CLEANER.clean(html.decode() if isinstance(html, bytes) else str(html))
