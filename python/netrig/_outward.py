"""NumPy's and pandas' objects, from the pieces that the native half hands over."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ._values import Labelled

# pandas is imported where it is needed, so that a plain array does not wait for it.
if TYPE_CHECKING:
    import pandas as pd


def labelled(array: NDArray[Any], labels: list[list[str] | None]) -> object:
    if all(axis is None for axis in labels):
        return array
    import pandas as pd

    match labels:
        case [index]:
            return pd.Series(array, index=index, copy=False)
        case [index, columns]:
            return pd.DataFrame(array, index=index, columns=columns, copy=False)
    return Labelled(array, labels)


def spread(array: NDArray[Any]) -> list[NDArray[Any]]:
    return [array] if array.ndim == 1 else list(array.T)


def text_is_arrow() -> bool:
    """How pandas holds text depends on its version, its options and whether PyArrow is installed."""
    import pandas as pd

    return getattr(pd.Series(dtype=str).dtype, "storage", None) == "pyarrow"


def packed_texts(data: bytes, offsets: NDArray[np.int64]) -> object:
    import pandas as pd
    import pyarrow as pa

    present = np.packbits(offsets[1:] > offsets[:-1], bitorder="little")
    texts = pa.LargeStringArray.from_buffers(len(offsets) - 1, *map(pa.py_buffer, [offsets, data, present]))
    return pd.array(texts, dtype="str")


def coded_texts(levels: list[str], codes: NDArray[np.int64]) -> object:
    import pandas as pd

    return pd.Series(levels, dtype=str).array.take(codes, allow_fill=True)


def cells(items: list[Any]) -> NDArray[Any]:
    if all(isinstance(item, bool) for item in items):
        return np.array(items, dtype=bool)
    if all(item is None or isinstance(item, float | bool) for item in items):
        return np.array(items, dtype=float)
    return np.fromiter(items, dtype=object, count=len(items))


def table(columns: list[tuple[str, Any]]) -> pd.DataFrame:
    import pandas as pd

    return pd.DataFrame(dict(columns), copy=False)
