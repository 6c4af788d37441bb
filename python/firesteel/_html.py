"""HTML for notebooks. Every piece of text is escaped here."""

from collections.abc import Iterable
from html.entities import codepoint2name

_ENTITIES = {code: f"&{name};" for code, name in codepoint2name.items()}


def table(header: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    def line(tag: str, cells: Iterable[str]) -> str:
        tagged = "".join(f"<{tag}>{cell.translate(_ENTITIES)}</{tag}>" for cell in cells)
        return f"<tr>{tagged}</tr>\n"

    body = "".join(line("td", row) for row in rows)
    return f"<table border='1'>\n{line('th', header)}{body}</table>\n"


def card(title: str, facts: dict[str, str], ui_url: str | None) -> str:
    items = "".join(
        f"<dt>{name}</dt><dd><code>{value.translate(_ENTITIES)}</code></dd>"
        for name, value in facts.items()
    )
    link = f'<p><a href="{ui_url.translate(_ENTITIES)}">Web UI</a></p>' if ui_url else ""
    return f"<div><p><b>{title}</b></p>{link}<dl>{items}</dl></div>"
