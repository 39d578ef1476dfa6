"""Running scripts."""

from __future__ import annotations

import itertools
import operator
import os
import threading
from collections.abc import Mapping
from typing import Any

from . import _inward, _native, _output

Params = Mapping[str, object]
Path = str | os.PathLike[str]


class Session:
    """An interpreter that keeps its names, networks and random stream from one run to the next.

    The options are the command line's. A run that raises is undone.
    Threads that share a session take turns.
    """

    def __init__(
        self,
        *,
        seed: int | None = None,
        threads: int | None = None,
        eager: bool = False,
        checkpoint: Path | None = None,
    ) -> None:
        folder = None if checkpoint is None else os.fsdecode(checkpoint)
        self._native = _native.Session(_unsigned("seed", seed), _unsigned("threads", threads), eager, folder)
        self._locks: dict[int, threading.RLock] = {}
        self._inputs = itertools.count(1)

    def run(self, code: str, params: Params | None = None, *, seed: int | None = None) -> Any:
        """Runs code, and returns its last value. `params` override its `param`s, and `seed` its seed."""
        if not isinstance(code, str):
            raise TypeError(f"code must be a str, not {type(code).__name__}; run_file takes a path")
        code.encode()  # Refuses a lone surrogate, and says where it is.
        return self._run((f"input {next(self._inputs)}", code), params, seed)

    def run_file(self, path: Path, params: Params | None = None, *, seed: int | None = None) -> Any:
        """As `run`, for a script in a file. The paths in it are relative to that file."""
        return self._run(os.fsdecode(path), params, seed)

    def __getitem__(self, name: str) -> Any:
        """A copy of a top-level name's value."""
        with self._turn():
            return self._native.get(name)

    def __setitem__(self, name: str, value: object) -> None:
        """Declares a name, as `let` would."""
        given = _inward.named(name, value)
        with self._turn():
            self._native.set(name, given)

    def __contains__(self, name: str) -> bool:
        with self._turn():
            return self._native.has(name)

    # Python would otherwise iterate by asking for item 0.
    __iter__ = None

    def names(self) -> list[str]:
        """The names that have been declared here, in alphabetical order."""
        with self._turn():
            return sorted(self._native.names())

    @property
    def seed(self) -> int:
        """The seed from which the random stream last started."""
        with self._turn():
            return self._native.seed()

    def explain(self) -> str:
        """How each `replicate`, `sweep` and hot loop so far has run."""
        with self._turn():
            return self._native.explain()

    def __reduce__(self) -> str:
        raise TypeError("a netrig.Session cannot be copied or pickled; make one in each process")

    def _run(self, script: tuple[str, str] | str, params: Params | None, seed: int | None) -> Any:
        given = [(name, _inward.named(name, value)) for name, value in ({} if params is None else params).items()]
        with self._turn():
            return self._native.run(script, given, _unsigned("seed", seed), _output)

    def _turn(self) -> threading.RLock:
        # A forked process must not wait for a lock that one of its parent's threads held.
        return self._locks.setdefault(os.getpid(), threading.RLock())


def run(
    code: str,
    params: Params | None = None,
    *,
    seed: int | None = None,
    threads: int | None = None,
    checkpoint: Path | None = None,
) -> Any:
    """Runs code in a new session, and returns its last value."""
    return Session(threads=threads, checkpoint=checkpoint).run(code, params, seed=seed)


def run_file(
    path: Path,
    params: Params | None = None,
    *,
    seed: int | None = None,
    threads: int | None = None,
    checkpoint: Path | None = None,
) -> Any:
    """Runs a script in a new session, and returns its last value."""
    return Session(threads=threads, checkpoint=checkpoint).run_file(path, params, seed=seed)


def _unsigned(name: str, number: int | None) -> int | None:
    if number is not None and not 0 <= operator.index(number) < 2**64:
        raise ValueError(f"{name} cannot be {number}")
    return number
