"""A small language for cognitive models.

>>> import netrig
>>> netrig.run("param n = 3; sum(1..n)", {"n": 100})
5050.0
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from ._native import VERSION, Error, Figure
from ._session import Session, run, run_file
from ._values import Labelled, Opaque, ResultWarning, matrix

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

__all__ = ["Error", "Figure", "Labelled", "Opaque", "ResultWarning", "Session", "matrix", "run", "run_file"]
__version__ = VERSION


def load_ipython_extension(shell: InteractiveShell) -> None:
    """What `%load_ext netrig` calls."""
    from ._magic import NetrigMagics

    shell.register_magics(NetrigMagics)
