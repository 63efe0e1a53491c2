"""Copying, converting and summarising strided CUDA memory, by the driver or by stages/convert.slang."""

import math
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from deltaview.geometry import dlpack
from deltaview.geometry.device_memory import DeviceMemory, Gpu

Shape = tuple[int, ...]

KINDS = {dlpack.INT: "i", dlpack.UINT: "u", dlpack.FLOAT: "f", dlpack.BOOL: "b"}
_CODES = {kind: code for code, kind in KINDS.items()}
_TARGET_TYPES = {np.dtype(np.float32): 0, np.dtype(np.int32): 1, np.dtype(np.uint8): 2}  # as in the kernel


class Strided(Protocol):
    memory: DeviceMemory
    address: int
    shape: Shape
    strides: Shape
    dtype: np.dtype[Any]

    @property
    def is_contiguous(self) -> bool: ...


def convert(
    source: Strided,
    target: Strided | None,
    source_rows: NDArray[Any] | None = None,
    target_rows: NDArray[Any] | None = None,
    *,
    divisor: float = 1,
    code: int | None = None,
    summary: int = 0,
) -> None:
    """Write `source / divisor` into `target`, whose last axis is contiguous, and a `Summary` at `summary`.

    The lists pick rows of the first axes. `code` is DLPack's, for a type that NumPy lacks. It waits until
    another library's memory has been read, unless the caller has to wait for the summary anyway.
    """
    memory, gpu = source.memory, source.memory.gpu
    listed = [len(rows) for rows in (source_rows, target_rows) if rows is not None]
    if 0 in source.shape or 0 in listed:
        return
    if memory.is_exported:
        gpu.finish(every_stream=True)
    written = source if target is None else target
    alike = target is not None and (source.dtype, source.shape) == (target.dtype, target.shape)
    if alike and not (listed or summary) and source.is_contiguous and written.is_contiguous:
        gpu.copy(written.address, source.address, math.prod(source.shape) * source.dtype.itemsize)
    else:
        *sides, columns = _as_four_axes(source.shape, 1)
        sides[0] = listed[0] if listed else sides[0]
        sources, targets = _row_list(gpu, source_rows), _row_list(gpu, target_rows)
        gpu.convert(
            math.prod(sides),
            source=source.address,
            target=0 if target is None else target.address,
            sourceRows=sources.address if sources else 0,
            targetRows=targets.address if targets else 0,
            summary=summary,
            strides=[stride % 2**64 for stride in _as_four_axes(source.strides, 0)],
            targetStrides=[stride // 4 % 2**32 for stride in _as_four_axes(written.strides, 0)[:3]],
            sides=sides,
            columns=columns,
            asRgba=_as_four_axes(written.shape, 1)[3] != columns,
            code=_CODES[source.dtype.kind] if code is None else code,
            bytes=source.dtype.itemsize,
            targetType=_TARGET_TYPES.get(written.dtype, 0),
            divisor=255 if target is not None and source.dtype == target.dtype == np.uint8 else divisor,
        )
    if not summary and (memory.is_borrowed or memory.is_exported):
        gpu.finish()


def is_row_list(key: Any) -> bool:
    return type(key) is np.ndarray and key.ndim == 1 and key.dtype.kind in "iu"


def checked_rows(rows: NDArray[Any], count: int) -> NDArray[Any]:
    """With none negative. A row that is out of range must never reach the kernel."""
    if not is_row_list(rows) or (len(rows) and not -count <= rows.min() <= rows.max() < count):
        raise IndexError(f"expected a list of rows below {count}")
    return rows % count if len(rows) and rows.min() < 0 else rows


def last_of_each(rows: NDArray[Any]) -> tuple[NDArray[Any] | None, NDArray[Any]]:
    """Which values to write, or `None` for all, and their rows. Threads must not race for a row."""
    if (rows[1:] > rows[:-1]).all():
        return None, rows
    distinct, from_end = np.unique(rows[::-1], return_index=True)
    return len(rows) - 1 - from_end, distinct


def _row_list(gpu: Gpu, rows: NDArray[Any] | None) -> DeviceMemory | None:
    if rows is None:
        return None
    memory = DeviceMemory(gpu, 4 * len(rows))
    gpu.upload(memory.address, rows.astype(np.int32))
    return memory


def _as_four_axes(numbers: Shape, filler: int) -> Shape:
    """Three axes of rows, and one of columns, from a shape or its strides."""
    rows, columns = (numbers, (filler,)) if len(numbers) < 2 else (numbers[:-1], numbers[-1:])
    return (*rows, *[filler] * (3 - len(rows)), *columns)
