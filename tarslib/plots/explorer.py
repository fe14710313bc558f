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
    first = {
        name: next(iter(values.values())) if isinstance(values, Mapping) else list(values)[len(values) // 2]
        for name, values in options.items()
    }
    picture = png(draw(**first))
    if not is_watched():
        display(Image(picture))
        return
    import ipywidgets as widgets

    controls = {
        name: (widgets.Dropdown if isinstance(values, Mapping) else widgets.SelectionSlider)(
            options=list(values.items() if isinstance(values, Mapping) else values),
            value=first[name],
            description=name.replace("_", " "),
            layout={"width": "36em"},
            **({} if isinstance(values, Mapping) else {"continuous_update": False}),
        )
        for name, values in options.items()
    }
    image, message = widgets.Image(value=picture, layout={"max_width": "900px"}), widgets.HTML()

    def redraw(_: Any) -> None:
        try:
            image.value, message.value = png(draw(**{name: c.value for name, c in controls.items()})), ""
        except ValueError as error:  # Jupyter would hide it in the log console
            message.value = f"<b>{escape(str(error))}</b>"

    for control in controls.values():
        control.observe(redraw, "value")
    box = widgets.VBox([*controls.values(), message, image])
    # The picture is stored beside the widget, for readers who open the saved notebook with no kernel.
    display(box._repr_mimebundle_() | {"image/png": Image(picture)._repr_png_()}, raw=True)


def png(figure: Figure) -> bytes:
    """The figure as a PNG. It is closed, so that the notebook does not show it a second time."""
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=100, metadata={"Software": None})
    plt.close(figure)
    return buffer.getvalue()
