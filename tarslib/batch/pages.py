"""HTML pages that need no network and run no script."""

import base64
import re
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from nbconvert.filters import strip_ansi
from nbformat import NotebookNode
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from tarslib.batch.folder import INDEX
from tarslib.batch.prose import prose_html
from tarslib.batch.values import as_text

_TEMPLATES = Environment(
    loader=PackageLoader("tarslib.batch"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def write_page(path: Path, template: str, **content: Any) -> None:
    """Fill a template. Everything that is not Markup is escaped."""
    path.write_bytes(_TEMPLATES.get_template(template).render(content).encode(errors="replace"))


def write_index(out: Path, manifest: dict[str, Any]) -> None:
    """The findings, then the notebooks with their files, then what it takes to repeat the run."""
    entries = manifest["notebooks"]
    files = {
        entry["name"]: sorted(path.name for path in (out / entry["name"]).glob("*.*")) for entry in entries
    }
    # One row for each value of each parameter, with the notebooks that had it.
    users: dict[tuple[str, str], list[str]] = {}
    for entry in entries:
        for name, value in entry["parameters"].items():
            users.setdefault((name, as_text(value)), []).append(re.sub(r"^(\d+)_.*", r"\1", entry["name"]))
    data = sorted({pair for entry in entries for pair in entry["data"].items()})
    write_page(out / INDEX, "index.html", manifest=manifest, files=files, users=users, data=data)


def write_notebook_page(out: Path, notebook: NotebookNode, entry: dict[str, Any], names: list[str]) -> None:
    """The notebook as far as it ran. `names` are the run's notebooks, which its links may lead to."""
    blocks = []
    for cell in notebook.cells:
        if cell.cell_type == "markdown" and "papermill-error-cell-tag" not in cell.metadata.get("tags", []):
            blocks.append(prose_html(cell.source, names, cell.get("attachments")))
        elif cell.cell_type == "code" and cell.source.strip():
            code = Markup(highlight(cell.source, PythonLexer(), HtmlFormatter()))
            blocks.append(
                Markup('<div class="cell" data-count="{}">{}</div>').format(cell.execution_count, code)
            )
            if entry["status"] == "skipped" and any(out.output_type == "error" for out in cell.outputs):
                break
            blocks += [Markup('<div class="output">{}</div>').format(_output_html(o)) for o in cell.outputs]
            if cell.metadata.get("papermill", {}).get("status") in ("failed", "running"):
                break
    style = Markup(HtmlFormatter().get_style_defs(".highlight"))
    write_page(out / f"{entry['name']}.html", "notebook.html", entry=entry, blocks=blocks, code_style=style)


def _output_html(output: NotebookNode) -> Markup:
    data = output.get("data", {})
    if "image/svg+xml" in data:
        return _image("image/svg+xml", base64.b64encode(data["image/svg+xml"].encode()).decode(), output)
    for kind in ("image/png", "image/jpeg"):
        if kind in data:
            return _image(kind, re.sub(r"\s", "", data[kind]), output)
    if "text/html" in data:
        return Markup(data["text/html"])
    if "text/markdown" in data:
        return prose_html(data["text/markdown"], [], allow_html=False)
    text = output.get("text") or data.get("text/plain") or "\n".join(output.get("traceback", []))
    return Markup("<pre>{}</pre>").format(strip_ansi(text))


def _image(kind: str, encoded: str, output: NotebookNode) -> Markup:
    width = output.metadata.get(kind, {}).get("width", "auto")
    return Markup('<img alt="Figure" width="{}" src="data:{};base64,{}">').format(width, kind, encoded)
