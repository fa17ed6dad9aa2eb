"""Tables as plain text, and pages as HTML. A table's first row holds the headings."""

from collections.abc import Callable, Iterable, Sequence
from html import escape
from io import StringIO
from os import PathLike
from typing import Any

import numpy as np

from ..common.tables import is_missing
from ..storage.drafts import replace_file
from .plots.canvas import SIZE

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #222; background: #fff;
       max-width: 60rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
h2 { margin-top: 2.5rem } h3 { margin: 1.8rem 0 .3rem; font-size: 1rem }
section { break-inside: avoid } .table { overflow-x: auto; margin-bottom: 1rem }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums }
th, td { text-align: left; padding: .3rem .6rem; border-bottom: 1px solid #ddd;
         overflow-wrap: normal }
section table { font-size: .9rem }
caption, figcaption { caption-side: bottom; text-align: left; color: #555;
                      font-size: .9rem; padding: .4rem 0 }
figure { margin: 1.5rem 0; max-width: 52rem } svg { width: 100%; height: auto }
.pairs { display: grid; grid-template-columns: repeat(auto-fit, minmax(19rem, 1fr));
         gap: 0 2rem }
.pairs figure { margin: .6rem 0; max-width: 30rem }
.pairs figcaption { color: #222; font-weight: 600 } small { color: #555 }
.legend { position: sticky; top: 0; padding: .4rem 0; background: #fff }
@media print { body { font-size: 11pt; margin: 0 }
               figure, .table { break-inside: avoid }
               h2 { break-after: avoid } .table { overflow: visible } }
.verdict { padding: .6rem 1rem; border-left: 5px solid #888; background: #f4f4f4 }
.helps { border-color: #009E73; background: #e8f6f1 }
.hurts, .costly { border-color: #D55E00; background: #fcefe6 }
.suspect { font-weight: 600; background: #fcefe6 } .suggested { background: #e9f3fa }
"""
Table = Sequence[Sequence[str]]
_NEARLY_CERTAIN = 0.99


def shown(value: Any) -> str:
    """Return a cell as short text: a number to four digits, a date without midnight."""
    if is_missing(value):
        return "blank"
    if not isinstance(value, float | np.floating):
        return str(value).removesuffix(" 00:00:00")
    return f"{value:.0f}" if 1e3 <= abs(float(value)) < 1e12 else f"{value:.4g}"


def chance(probability: float) -> str:
    """Return the chance that a label is wrong. No audit is certain of that."""
    return f"{probability:.0%}" if probability < _NEARLY_CERTAIN else "over 99%"


def suspect_table(
    names: Iterable[Any],
    labels: Iterable[Any],
    suggested: Iterable[Any],
    probabilities: Iterable[float],
) -> list[list[str]]:
    """Return a line for each suspect row, under the headings."""
    lines = zip(names, labels, suggested, map(chance, probabilities), strict=True)
    head = ["Row", "Label", "Suggested", "Chance that it is wrong"]
    return [head, *(list(map(str, line)) for line in lines)]


def text_table(rows: Table) -> str:
    """Return the rows in aligned columns."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
    return "\n".join(lines)


def html_table(rows: Table, caption: str = "", kinds: Sequence[str] = ()) -> str:
    """Return a table in which every cell is text. ``kinds`` are its rows' classes."""
    starts = [f'<tr class="{kind}">' for kind in kinds] or ["<tr>"] * (len(rows) - 1)
    head = "".join(f"<th>{escape(cell)}</th>" for cell in rows[0])
    body = "".join(
        start + "".join(f"<td>{escape(cell)}</td>" for cell in row) + "</tr>"
        for start, row in zip(starts, rows[1:], strict=True)
    )
    note = f"<caption>{escape(caption)}</caption>" if caption else ""
    return (
        f'<div class="table"><table>{note}<thead><tr>{head}</tr></thead>'
        f"<tbody>{body}</tbody></table></div>"
    )


def paragraphs(texts: Iterable[str]) -> str:
    """Return each text as a paragraph."""
    return "".join(f"<p>{escape(text)}</p>" for text in texts)


def figure(
    draw: Callable[..., Any],
    caption: str,
    height: float = SIZE[1],
    width: float = SIZE[0],
) -> str:
    """Return what ``draw(ax=...)`` draws, as part of a page."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    sheet, drawing = Figure(figsize=(width, height), layout="constrained"), StringIO()
    # Text stays text, so that it can be searched, and drawn in any script.
    with rc_context({"svg.fonttype": "none", "svg.image_inline": True}):
        draw(ax=sheet.subplots())
        bare = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        sheet.savefig(drawing, format="svg", dpi=150, metadata=bare)
    svg = drawing.getvalue()
    note = f"<figcaption>{escape(caption)}</figcaption>"
    return f"<figure>{svg[svg.index('<svg') :]}{note}</figure>"


def write_page(path: str | PathLike[str], title: str, body: str) -> None:
    """Write a page that needs no other file, no script and no network."""
    page = f"""<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{escape(title)}</title><link rel="icon" href="data:,">
<style>{_STYLE}</style></head>
<body><h1>{escape(title)}</h1>
{body}
</body></html>
"""
    replace_file(path, page.encode("utf-8", "backslashreplace"))
