"""NumPy's and pandas' values as netrig's: exactly, or not at all."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from . import _inward
from ._inward import EXACT
from ._native import Given
from ._values import Labelled


def convert(value: object) -> Given:
    match value:
        case np.ndarray() | np.generic():
            return _array(np.asanyarray(value))
        case pd.DataFrame():
            return _table(value)
        case pd.Series():
            labels = _labels(value.index)
            return _column(value) if labels is None else _column(value).labelled([labels])
        case pd.Index() | pd.api.extensions.ExtensionArray():
            return _column(pd.Series(value))
        case Labelled(values=pd.DataFrame() as frame):
            return _matrix(frame).labelled([_labels(axis) for axis in value.labels])
        case Labelled():
            return _inward.convert(value.values).labelled([_labels(axis) for axis in value.labels])
    if value is pd.NA:
        return Given.number(math.nan)
    raise _unsupported(type(value).__name__)


def _unsupported(kind: object) -> TypeError:
    return TypeError(f"netrig has no counterpart for {kind}; convert it to numbers or text")


def _array(array: NDArray[Any]) -> Given:
    Given.check_shape(array.shape)
    kind = array.dtype.kind
    if kind not in "biufOUT":
        raise _unsupported(array.dtype)
    if kind in "OUT":
        if array.ndim != 1:
            return _inward.convert(array.tolist())
        return Given.texts(array.flat, len(array)) or _objects(array.tolist())
    if np.ma.is_masked(array):
        floats = _floats(np.ma.filled(array, 0))
        return Given.array(np.where(np.ma.getmaskarray(array).ravel(), np.nan, floats), array.shape, False)
    return Given.array(_floats(array), array.shape, kind == "b")


def _floats(array: NDArray[Any]) -> NDArray[np.float64]:
    """The same numbers, flat and in row order."""
    flat = np.asarray(array).ravel()
    if flat.dtype.kind in "iu" and flat.size and (flat.max() > EXACT or flat.min() < -EXACT):
        for whole in flat[(flat > EXACT) | (flat < -EXACT)].tolist():
            _inward.exact(whole)
    with np.errstate(over="ignore"):
        floats: NDArray[np.float64] = np.require(flat, np.float64, ["ALIGNED", "C"])
    if flat.itemsize > floats.itemsize and not np.array_equal(flat, floats, equal_nan=True):
        raise ValueError(
            f"a 64-bit float cannot hold these {flat.dtype} numbers exactly; round them with astype(float)"
        )
    return floats


def _objects(cells: list[Any]) -> Given:
    """Cells of any kind. A missing one is NaN among numbers, and empty among text, as in a file."""
    missing = [cell is None or cell is pd.NA or isinstance(cell, float) and math.isnan(cell) for cell in cells]
    present = [cell for cell, gone in zip(cells, missing, strict=True) if not gone]
    if all(isinstance(cell, int | float | np.number | np.bool_) for cell in present):
        cells = [math.nan if gone else cell for cell, gone in zip(cells, missing, strict=True)]
    elif all(isinstance(cell, str) for cell in present):
        cells = ["" if gone else cell for cell, gone in zip(cells, missing, strict=True)]
    return _inward.convert(cells)


def _column(column: pd.Series[Any]) -> Given:
    dtype = column.dtype
    if isinstance(dtype, np.dtype):
        return _array(column.to_numpy())
    if isinstance(dtype, pd.CategoricalDtype):
        return _categorical(column)
    if isinstance(dtype, pd.StringDtype) and dtype.storage == "python":
        cells = np.asarray(column.array)
        return Given.texts(cells.flat, len(cells)) or _array(column.fillna("").to_numpy())
    if dtype.type is str:
        return _arrow_texts(column)
    if dtype.kind in "biuf" and not isinstance(dtype, pd.SparseDtype):
        missing = column.isna().to_numpy()
        filled = column.fillna(False if dtype.kind == "b" else 0).to_numpy()
        return _array(np.ma.masked_array(filled, missing))
    if dtype.kind in "mM":
        raise _unsupported(dtype)
    return _objects(column.tolist())


def _arrow_texts(column: pd.Series[Any]) -> Given:
    """Straight from Arrow's buffers, without a Python object for each cell."""
    import pyarrow as pa

    texts = pa.table({"texts": column}).column(0).cast(pa.large_string()).fill_null("").combine_chunks()
    if not len(texts):
        return _array(np.empty(0, dtype=object))
    _, between, data = texts.buffers()
    offsets = np.frombuffer(between, np.int64, len(texts) + 1, 8 * texts.offset)
    return Given.packed(data[offsets[0] : offsets[-1]].to_pybytes(), offsets - offsets[0])


def _categorical(column: pd.Series[Any]) -> Given:
    """The categories themselves, never their codes."""
    levels, codes = column.cat.categories, column.cat.codes.to_numpy()
    if isinstance(levels, pd.IntervalIndex):
        levels = levels.astype(str)
    if levels.inferred_type == "string":
        # A missing value has the code -1.
        return _inward.convert(["", *levels.tolist()]).take(np.add(codes, 1, dtype=np.int32))
    plain = levels.to_numpy()
    return _array(np.ma.masked_array(plain[codes], codes < 0) if len(plain) else np.full(len(codes), np.nan))


def _counts_rows(index: pd.Index[Any]) -> bool:
    """An index of unnamed integers is pandas' own numbering, or what filtering and sorting have left of it."""
    return index.nlevels == 1 and index.name is None and (index.dtype.kind in "iu" or index.empty)


def _name(label: object) -> str:
    if not isinstance(label, str | int | float | np.number | np.bool_ | pd.Interval) or label != label:
        raise TypeError(f"{label!r} cannot be a label or a column's name; those are text or numbers")
    return str(label)


def _labels(axis: Iterable[object] | None) -> list[str] | None:
    if axis is None or isinstance(axis, pd.Index) and _counts_rows(axis):
        return None
    if isinstance(axis, str):
        raise TypeError(f"an axis takes a list of labels, not the one text {axis!r}")
    if isinstance(axis, pd.MultiIndex):
        raise TypeError("a MultiIndex cannot be labels; reset_index() makes a table of it")
    labels = [_name(label) for label in axis]
    if len(set(labels)) < len(labels):
        repeated = pd.Index(labels)[pd.Index(labels).duplicated()][0]
        raise ValueError(f"the label {repeated!r} occurs twice; to_numpy() drops the labels")
    return labels


def _matrix(frame: pd.DataFrame) -> Given:
    # pandas would round large integers on the way to a type that all the columns share.
    if frame.dtypes.nunique() > 1 or not all(isinstance(dtype, np.dtype) for dtype in frame.dtypes):
        return Given.stack([_objects(row) for row in frame.astype(object).to_numpy().tolist()])
    return _array(frame.to_numpy())


def _table(frame: pd.DataFrame) -> Given:
    index = frame.index
    columns: list[tuple[object, object]] = []
    if not _counts_rows(index):
        for level, name in enumerate(index.names):
            unnamed = "row" if index.nlevels == 1 else f"row_{level + 1}"
            columns.append((unnamed if name is None else name, index.get_level_values(level)))
    columns += [(name, column.reset_index(drop=True)) for name, column in frame.items()]
    if len(frame) and not columns:
        raise ValueError("a table without columns cannot have rows")
    return Given.table([(_name(name), _inward.named(str(name), column)) for name, column in columns])
