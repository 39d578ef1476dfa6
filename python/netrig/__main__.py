"""The `netrig` command."""

import signal
import sys

from . import _native


def main() -> int:
    # Python's handler would wait for the command to return. The command sets its own where it needs one.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.main(["netrig", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
