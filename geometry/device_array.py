"""An array in CUDA memory, which stands in for a NumPy array wherever deltaview holds one.

Views, copies, assignment to rows and `summary` stay on the device. Any other use reads a copy on the host,
which is kept until the next write, so code that knows only NumPy is slower with one but never wrong.
"""

import functools
import math
from collections.abc import Callable, Iterable
from itertools import accumulate
from operator import mul
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import DTypeLike, NDArray

from deltaview.geometry import device_memory, dlpack
from deltaview.geometry.device_copies import KINDS, Shape, checked_rows, convert, is_row_list, last_of_each
from deltaview.geometry.device_memory import SUMMARY_WORDS, DeviceMemory, Gpu, Summary

MOST_AXES = 3
"""Of an array that is converted on the device. No stream or image has more."""
_NO_BYTES = np.dtype([])
_WORDS = (np.dtype(np.float32), np.dtype(np.int32))


class DeviceArray(NDArrayOperatorsMixin):
    """`torch.from_dlpack`, and its like in CuPy, JAX and Warp, take it without a copy.

    `np.asarray` copies it to the host. An index or a slice gives a view.
    """

    __slots__ = ("__weakref__", "_base", "_known", "address", "dtype", "memory", "shape", "strides")

    def __init__(
        self, memory: DeviceMemory, shape: Shape, dtype: DTypeLike, strides: Shape | None = None
    ) -> None:
        self.memory, self.address, self.shape = memory, memory.address, shape
        self.dtype: np.dtype[Any] = np.dtype(dtype)
        self.strides = _c_strides(shape, self.dtype.itemsize) if strides is None else strides
        self._base: DeviceArray | None = None  # as in NumPy, views keep the whole array alive
        self._known: tuple[int, dict[str, Any]] = (-1, {})

    @staticmethod
    def empty(gpu: Gpu, shape: Shape, dtype: DTypeLike) -> "DeviceArray":
        return DeviceArray(DeviceMemory(gpu, math.prod(shape) * np.dtype(dtype).itemsize), shape, dtype)

    @staticmethod
    def uploaded(gpu: Gpu, values: NDArray[Any]) -> "DeviceArray":
        array = DeviceArray.empty(gpu, values.shape, values.dtype)
        if values.size:
            gpu.upload(array.address, np.ascontiguousarray(values))
            gpu.finish()  # a framework may have pinned them
        return array

    @staticmethod
    def borrowed(tensor: Any) -> "DeviceArray | None":
        """Another library's CUDA array, good until the present call returns; `None` for anything else.

        Its producer makes deltaview's stream wait for the work that it has queued.
        """
        if type(tensor) is DeviceArray:
            return tensor
        ordinal = dlpack.cuda_ordinal(tensor)
        gpu = None if ordinal is None else device_memory.connect(ordinal)
        if gpu is None:
            return None
        gpu.wake()
        try:
            capsule = (tensor.detach() if hasattr(tensor, "detach") else tensor).__dlpack__(stream=gpu.stream)
        except BufferError:  # PyTorch shares only what is on its current device
            return None
        address, code, bits, shape, steps = dlpack.read(capsule)
        if code not in (*KINDS, dlpack.BFLOAT) or bits not in (8, 16, 32, 64):
            return None
        memory, size = DeviceMemory(gpu, address=address, owner=capsule), bits // 8
        strides = steps and tuple([step * size for step in steps])
        array = DeviceArray(memory, shape, f"{KINDS.get(code, 'f')}{size}", strides)
        if code != dlpack.BFLOAT:
            return array
        if len(shape) > MOST_AXES:
            return None
        widened = DeviceArray.empty(gpu, shape, np.float32)  # NumPy has no such type
        convert(array, widened, code=code)
        return widened

    @staticmethod
    def merged(arrays: Iterable[Any]) -> list[Any]:
        """The arrays, with each run of slices that follow one another in a contiguous array as one view."""
        runs: list[list[Any]] = []  # its first array, and its rows
        follower = None
        for array in arrays:
            if not array.size:
                continue
            if type(array) is not DeviceArray:
                runs.append([array, None])
                follower = None
                continue
            rows, like = array.shape[0], (array.memory, array.dtype, array.shape[1:], array.strides)
            if (array.address, like) == follower:
                runs[-1][1] += rows
            else:
                runs.append(
                    [array, rows if array.strides == _c_strides(array.shape, array.itemsize) else None]
                )
            follower = None if runs[-1][1] is None else (array.address + rows * array.strides[0], like)
        return [
            first if rows is None else first._view((rows, *first.shape[1:]), first.strides)
            for first, rows in runs
        ]

    @property
    def gpu(self) -> Gpu:
        return self.memory.gpu

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def itemsize(self) -> int:
        return self.dtype.itemsize

    @property
    def nbytes(self) -> int:
        return self.size * self.itemsize

    @property
    def is_contiguous(self) -> bool:
        packed = _c_strides(self.shape, self.itemsize)
        return self.strides == packed or all(
            side == 1 or a == b for side, a, b in zip(self.shape, self.strides, packed, strict=True)
        )

    @property
    def summary(self) -> Summary:
        """Costs a pass on the device and a wait, once after each write."""
        known = self._remembered()
        if "summary" not in known:
            known["summary"] = self._summarised(None)
        summary: Summary = known["summary"]
        return summary

    def __repr__(self) -> str:
        return f"<DeviceArray {self.shape} {self.dtype} on cuda:{self.gpu.ordinal}>"

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("len() of an array with no axes")
        return self.shape[0]

    def __bool__(self) -> bool:
        return bool(np.asarray(self))

    def __getitem__(self, key: Any) -> Any:
        """Slices give a view. Single numbers and lists of rows are fetched to the host."""
        if (view := self._sliced(key)) is not None:
            return view if view.shape else np.asarray(view)[()]
        if is_row_list(key) and self.itemsize >= 4 and self.ndim < 3 and "host" not in self._remembered():
            return np.array(self[..., None].view(np.int32).rows(key)).view(self.dtype)[..., 0]
        return np.asarray(self)[key]

    def __setitem__(self, key: Any, values: Any) -> None:
        """`key` is slices, or a list of rows. Where a row is listed twice, the later value holds."""
        target, rows = self._sliced(key), None
        if target is None:
            target, rows = self, np.asarray(key)
            rows = np.flatnonzero(rows) if rows.dtype.kind == "b" else checked_rows(rows, len(self))
        shape = target.shape if rows is None else (len(rows), *self.shape[1:])
        host = self._remembered().get("host")
        if type(values) is DeviceArray and values.gpu is self.gpu:
            source, host = values.copy() if values.memory is self.memory else values, None
        else:
            values = np.asarray(values, self.dtype)
            source = DeviceArray.uploaded(self.gpu, values)
        source = source._broadcast(shape)
        summary = source._remembered().get("summary") if rows is None and shape == self.shape else None
        if rows is None:
            convert(source, target)
        else:
            convert(source, target, *last_of_each(rows))
        self.memory.version += 1
        if summary:
            self._remembered()["summary"] = summary
        if host is not None:
            host[key] = values
            self._remembered()["host"] = host

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        known = self._remembered()
        if "host" not in known:
            known["host"] = self._downloaded()
        host: NDArray[Any] = known["host"].view()
        host.flags.writeable = False
        return np.array(host, dtype, copy=copy or None)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        return getattr(ufunc, method)(*_on_host(inputs), **{n: _on_host(v) for n, v in options.items()})

    def __array_function__(self, function: Callable[..., Any], _: Any, args: Any, options: Any) -> Any:
        if function is np.broadcast_to:
            return self._broadcast(tuple(args[1]))
        if function is np.concatenate and len(args) == 1 and options.get("axis", 0) in (0, None):
            return _concatenated(self.gpu, args[0], **options)
        if function is np.empty_like:
            return DeviceArray.empty(
                self.gpu, options.get("shape", self.shape), options.get("dtype", self.dtype)
            )
        return function(*_on_host(args), **{name: _on_host(value) for name, value in options.items()})

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(f"a DeviceArray has no {name!r}; take it with from_dlpack, or np.asarray")
        return getattr(np.asarray(self), name)

    def __reduce__(self) -> Any:
        """Pickles and deep copies are NumPy arrays."""
        return np.array, (np.array(self),)

    def __dlpack_device__(self) -> tuple[int, int]:
        return dlpack.CUDA, self.gpu.ordinal

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """Its values are complete when this returns, so any `stream` can read them."""
        if dl_device is None or tuple(dl_device) == self.__dlpack_device__():
            array = self.copy() if copy else self
            return dlpack.export(array.__cuda_array_interface__, array, self.gpu.ordinal, max_version)
        if dl_device[0] != dlpack.CPU or copy is False:
            raise BufferError(f"{self!r} cannot be shared with the DLPack device {dl_device}")
        return np.array(self).__dlpack__(max_version=max_version)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        self.memory.is_exported = True
        self.gpu.finish()
        described = {"shape": self.shape, "typestr": self.dtype.str, "strides": self.strides}
        return {**described, "data": (self.address, False), "version": 3}

    def view(self, dtype: DTypeLike | None = None) -> "DeviceArray":
        """As in NumPy: the bytes of the last axis, which must be contiguous, as another type."""
        kind = np.dtype(dtype or self.dtype)
        if kind.itemsize == self.itemsize:
            return self._view(self.shape, self.strides, dtype=kind)
        shape = *self.shape[:-1], self.shape[-1] * self.itemsize // kind.itemsize
        return self._view(shape, (*self.strides[:-1], kind.itemsize), dtype=kind)

    def reshape(self, *shape: Any) -> "DeviceArray":
        sides = np.empty(self.shape, _NO_BYTES).reshape(*shape).shape  # NumPy checks it, and solves a -1
        packed = self if self.is_contiguous else self.copy()
        return packed._view(sides, _c_strides(sides, packed.itemsize))

    def copy(self) -> "DeviceArray":
        """A contiguous one. A strided one of under 32 bits that is not RGBA is widened."""
        if self.is_contiguous or self.dtype in _WORDS or (self.dtype == "u1" and self.shape[-1] == 4):
            return self.converted(self.dtype)
        if self.itemsize < 4:
            return self.converted(np.float32 if self.dtype.kind == "f" else np.int32)
        words = self[..., None].view(np.int32)
        packed: DeviceArray = words.converted(np.int32).view(self.dtype)[..., 0]
        return packed

    def snapshot(self) -> "DeviceArray":
        """A float32 copy and its summary, from one pass. The first `astype` hands over that very copy."""
        copy = DeviceArray.empty(self.gpu, self.shape, np.float32)
        copy._remembered().update(summary=self._summarised(copy), unclaimed=True)
        return copy

    def astype(self, dtype: DTypeLike, order: str = "C", copy: bool = True) -> Any:
        """As float32 or int32 on the device, or as any other type on the host."""
        if np.dtype(dtype) not in _WORDS:
            return np.array(self, dtype)
        serves = self.dtype == dtype and (self._remembered().pop("unclaimed", False) or not copy)
        return self if serves else self.converted(dtype)

    def converted(self, dtype: DTypeLike, divisor: float = 1, as_rgba: bool = False) -> "DeviceArray":
        """A contiguous copy of `self / divisor` as float32 or int32, or from 0 to 1 as RGBA in uint8.

        `as_rgba` makes four channels of the last axis, which holds grey or RGB, with or without alpha.
        """
        result = DeviceArray.empty(self.gpu, (*self.shape[:-1], 4) if as_rgba else self.shape, dtype)
        convert(self, result, divisor=divisor)
        if divisor == 1 and not as_rgba and (summary := self._remembered().get("summary")):
            result._remembered()["summary"] = summary
        return result

    def rows(self, rows: NDArray[Any]) -> "DeviceArray":
        """A copy of these rows of a float32 or int32 array."""
        result = DeviceArray.empty(self.gpu, (len(rows), *self.shape[1:]), self.dtype)
        convert(self, result, source_rows=checked_rows(rows, len(self)))
        return result

    def _summarised(self, target: "DeviceArray | None") -> Summary:
        words = np.zeros(SUMMARY_WORDS, np.uint32)
        if self.size:
            results = DeviceMemory(self.gpu, words.nbytes)
            self.gpu.clear(results.address, SUMMARY_WORDS)
            convert(self, target, summary=results.address)
            self.gpu.download(words, results.address)
        return Summary.of(words)

    def _remembered(self) -> dict[str, Any]:
        """What has been worked out from its present values."""
        if self.memory.is_exported:
            return {}
        if self._known[0] != self.memory.version:
            self._known = self.memory.version, {}
        return self._known[1]

    def _view(self, shape: Shape, strides: Shape, offset: int = 0, dtype: Any = None) -> "DeviceArray":
        view = DeviceArray(self.memory, shape, self.dtype if dtype is None else dtype, strides)
        view.address, view._base = self.address + offset, self if self._base is None else self._base
        return view

    def _sliced(self, key: Any) -> "DeviceArray | None":
        """`None` unless `key` is made of integers, slices, `None` and `...`."""
        if type(key) is slice and key.step is None and self.shape:  # the usual one, five times faster
            run = range(self.shape[0])[key]
            return self._view((len(run), *self.shape[1:]), self.strides, run.start * self.strides[0])
        keys = key if type(key) is tuple else (key,)
        if not all(k is None or k is ... or isinstance(k, slice | int | np.integer) for k in keys):
            return None
        spare = self.ndim - sum(k is not None and k is not ... for k in keys)
        if spare < 0:
            raise IndexError(f"too many indices for {self!r}")
        at = keys.index(...) if ... in keys else len(keys)
        axes, kept, offset = zip(self.shape, self.strides, strict=True), [], 0
        for part in (*keys[:at], *[slice(None)] * spare, *keys[at + 1 :]):
            side, stride = (1, 0) if part is None else next(axes)
            chosen = range(side)[slice(None) if part is None else part]
            if isinstance(chosen, range):
                kept.append((len(chosen), stride * chosen.step))
            offset += stride * (chosen.start if isinstance(chosen, range) else chosen)
        return self._view(tuple([side for side, _ in kept]), tuple([step for _, step in kept]), offset)

    def _broadcast(self, shape: Shape) -> "DeviceArray":
        if shape == self.shape:
            return self
        if np.broadcast_shapes(self.shape, shape) != shape:
            raise ValueError(f"cannot broadcast {self.shape} to {shape}")
        strides = [stride * (side > 1) for side, stride in zip(self.shape, self.strides, strict=True)]
        return self._view(shape, (*[0] * (len(shape) - self.ndim), *strides))

    def _downloaded(self) -> NDArray[Any]:
        """All the bytes from its lowest element to its highest are fetched, and NumPy picks from those."""
        if not self.size:
            return np.empty(self.shape, self.dtype)
        reaches = [(side - 1) * stride for side, stride in zip(self.shape, self.strides, strict=True)]
        is_sparse = sum(map(abs, reaches)) > 2 * self.nbytes
        if is_sparse and self.itemsize >= 4 and self.ndim <= MOST_AXES:
            return self.copy()._downloaded()
        first = sum(reach for reach in reaches if reach < 0)
        span = np.empty(sum(map(abs, reaches)) + self.itemsize, np.uint8)
        if self.memory.is_exported:
            self.gpu.finish(every_stream=True)
        self.gpu.download(span, self.address + first)
        return np.require(np.ndarray(self.shape, self.dtype, span, -first, self.strides), requirements="C")


def _concatenated(gpu: Gpu, arrays: Any, axis: int | None = 0, **options: Any) -> Any:
    """Arrays that follow one another in memory are not copied, so the result may be a view of them."""
    parts = DeviceArray.merged(arrays) or list(arrays)
    parts = [part.reshape(-1) for part in parts] if axis is None else parts
    dtype, tail = parts[0].dtype, parts[0].shape[1:]
    if options or dtype not in _WORDS or any((part.dtype, part.shape[1:]) != (dtype, tail) for part in parts):
        return np.concatenate(_on_host(parts), **options)
    if len(parts) == 1:
        return parts[0]
    joined, at = DeviceArray.empty(gpu, (sum(map(len, parts)), *tail), dtype), 0
    for part in parts:
        joined[at : at + len(part)] = part
        at += len(part)
    return joined


@functools.lru_cache(maxsize=256)
def _c_strides(shape: Shape, itemsize: int) -> Shape:
    return tuple(accumulate(shape[:0:-1], mul, initial=itemsize))[::-1] if shape else ()


def _on_host(value: Any) -> Any:
    if type(value) in (list, tuple):
        return type(value)(map(_on_host, value))
    return np.asarray(value) if type(value) is DeviceArray else value
