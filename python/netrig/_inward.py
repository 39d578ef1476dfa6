"""Python's own values as netrig's. Those of NumPy and pandas are left to `_arrays`, which is slow to import."""

from array import array
from collections.abc import Mapping
from typing import Any

from ._native import Given
from ._values import Opaque

# Every whole number up to this is a float.
EXACT = 2**53


def named(name: str, value: object) -> Given:
    """Converts a value, and says in any error which one it was."""
    try:
        return convert(value)
    except RecursionError:
        raise ValueError(f"in `{name}`: this value holds itself, or is nested too deep") from None
    except (TypeError, ValueError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"in `{name}`: {error}") from None


def convert(value: object) -> Given:
    match value:
        case None:
            return Given.none()
        case bool():
            return Given.boolean(value)
        case float():
            return Given.number(value)
        case int():
            return Given.number(exact(value))
        case str():
            return Given.text(value)
        case Mapping():
            return Given.record([(_key(key), named(key, item)) for key, item in value.items()])
        case tuple() if hasattr(value, "_asdict"):
            return convert(value._asdict())
        case list() | tuple() | range():
            Given.check_shape([len(value)])
            return _items(list(value))
        case Opaque():
            raise TypeError(f"{value.kind} cannot be passed in; use its name in the session that has it")
    from . import _arrays

    return _arrays.convert(value)


def _items(items: list[Any]) -> Given:
    kinds = set(map(type, items))
    if kinds <= {float} or kinds == {int} and -EXACT <= min(items) and max(items) <= EXACT:
        return Given.array(array("d", items), [len(items)], False)
    return Given.texts(items, len(items)) or Given.stack([convert(item) for item in items])


def exact(whole: int) -> float:
    if whole.bit_length() > 1023 or int(float(whole)) != whole:
        shown = whole if whole.bit_length() <= 128 else f"an integer of {whole.bit_length()} bits"
        raise ValueError(f"{shown} is too large for a 64-bit float to hold exactly; pass it as text, or as a float")
    return float(whole)


def _key(key: object) -> str:
    if not isinstance(key, str):
        raise TypeError(f"the fields of a record are named by text, and {key!r} is not")
    return key
