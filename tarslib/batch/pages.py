"""The HTML pages of a run. They need no network and run no script: formulas are MathML."""

import logging
import re
from collections import defaultdict
from collections.abc import Collection
from functools import partial
from html import escape
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote, urlsplit

import jinja2
import nbformat
from latex2mathml.converter import convert as latex_to_mathml
from markupsafe import Markup
from nbconvert import HTMLExporter
from nbconvert.filters.markdown_mistune import IPythonRenderer, MarkdownWithMath
from nbformat import NotebookNode
from traitlets.config import Config

from tarslib.batch.manifest import Entry, Manifest, repeat_command
from tarslib.batch.parameters import as_text

INDEX = "index.html"

_TEMPLATE_FOLDER = Path(__file__).with_name("templates")
_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(_TEMPLATE_FOLDER),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
# An output is shown in the first of these forms that it has. Scripts and widgets are left out.
_OUTPUT_TYPES = ["image/svg+xml", "image/png", "image/jpeg", "text/html", "text/markdown", "text/plain"]


def render(template: str, **content: Any) -> str:
    """Fill a page's template. Everything that is not `Markup` is escaped."""
    return _TEMPLATES.get_template(template).render(content)


def index_page(folder: Path, manifest: Manifest) -> str:
    """The findings, then the notebooks with their files, then how to repeat the run."""
    files = {}
    data = set()
    notebooks_by_setting = defaultdict(list)
    for entry in manifest["notebooks"]:
        files[entry["name"]] = sorted(path.name for path in (folder / entry["name"]).glob("*.*"))
        data.update(entry["data"].items())
        number_or_name = re.sub(r"^(\d+)_.*", r"\1", entry["name"])
        for name, value in entry["parameters"].items():
            notebooks_by_setting[name, as_text(value)].append(number_or_name)
    return render(
        "index.html",
        manifest=manifest,
        files=files,
        data=sorted(data),
        notebooks_by_setting=notebooks_by_setting,
        repeat_command=repeat_command(manifest, folder),
    )


class NotebookPages:
    """Turns executed notebooks into pages. Links to the notebooks in `names` lead to their pages."""

    def __init__(self, names: Collection[str]) -> None:
        self._exporter = HTMLExporter(
            config=Config({"NbConvertBase": {"display_data_priority": _OUTPUT_TYPES}}),
            template_name="basic",
            template_file="cells.html.j2",
            extra_template_paths=[str(_TEMPLATE_FOLDER)],
            extra_template_basedirs=[],  # by default it would take templates from the working directory
            filters={"markdown_html": partial(markdown_html, names=names)},
            optimistic_validation=True,
            log=logging.Logger("nbconvert", logging.ERROR),  # it warns of each image with no description
        )

    def page(self, notebook: NotebookNode, stopped_at: NotebookNode | None, entry: Entry) -> str:
        """The page of a notebook, which ends with the cell where it stopped."""
        cells: list[dict[str, Any]] = []
        for cell in notebook.cells:
            if cell.cell_type != "raw" and cell.source.strip():
                # The page needs no metadata, and nbconvert refuses a notebook in which any is invalid.
                cells.append({**cell, "id": str(len(cells)), "metadata": {"alt": "Figure"}})
            if cell is stopped_at:
                break
        shown = nbformat.v4.new_notebook()
        shown.cells = nbformat.from_dict(cells)
        body, resources = self._exporter.from_notebook_node(shown)
        code_style = "\n".join(resources["inlining"]["css"])
        return render("notebook.html", entry=entry, cells=Markup(body), code_style=Markup(code_style))


def markdown_html(
    source: str, names: Collection[str] = (), attachments: Any = None, allow_html: bool = True
) -> str:
    """HTML for Markdown as Jupyter reads it. Links to the notebooks in `names` lead to their pages."""
    renderer = _MathMLRenderer(
        names,
        escape=not allow_html,
        allow_harmful_protocols=False,
        exclude_anchor_links=True,
        attachments=attachments,
    )
    return MarkdownWithMath(renderer).render(source)


class _MathMLRenderer(IPythonRenderer):
    def __init__(self, names: Collection[str], **options: Any) -> None:
        super().__init__(**options)
        self._pages = {f"{name}.ipynb": quote(f"{name}.html") for name in names}

    def inline_math(self, body: str) -> str:
        return _formula(body, "inline")

    def block_math(self, body: str) -> str:
        return _formula(body, "block")

    def latex_environment(self, name: str, body: str) -> str:
        return _formula(rf"\begin{{{name}}}{body}\end{{{name}}}", "block")

    def link(self, text: str, url: str, title: str | None = None) -> str:
        """A link to a file that is not in the results would be broken, so only its text is kept."""
        address = urlsplit(url)
        target = url if address.scheme else self._pages.get(unquote(address.path))
        return super().link(text, target, title) if target else text


def _formula(tex: str, display: str) -> str:
    supported = tex.replace("{aligned}", "{align*}")  # latex2mathml knows only the second
    try:
        return latex_to_mathml(supported, display=display)
    except Exception:  # its errors share no base class, and one bad formula must not cost the whole page
        return f'<code class="tex">{escape(tex)}</code>'
