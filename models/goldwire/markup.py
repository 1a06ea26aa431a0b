"""Builds HTML and SVG so that every string is escaped unless it was built here."""

from collections.abc import Iterable
from html import escape
from importlib.resources import files


class Markup(str):
    """The output of `element`, which needs no further escaping."""

    __slots__ = ()


_HEAD = Markup(
    '<meta charset="utf-8"><meta name="viewport" content="width=device-width,initial-scale=1">'
    '<meta http-equiv="Content-Security-Policy" '
    "content=\"default-src 'none'; style-src 'unsafe-inline'\">"
)


def page(title: str, sections: Iterable[Markup]) -> str:
    """Return a whole document, which loads nothing and runs no script."""
    style = files(__package__).joinpath("page.css").read_text()
    head = element("head", _HEAD, element("title", title), element("style", Markup(style)))
    return f"<!DOCTYPE html>\n{element('html', head, element('body', *sections), lang='en')}\n"


def element(name: str, *children: str, **attributes: object) -> Markup:
    """Return one element. `stroke_width` is written `stroke-width`, and `class_` is `class`."""
    written = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{escape(_value_text(value))}"'
        for key, value in attributes.items()
        if value is not None
    )
    content = "".join(child if isinstance(child, Markup) else escape(child) for child in children)
    return Markup(f"<{name}{written}>{content}</{name}>")


def section(title: str, remark: str, *content: Markup) -> tuple[Markup, ...]:
    return element("h2", title), note(remark), *content


def note(text: str) -> Markup:
    return element("p", text, class_="note")


def verdict(headline: str, sentences: Iterable[str], is_good: bool) -> Markup:
    return element(
        "div",
        element("strong", headline),
        *(element("p", sentence) for sentence in sentences),
        class_="verdict good" if is_good else "verdict bad",
    )


def row(cells: Iterable[str], class_: str | None = None) -> Markup:
    return element("tr", *(element("td", cell) for cell in cells), class_=class_)


def table(columns: Iterable[str], rows: Iterable[Markup]) -> Markup:
    heading = element("tr", *(element("th", column) for column in columns))
    return scrolling(element("table", heading, *rows))


def scrolling(content: Markup) -> Markup:
    return element("div", content, class_="scroll")


def _value_text(value: object) -> str:
    return f"{value:.1f}" if isinstance(value, float) else str(value)
