"""Markdown as Jupyter reads it, with formulas as MathML, which browsers draw without a script."""

from html import escape
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from latex2mathml.converter import convert
from markupsafe import Markup
from nbconvert.filters.markdown_mistune import IPythonRenderer, MarkdownWithMath


def prose_html(source: str, names: list[str], attachments: Any = None, *, allow_html: bool = True) -> Markup:
    """HTML for a Markdown text. Links to the notebooks in `names` lead to their pages."""
    renderer = _Renderer(
        escape=not allow_html,
        allow_harmful_protocols=False,
        exclude_anchor_links=True,
        attachments=attachments,
    )
    renderer.pages = {f"{name}.ipynb": quote(f"{name}.html") for name in names}
    return Markup(MarkdownWithMath(renderer).render(source))


class _Renderer(IPythonRenderer):
    pages: dict[str, str]

    def inline_math(self, body: str) -> str:
        return _formula(body, "inline")

    def block_math(self, body: str) -> str:
        return _formula(body, "block")

    def latex_environment(self, name: str, body: str) -> str:
        return _formula(rf"\begin{{{name}}}{body}\end{{{name}}}", "block")

    def link(self, text: str, url: str, title: str | None = None) -> str:
        """A link to a file that the run does not hold would be dead, so only its text is kept."""
        parts = urlsplit(url)
        target = url if parts.scheme else self.pages.get(unquote(parts.path))
        return super().link(text, target, title) if target else text


def _formula(tex: str, display: str) -> str:
    try:
        return convert(tex.replace("{aligned}", "{align*}"), display=display)  # it knows only the second
    except Exception:  # its errors share no base class, and a slip in a formula must not cost the page
        return f'<code class="tex">{escape(tex)}</code>'
