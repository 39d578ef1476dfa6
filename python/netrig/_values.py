"""The values that have no counterpart in Python, NumPy or pandas."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd


class ResultWarning(UserWarning):
    """A result stands, but should not be taken on trust."""


@dataclass(frozen=True, eq=False)
class Labelled:
    """An array, and for each of its axes the labels or None."""

    values: Any
    labels: Sequence[Sequence[str] | pd.Index[Any] | None]


@dataclass(frozen=True, order=True, repr=False)
class Opaque:
    """A network, function or the like. It stays in its session; this only says what it is and how it prints."""

    kind: str
    text: str

    def __repr__(self) -> str:
        return self.text


def matrix(frame: pd.DataFrame) -> Labelled:
    """Passes a DataFrame as a labelled matrix, where it would otherwise be a table."""
    return Labelled(frame, [frame.index, frame.columns])
