"""The first rows of a table, for a prompt or a notebook."""

from __future__ import annotations

from thalweg._layout import as_columns

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    from thalweg._dtype import DType

SHOWN_ROWS = 20
_CELL_CHARACTERS = 100


def _shown(value: object) -> str:
    text = str(value)
    return text if len(text) <= _CELL_CHARACTERS else text[: _CELL_CHARACTERS - 1] + "…"


def as_text(dtypes: Mapping[str, DType], rows: Sequence[Sequence[object]], caption: str) -> str:
    def cell(value: object) -> str:
        text = _shown(value)
        return text if text.isprintable() else repr(text)  # Or else it could break the line, or steer the terminal.

    return f"{as_columns([[cell(value) for value in line] for line in [list(dtypes), *rows]])}\n({caption})"


def as_html(dtypes: Mapping[str, DType], rows: Sequence[Sequence[object]], caption: str) -> str:
    from html import escape

    head = "".join(f"<th>{escape(name)}<br><small>{escape(str(dtype))}</small></th>" for name, dtype in dtypes.items())
    body = "".join(f"<tr>{''.join(f'<td>{escape(_shown(value))}</td>' for value in row)}</tr>" for row in rows)
    # Without these classes, Jupyter would set the text between two dollar signs as a formula.
    return (
        f'<table class="tex2jax_ignore mathjax_ignore"><caption style="caption-side: bottom">{escape(caption)}'
        f"</caption><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"
    )
