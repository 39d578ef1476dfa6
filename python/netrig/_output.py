"""Where a running script's output goes. The native half calls these, on the caller's thread."""

import sys
import warnings

from ._native import Figure
from ._values import ResultWarning


def write(text: str) -> None:
    print(text, end="", flush=True)


def note(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def warn(message: str) -> None:
    # The warning belongs to the nearest line outside this package.
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, ResultWarning, stacklevel=level)


def show(figure: Figure) -> None:
    ipython = sys.modules.get("IPython")
    if ipython and ipython.get_ipython():
        ipython.display.display(figure)
    else:
        write(f"{figure}\n")
