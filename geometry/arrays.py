"""Turning what users pass into arrays, with errors that name the argument."""

import functools
import math
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from deltaview.errors import InvalidTypeError, InvalidValueError, MissingExtraError
from deltaview.geometry import device_memory, dlpack
from deltaview.geometry.device_array import MOST_AXES, DeviceArray
from deltaview.geometry.rows import Edited
from deltaview.threads import THREADS, in_parallel

T = TypeVar("T")
Array = NDArray[Any]
ArrayLike = Any
"""Any real dtype, stride or nesting of sequences; PyGLM values; tensors on any device."""

LARGEST = 1e30
"""Numbers beyond this count as not finite: little can be done with them in 32 bits."""

_SHARED_BYTES, _SHARED_ROWS = 4 << 20, 1 << 15
_SHORT = 4096
UNSIGNED = {np.dtype(f"{kind}{size}"): np.dtype(f"u{size}") for kind in "iu" for size in (4, 8)}
"""Indices viewed as unsigned need only their maximum checked, since negative ones wrap round."""
_THREADED_DOT = 10_000
"""For more doubles, OpenBLAS wakes its threads, which takes milliseconds when the cores are busy."""
_QUOTED = 16
"""The most numbers that a message quotes."""
_LONG_PASS_BYTES = 32 << 20
"""For fewer, waking more than half of the threads takes longer than their help saves."""
_copy = functools.partial(np.copyto, casting="unsafe")


def as_array(value: ArrayLike, what: str) -> Array:
    """`value` as an array of real numbers, sharing its memory where it can. What is masked becomes NaN."""
    if type(value) is not np.ndarray:
        if (gaps := mask_of(value)) is not None:
            return np.where(gaps, np.nan, as_array(_unmasked(value), what))
        if hasattr(value, "detach"):  # a PyTorch tensor; NumPy has no bfloat16
            value = value.detach().cpu()
            value = value.float() if value.is_floating_point() and value.element_size() < 4 else value
        elif (on_device := DeviceArray.borrowed(value)) is not None:
            value = on_device
        try:
            value = np.asarray(value)
        except (ValueError, TypeError) as error:
            ordinal = dlpack.cuda_ordinal(value)
            if ordinal is not None and device_memory.connect(ordinal) is None:
                raise MissingExtraError(f"taking {what} from a CUDA array", "cuda") from None
            raise InvalidValueError(f"{what} is not a regular array of numbers: {error}") from None
    array: Array = value
    if array.dtype.kind not in "fiub":
        raise InvalidTypeError(f"{what} must hold real numbers, not {array.dtype}")
    return array


def as_values(value: ArrayLike, what: str) -> Array:
    """As `as_array`, but a CUDA array stays on its device. The helpers below then work there too."""
    on_device: Any = None if type(value) is np.ndarray else DeviceArray.borrowed(value)
    if on_device is None or on_device.ndim > MOST_AXES:
        return as_array(value, what)
    if on_device.memory.is_borrowed and on_device.dtype == np.float32:
        on_device = on_device.snapshot()
    return on_device  # type: ignore[no-any-return]


def beside(array: Array, values: Array) -> Array:
    """`array`, moved to the device if `values`, which are to be written into it, are there."""
    if isinstance(values, DeviceArray) and not isinstance(array, DeviceArray):
        return DeviceArray.uploaded(values.gpu, array)
    return array


def mask_of(value: ArrayLike) -> Array | None:
    """Where a masked array, or a list of them, has no data; `None` if nothing is masked."""
    if isinstance(value, np.ndarray):
        gaps = getattr(value, "mask", None)
        return np.asarray(gaps) if gaps is not None and gaps.dtype == bool and gaps.any() else None
    is_stack = isinstance(value, list | tuple) and value and isinstance(value[0], np.ndarray)
    if is_stack and any(hasattr(part, "mask") for part in value) and len(set(map(np.shape, value))) == 1:
        return mask_of(np.ma.stack(value))
    return None


def _unmasked(value: ArrayLike) -> ArrayLike:
    return value.data if isinstance(value, np.ndarray) else [np.asarray(part) for part in value]


def is_finite(array: Array) -> bool:
    """By one pass, with no copy. It may also be false for huge numbers."""
    if array.dtype.kind != "f":
        return True
    if isinstance(array, DeviceArray):
        return array.summary.finite
    return sum(by_shares(sum_of_squares, array)) < LARGEST


def fits_int32(array: Array) -> bool:
    """Whether 32-bit integers hold all its values exactly."""
    if isinstance(array, DeviceArray):
        return array.summary.whole
    if array.dtype.kind == "f":
        return bool(((array == np.floor(array)) & (np.abs(array, dtype=float) < 2**31)).all())
    return not array.size or bool(-(2**31) <= array.min() <= array.max() < 2**31)


def require_finite(array: Array, what: str, rows: Edited | None = None) -> None:
    """Raise, naming the first bad row (as numbered by `rows`), unless all of `array` is finite."""
    if is_finite(array):
        return
    bad = np.argwhere(~(np.abs(array.astype(np.float64)) < LARGEST))
    if len(bad):
        row = bad[0, 0] if rows is None else rows[bad[0, 0]]
        values = array[bad[0, 0]]
        found = f"is {values.tolist()}"
        if values.size > _QUOTED:
            found = f"has {array[tuple(bad[0])]} at {bad[0, 1:].tolist()}"
        raise InvalidValueError(f"{what} must be finite, but row {row} {found}")


def as_indices(value: ArrayLike, count: int, what: str) -> NDArray[np.int32]:
    """A copy of `value` as 32-bit indices, each at least 0 and below `count`."""
    array = as_array(value, what)
    array = array if array.ndim else array[None]
    if array.size:
        kind = array.dtype.kind
        if kind == "b" or (kind == "f" and not (array == np.floor(array)).all()):
            raise InvalidTypeError(f"{what} must hold whole numbers")
        if kind == "u" or array.dtype in UNSIGNED:
            unsigned = array if kind == "u" else array.view(UNSIGNED[array.dtype])
            is_short = array.size < _SHORT  # `max` is quicker on long arrays, but slow to start
            in_range = (
                unsigned.item(unsigned.argmax()) if is_short else max(by_shares(np.max, unsigned))
            ) < count
        else:
            in_range = array.min() >= 0 and array.max() < count
        if not in_range:
            where = tuple(np.argwhere((array < 0) | (array >= count))[0])
            raise InvalidValueError(
                f"row {where[0]} of {what} holds index {array[where]}, which is out of range for {count}"
            )
    return copied(array, np.int32)


def as_rows(ids: ArrayLike, count: int, what: str = "ids") -> Edited:
    """The rows, out of `count`, that indices (negative ones too), a mask or a slice select."""
    if isinstance(ids, slice | range):
        try:
            run = range(count)[ids] if isinstance(ids, slice) else ids
        except (TypeError, ValueError) as error:
            raise InvalidValueError(f"{what} cannot be {ids!r}: {error}") from None
        if run.step == 1 and 0 <= run.start <= run.stop <= count:
            return run
        ids = np.arange(run.start, run.stop, run.step)
    if mask_of(ids) is not None and np.asarray(ids).dtype == bool:  # a comparison with no data is false
        ids = np.ma.filled(ids, False)
    array = as_array(ids, what)
    if array.dtype.kind == "b":
        if array.shape != (count,):
            raise InvalidValueError(f"a mask of {what} must have shape ({count},), not {array.shape}")
        return np.flatnonzero(array).astype(np.int32)
    if array.ndim > 1:
        raise InvalidValueError(f"{what} must be one-dimensional, not {array.shape}")
    if array.size and -count <= array.min() < 0:
        array = np.where(array < 0, array.astype(np.int64) + count, array)
    return as_indices(array, count, what)


def as_floats(value: ArrayLike, count: int, what: str) -> tuple[float, ...]:
    """Exactly `count` finite numbers, without NumPy's overhead for the usual tuple or number."""
    if count == 3 and type(value) is tuple and len(value) == 3:  # each object may be given one
        x, y, z = value
        if type(x) is type(y) is type(z) is float and math.hypot(x, y, z) < LARGEST:
            return value
    try:
        given = (value,) if type(value) in (int, float) else value
        numbers = tuple(map(float, given if type(given) is tuple else as_array(given, what).ravel().tolist()))
    except (TypeError, ValueError, OverflowError):
        raise InvalidTypeError(f"{what} must be {_numbers(count)}, not {value!r}") from None
    if len(numbers) != count or not math.hypot(*numbers) < LARGEST:
        raise InvalidValueError(f"{what} must be {_numbers(count)}, not {value!r}")
    return numbers


def as_number(value: ArrayLike, what: str, low: float = -LARGEST, high: float = LARGEST) -> float:
    (number,) = as_floats(value, 1, what)
    if not low <= number <= high:
        bounds = f"at least {low:g}" if high == LARGEST else f"from {low:g} to {high:g}"
        raise InvalidValueError(f"{what} must be {bounds}, not {value!r}")
    return number


def as_integer(value: ArrayLike, what: str, low: int, high: int) -> int:
    number = as_number(value, what, low, high)
    if not number.is_integer():
        raise InvalidValueError(f"{what} must be a whole number, not {value!r}")
    return int(number)


def as_string(value: object, what: str) -> str:
    if not isinstance(value, str):
        raise InvalidTypeError(f"{what} must be a string, not {value!r}")
    return value


def as_flag(value: object, what: str) -> bool:
    with suppress(ValueError, RuntimeError):  # an array or a tensor of several
        if not isinstance(value, str):
            return bool(value)
    raise InvalidTypeError(f"{what} must be True or False, not {value!r}")


def as_choice(value: object, choices: tuple[Any, ...], what: str) -> Any:
    if isinstance(value, np.ndarray) or value not in choices:
        raise InvalidValueError(f"{what} must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return choices[choices.index(value)]


def is_uniform(items: list[Any]) -> bool:
    """Whether all are equal. It takes a nanosecond for each that is the very same object as the first."""
    return not items or items.count(items[0]) == len(items)


def are_the_same(known: list[Any], given: list[Any]) -> bool:
    """Whether two lists have equal items. Those that are the very same object are not even looked at."""
    try:
        return known == given
    except ValueError:  # one of those given is an array
        return False


def copy_into(target: Array, source: Array) -> None:
    """`target[...] = source`."""
    if target.nbytes < _SHARED_BYTES or target.shape != source.shape or isinstance(target, DeviceArray):
        target[...] = source
    else:
        _shared(_copy, target, np.asarray(source))


def copied(array: Array, dtype: type[np.number]) -> Array:
    """A C-contiguous copy as `dtype`."""
    if array.nbytes < _SHARED_BYTES or isinstance(array, DeviceArray):
        return array.astype(dtype, "C")
    copy = np.empty(array.shape, dtype)
    copy_into(copy, array)
    return copy


def grown(array: Array, rows: int, fill: ArrayLike = 0) -> Array:
    """A copy with so many `rows`, of which the new ones are `fill`."""
    larger = np.empty_like(array, order="C", shape=(rows, *array.shape[1:]))
    larger[: len(array)], larger[len(array) :] = array, fill
    return larger


def gathered(array: Array, rows: Array) -> Array:
    """`array[rows]`, for rows that are in range. Threads share many, since each may miss the cache."""
    if isinstance(array, DeviceArray):
        return array.rows(rows)
    if len(rows) < _SHARED_ROWS:
        return array.take(rows, axis=0)
    result = np.empty((len(rows), *array.shape[1:]), array.dtype)
    _shared(lambda some, out: array.take(some, 0, out, "clip"), rows, result)
    return result


def read_only(array: Array) -> Array:
    """A view that cannot be written; of an array on a device, its copy on the host."""
    view = np.asarray(array) if isinstance(array, DeviceArray) else array.view()
    view.flags.writeable = False
    return view


def unit_columns(columns: Array) -> Array:
    """Vectors along axis 0, each scaled to length 1. One of no length stays zero."""
    lengths = np.sqrt(np.einsum("i...,i...->...", columns, columns))
    unit: Array = columns / np.where(lengths > 0, lengths, 1)
    return unit


def box_of(points: Array) -> Array | None:
    """The (2, 3) least and greatest corner of the finite rows of `points`; `None` if there are none."""
    if isinstance(points, DeviceArray):
        box = points.summary.box
        return box.copy() if box[0, 0] <= box[1, 0] else None
    if len(points) and not math.isfinite(np.vdot(points, points)):
        points = points[(np.abs(points) < LARGEST).all(axis=1)]
    if not len(points):
        return None
    if len(points) < 256:
        return np.array([points.min(axis=0), points.max(axis=0)], float)
    # Column by column is 25 times faster than `axis=0` on a long array.
    return np.array([[column.min() for column in points.T], [column.max() for column in points.T]], float)


def finite_extent(numbers: Array) -> tuple[float, float]:
    """The least and the greatest of the finite `numbers`; (inf, -inf) if there are none."""
    if isinstance(numbers, DeviceArray):
        low, high = numbers[..., None].summary.columns[:, 0].tolist()
        return low, high
    if numbers.size:
        low, high = float(numbers.min()), float(numbers.max())
        if -LARGEST < low <= high < LARGEST:
            return low, high
    finite = numbers[np.abs(numbers, dtype=float) < LARGEST].astype(float)
    return float(finite.min(initial=np.inf)), float(finite.max(initial=-np.inf))


def sum_of_squares(array: Array) -> float:
    if array.dtype == np.float64 and array.size > _THREADED_DOT:
        flat = array.reshape(-1)
        return float(np.einsum("i,i->", flat, flat))
    return float(np.vdot(array, array))


def by_shares(work: Callable[[Array], T], array: Array) -> list[T]:
    """`work` of the whole array or, if that is large, of a few runs of its rows at once."""
    is_small = array.nbytes < _SHARED_BYTES or isinstance(array, DeviceArray)
    return [work(array)] if is_small else _shared(work, array)


def _shared(work: Callable[..., T], *arrays: Array) -> list[T]:
    """One core cannot fill the memory bus, so several share a pass over the arrays' rows."""
    shares = THREADS if arrays[-1].nbytes > _LONG_PASS_BYTES else max(1, THREADS // 2)
    step = -(-len(arrays[0]) // shares)
    parts = [[array[at : at + step] for array in arrays] for at in range(0, len(arrays[0]), step)]
    return list(in_parallel(lambda part: work(*part), parts))


def _numbers(count: int) -> str:
    return "a finite number" if count == 1 else f"{count} finite numbers"
