"""DLPack capsules, by which PyTorch, CuPy, JAX and Warp share memory on a GPU without copying it."""

import ctypes
import struct
from typing import Any, NamedTuple

import numpy as np

CPU, CUDA, _CUDA_MANAGED = 1, 2, 13
"""Device types."""
INT, UINT, FLOAT, BFLOAT, BOOL = 0, 1, 2, 4, 6
"""Type codes, which stages/convert.slang shares."""

_TENSOR = struct.Struct("QiiiBBHQQQ")  # DLTensor
_DEVICE_OFFSET = 8
_TENSOR_OFFSETS = {b"dltensor": 0, b"dltensor_versioned": 32}
_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class TensorLayout(NamedTuple):
    address: int
    code: int
    bits: int
    shape: tuple[int, ...]
    strides: tuple[int, ...] | None
    """In elements; `None` for C order."""


def cuda_ordinal(tensor: Any) -> int | None:
    """The CUDA device that holds it, if one does."""
    try:
        kind, ordinal = tensor.__dlpack_device__() if hasattr(tensor, "__dlpack_device__") else (CPU, 0)
    except (BufferError, TypeError, ValueError):  # it is spread over several devices, or on none
        return None
    return int(ordinal) if kind in (CUDA, _CUDA_MANAGED) else None


def read(capsule: Any) -> TensorLayout:
    """The memory stays valid while the capsule lives, since this does not consume it."""
    fields = _TENSOR.unpack(ctypes.string_at(_tensor(capsule), _TENSOR.size))
    data, _, _, ndim, code, bits, lanes, shape, strides, offset = fields
    numbers = ctypes.c_int64 * ndim
    sides = tuple(numbers.from_address(shape)) if ndim else ()
    steps = tuple(numbers.from_address(strides)) if ndim and strides else None
    return TensorLayout(data + offset, code, bits * lanes, sides, steps)


def export(
    interface: dict[str, Any], owner: object, ordinal: int, max_version: tuple[int, int] | None
) -> Any:
    """A capsule for the CUDA memory that an array `interface` describes. Its consumer keeps `owner` alive.

    NumPy makes it, as if for host memory that it never reads, and the device is then corrected. The deleter
    is thus native code, which a consumer may call from any thread, and after Python has shut down.
    """
    capsule = np.asarray(_Described(interface, owner)).__dlpack__(max_version=max_version)
    ctypes.memmove(_tensor(capsule) + _DEVICE_OFFSET, struct.pack("ii", CUDA, ordinal), 8)
    return capsule


class _Described:
    def __init__(self, interface: dict[str, Any], owner: object) -> None:
        self.__array_interface__, self._owner = interface, owner


def _tensor(capsule: Any) -> int:
    name = _name(capsule)
    return int(_pointer(capsule, name)) + _TENSOR_OFFSETS[name]
