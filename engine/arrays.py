"""Array types, and how numba kernels and stored values hold them."""

from collections.abc import Callable
from typing import Annotated, Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray
from pydantic import PlainSerializer, PlainValidator, SerializationInfo, ValidationInfo

Array = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile a loop, cached on disk and free of the interpreter lock."""
    from numba import njit

    return cast(Function, njit(cache=True, nogil=True, error_model="numpy")(function))


def _store(array: Array, info: SerializationInfo[Any]) -> int:
    arrays = cast(list[Array], info.context)
    arrays.append(array)
    return len(arrays) - 1


def _restore(value: Any, info: ValidationInfo[Any]) -> Array:
    return value if isinstance(value, np.ndarray) else cast(Array, info.context[value])


# In JSON this is a position in the list of arrays that the caller passes as context and keeps beside it.
StoredArray = Annotated[Array, PlainValidator(_restore), PlainSerializer(_store, when_used="json")]


def ratio(top: Array, bottom: Array) -> Array:
    """Divide, giving NaN where there is nothing to divide by."""
    return cast(Array, np.divide(top, bottom, out=np.full(np.shape(top), np.nan), where=bottom != 0))
