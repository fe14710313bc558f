"""A figure with controls where someone is watching, and a plain picture everywhere else."""

import io
from collections.abc import Callable, Mapping, Sequence
from html import escape
from typing import Any

import matplotlib.pyplot as plt
from IPython.display import Image, display
from matplotlib.figure import Figure

from tarslib.core.progress import is_watched


def explore(draw: Callable[..., Figure], **options: Sequence[Any] | Mapping[str, Any]) -> None:
    """Show `draw(**choices)`, with a control for each argument.

    A sequence of values gets a slider that starts in the middle. A mapping from labels to values gets a menu
    that starts at the top. The first picture is drawn outside the widget, so an error in it stops the cell.

    >>> import tarslib as tl
    >>> explore(lambda n: tl.plots.panels(n)[0], n=[1, 2, 3])
    <IPython.core.display.Image object>
    """
    first = {name: _first_value(values) for name, values in options.items()}
    picture = png(draw(**first))
    if not is_watched():
        display(Image(picture))
        return
    import ipywidgets as widgets

    controls = {name: _control(name, values) for name, values in options.items()}
    image = widgets.Image(value=picture, layout={"max_width": "900px"})
    message = widgets.HTML()

    def redraw(_: Any) -> None:
        choices = {name: control.value for name, control in controls.items()}
        try:
            image.value = png(draw(**choices))
            message.value = ""
        except ValueError as error:  # Jupyter would hide it in the log console
            message.value = f"<b>{escape(str(error))}</b>"

    for control in controls.values():
        control.observe(redraw, "value")
    box = widgets.VBox([*controls.values(), message, image])
    # The picture is stored beside the widget, for readers who open the saved notebook with no kernel.
    display(box._repr_mimebundle_() | {"image/png": Image(picture)._repr_png_()}, raw=True)


def _first_value(values: Sequence[Any] | Mapping[str, Any]) -> Any:
    if isinstance(values, Mapping):
        return next(iter(values.values()))
    return list(values)[len(values) // 2]


def _control(name: str, values: Sequence[Any] | Mapping[str, Any]) -> Any:
    import ipywidgets as widgets

    common = {
        "value": _first_value(values),
        "description": name.replace("_", " "),
        "layout": {"width": "36em"},
    }
    if isinstance(values, Mapping):
        return widgets.Dropdown(options=list(values.items()), **common)
    return widgets.SelectionSlider(options=list(values), continuous_update=False, **common)


def png(figure: Figure) -> bytes:
    """The figure as a PNG. It is closed, so that the notebook does not show it a second time."""
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=100, metadata={"Software": None})
    plt.close(figure)
    return buffer.getvalue()
