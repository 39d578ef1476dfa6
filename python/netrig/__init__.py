"""A small language for cognitive models.

>>> import netrig
>>> netrig.run("param n = 3; sum(1..n)", {"n": 100})
5050.0
"""

from ._native import VERSION, Error, Figure

__all__ = ["Error", "Figure", "Labelled", "Opaque", "ResultWarning", "Session", "matrix", "run", "run_file"]
__version__ = VERSION

# The rest is loaded at first use, as `typing` and `dataclasses` would double the command's time to start.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

    from ._session import Session, run, run_file
    from ._values import Labelled, Opaque, ResultWarning, matrix
else:

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from . import _session, _values

        return globals().setdefault(name, getattr(_values if hasattr(_values, name) else _session, name))


def __dir__() -> list[str]:
    return __all__


def load_ipython_extension(shell: "InteractiveShell") -> None:
    """What `%load_ext netrig` calls."""
    from ._magic import NetrigMagics

    shell.register_magics(NetrigMagics)
