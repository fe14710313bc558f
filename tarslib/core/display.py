"""How datasets, folds and results show in a notebook cell."""

from collections.abc import Mapping
from html import escape
from typing import Any

import pandas as pd


def facts_html(title: str, facts: Mapping[str, Any]) -> str:
    """A titled two-column table."""
    rows = "".join(
        f'<tr><th style="text-align:left">{escape(name)}</th>'
        f'<td style="text-align:left">{escape(_show(value))}</td></tr>'
        for name, value in facts.items()
    )
    return as_text(f"<b>{escape(title)}</b><table>{rows}</table>")


def table_html(title: str, table: pd.DataFrame, note: str = "") -> str:
    """A titled DataFrame with a note below."""
    body = table.to_html(float_format="{:.4f}".format, na_rep="-", border=0, max_rows=60)
    return as_text(f"<b>{escape(title)}</b>{body}<small>{escape(note)}</small>")


def facts_text(title: str, facts: Mapping[str, Any]) -> str:
    """The same facts as `facts_html`, for a terminal."""
    return "\n".join([title, *(f"  {name}: {_show(value)}" for name, value in facts.items())])


def show_share(share: float) -> str:
    """A share as a percentage. One that is above zero never reads as 0.0%."""
    return "<0.1%" if 0 < share < 0.0005 else f"{share:.1%}"


def _show(value: Any) -> str:
    return f"{value:,}" if isinstance(value, int) else str(value)


def as_text(html: str) -> str:
    """HTML in which MathJax does not read a pair of $ in a user's text as TeX."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{html}</div>'
