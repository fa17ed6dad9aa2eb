"""Tables as plain text and as HTML. The first row holds the headings."""

from collections.abc import Sequence
from html import escape

Table = Sequence[Sequence[str]]


def text_table(rows: Table) -> str:
    """Return the rows in aligned columns."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
    return "\n".join(lines)


def html_table(rows: Table, caption: str = "") -> str:
    """Return a table in which every cell is text, whatever characters it has."""
    head, *body = (
        "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in row) + "</tr>"
        for tag, row in zip(["th", *["td"] * (len(rows) - 1)], rows, strict=True)
    )
    note = f"<caption>{escape(caption)}</caption>" if caption else ""
    return f"<table>{note}<thead>{head}</thead><tbody>{''.join(body)}</tbody></table>"
