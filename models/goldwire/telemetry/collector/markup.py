"""Builds HTML and SVG so that every string is escaped unless it was built here."""

from html import escape


class Markup(str):
    """The output of `element`, which needs no further escaping."""

    __slots__ = ()


def element(name: str, *children: str, **attributes: object) -> Markup:
    """Return one element. `stroke_width` is written `stroke-width`, and `class_` is `class`."""
    written = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{escape(_value_text(value))}"'
        for key, value in attributes.items()
        if value is not None
    )
    content = "".join(child if isinstance(child, Markup) else escape(child) for child in children)
    return Markup(f"<{name}{written}>{content}</{name}>")


def _value_text(value: object) -> str:
    return f"{value:.1f}" if isinstance(value, float) else str(value)
