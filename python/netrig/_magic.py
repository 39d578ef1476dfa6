"""`%%netrig` and `%netrig` in IPython and Jupyter."""

from typing import Any

from IPython.core import magic_arguments
from IPython.core.error import UsageError
from IPython.core.magic import Magics, line_cell_magic, magics_class, needs_local_scope, no_var_expand

from ._native import Error
from ._session import Session


@magics_class
class NetrigMagics(Magics):
    """All the cells of a notebook share one session."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.session = Session()

    @magic_arguments.magic_arguments()
    @magic_arguments.argument("-i", "--input", nargs="+", action="extend", metavar="NAME", help="pass in from Python")
    @magic_arguments.argument("-o", "--output", nargs="+", action="extend", metavar="NAME", help="pass out to Python")
    @magic_arguments.argument("--seed", type=int, metavar="N", help="override the cell's seed")
    @magic_arguments.argument("--reset", action="store_true", help="forget all earlier cells first")
    @no_var_expand
    @needs_local_scope
    @line_cell_magic
    def netrig(self, line: str, cell: str | None = None, *, local_ns: dict[str, Any]) -> Any:
        """Runs netrig code, and gives its last value. The options are those of `%%netrig`; `%netrig` takes code."""
        if cell is None:
            return self._run(line, None)
        options = magic_arguments.parse_argstring(self.netrig, line)
        if options.reset:
            self.session = Session()
        for name in options.input or []:
            if name not in local_ns:
                raise UsageError(f"Python has no variable `{name}`")
            self.session[name] = local_ns[name]
        value = self._run(cell, options.seed)
        for name in options.output or []:
            if name not in self.session:
                raise UsageError(f"netrig has no name `{name}`")
            local_ns[name] = self.session[name]
        return value

    def _run(self, code: str, seed: int | None) -> Any:
        try:
            return self.session.run(code, seed=seed)
        except Error as error:
            # The message points into the cell, which Python's traceback would only bury.
            vars(error)["_render_traceback_"] = str(error).splitlines
            raise
