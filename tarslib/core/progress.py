"""Progress bars. They show only while a person is watching, so that no stored output holds one."""

import sys
from collections.abc import Iterable


def progress[T](steps: Iterable[T], description: str, total: int | None = None) -> Iterable[T]:
    """`steps`, with a bar that appears after two seconds and is cleared at the end."""
    if not is_watched():
        return steps
    from tqdm.auto import tqdm

    return tqdm(steps, desc=description, total=total, delay=2, leave=False)


def is_watched() -> bool:
    """Whether a person sits at this terminal or notebook. papermill and nbval refuse keyboard input."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    kernel = getattr(shell, "kernel", None)
    if kernel is not None:
        request = kernel.get_parent().get("content", {})
        return bool(request.get("allow_stdin"))
    return sys.stderr is not None and sys.stderr.isatty()
