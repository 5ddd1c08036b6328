"""Array types, and how numba kernels and stored values hold them."""

from collections.abc import Callable
from typing import Annotated, Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray
from pydantic import PlainSerializer, PlainValidator, SerializationInfo, ValidationInfo

from engine.core.compiling import Kernel

Array = NDArray[Any]
CHUNK_ROWS = 1 << 15
COMPILED_FROM_ROWS = 1_000_000
Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Mark a loop for numba to compile."""
    return cast(Function, Kernel(function))


def _store(array: Array, info: SerializationInfo[Any]) -> int:
    arrays = cast(list[Array], info.context)
    arrays.append(array)
    return len(arrays) - 1


def _restore(value: Any, info: ValidationInfo[Any]) -> Array:
    if isinstance(value, np.ndarray):
        return value
    if type(value) is not int or not 0 <= value < len(info.context):
        raise ValueError("There is no such array")
    return cast(Array, info.context[value])


# In JSON this is a position in the list of arrays that the caller passes as context and keeps beside it.
StoredArray = Annotated[Array, PlainValidator(_restore), PlainSerializer(_store, when_used="json")]


def ratio(top: Array | float, bottom: Array) -> Array:
    """Divide, giving NaN where there is nothing to divide by."""
    return cast(Array, np.divide(top, bottom, out=np.full(np.broadcast(top, bottom).shape, np.nan), where=bottom != 0))


def positions_along(values: Array, axis: int) -> Array:
    """0, 1, 2 and so on, shaped to broadcast against the values."""
    return np.arange(values.shape[axis]).reshape(-1, *[1] * (values.ndim - axis - 1))


def chunks(rows: int, size: int = CHUNK_ROWS) -> list[slice]:
    """Work done a chunk at a time stays in the cache, and makes no temporary as long as the table."""
    return [slice(start, start + size) for start in range(0, rows, size)]


def tally(codes: Array, amounts: Array | None, size: int) -> Array:
    """numpy's bincount, which would first copy all the codes to eight bytes each."""
    if len(codes) > COMPILED_FROM_ROWS and codes.dtype in (np.uint8, np.uint16):
        # With a place for every possible code, none can fall outside.
        sums = np.zeros(max(256**codes.itemsize, size))
        _add_by_code(sums, _read_only(codes), _read_only(np.asarray(() if amounts is None else amounts, float)))
        return sums[:size].astype(int if amounts is None else float)
    if len(codes) <= CHUNK_ROWS or size > 2 * CHUNK_ROWS:
        return np.bincount(codes, amounts, size)
    parts = (np.bincount(codes[rows], None if amounts is None else amounts[rows], size) for rows in chunks(len(codes)))
    return cast(Array, sum(parts))


@kernel
def _add_by_code(sums: Array, codes: Array, amounts: Array) -> None:
    """With no amounts, it counts the rows."""
    for row in range(len(codes)):
        sums[codes[row]] += amounts[row] if len(amounts) else 1.0


def _read_only(values: Array) -> Array:
    """numba compiles afresh for a read-only array, which is what pandas hands out, so all are made so."""
    view = np.ascontiguousarray(values).view()
    view.flags.writeable = False
    return view


def borrowed(values: Array) -> Array:
    """For code that only reads them. It saves copying a column of pandas just so that numba need not compile afresh."""
    view = np.ascontiguousarray(values).view()
    try:
        view.flags.writeable = True
    except ValueError:
        # The memory itself is read-only, as Arrow's is.
        return view.copy()
    return view


def looked_up(values: Array, codes: Array) -> Array:
    """`values[codes]`, twice as fast for small codes."""
    found = np.empty(len(codes), values.dtype)
    for rows in chunks(len(codes)):
        values.take(codes[rows], out=found[rows], mode="wrap")
    return found


def rows_of(values: Array, rows: Array | slice) -> Array:
    """`values[rows]`, half as fast again where those are positions."""
    if isinstance(rows, np.ndarray) and rows.dtype.kind != "b":
        return values.take(rows, axis=0)
    return values[rows]


def smallest(codes: Array, size: int) -> Array:
    """Codes from 0 up to `size`, in the fewest bytes."""
    return codes.astype(np.uint8 if size <= 1 << 8 else np.uint16 if size <= 1 << 16 else np.int32, copy=False)


def total(values: Array) -> float:
    """Of those that are known."""
    whole = float(values.sum(dtype=float))
    return whole if whole == whole else float(np.nansum(values))


def is_rising(values: Array) -> bool:
    """Which is the quickest proof that ids never repeat."""
    return bool((values[1:] > values[:-1]).all())
