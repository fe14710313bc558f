"""Self-checks for the notebooks' exercises."""

from collections.abc import Callable
from typing import Any


def check(answer: Any, is_right: Callable[[Any], Any], hint: str = "") -> None:
    """Say whether an exercise is solved. An answer that is still `...` passes, so a student's copy runs.

    >>> check(6 * 7, lambda answer: answer == 42)
    Correct.
    >>> check(..., lambda answer: answer == 42)
    Not answered yet.
    """
    if answer is ...:
        print("Not answered yet.")
        return
    message = f"Not quite. {hint}".strip()
    try:
        is_solved = bool(is_right(answer))
    except (TypeError, ValueError, AttributeError, LookupError) as error:  # an answer of the wrong kind
        raise AssertionError(message) from error
    if not is_solved:
        raise AssertionError(message)
    print("Correct.")
