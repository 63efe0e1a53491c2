"""The calls to NVIDIA's driver, through its own bindings, which are imported when a CUDA array first appears.

It works in each device's primary context, as PyTorch, CuPy, JAX and Warp do, and leaves the thread's current
context as it was.
"""

import ctypes
import functools
import json
import os
from collections.abc import Callable
from importlib import import_module
from typing import Any

import msgspec
from xxhash import xxh3_128_hexdigest

from deltaview.errors import DeviceError, LimitError, MissingExtraError, ShaderError
from deltaview.geometry.arrays import Array
from deltaview.shaders import disk_cache
from deltaview.shaders.compiler_pool import pool
from deltaview.shaders.library import LIBRARY
from deltaview.shaders.reflection import Struct

KERNEL = LIBRARY / "stages" / "convert.slang"
GROUP = 128  # as in that kernel
_MOST_GROUPS = 1024
_KEPT_BYTES = 256 << 20
"""Freed memory up to this much is kept for the next arrays, since the driver is slow to provide it."""


class CudaDevice:
    """The `Gpu` of geometry/device_memory.py, which describes its methods."""

    def __init__(self, ordinal: int) -> None:
        self._driver = driver = _driver()
        self._process = os.getpid()
        self.ordinal, self.uuid = ordinal, _uuid(ordinal)
        self._device = _checked(driver.cuDeviceGet, ordinal)
        self._context = _checked(driver.cuDevicePrimaryCtxRetain, self._device)
        self._stream = self._call(driver.cuStreamCreate, driver.CUstream_flags.CU_STREAM_NON_BLOCKING.value)
        self.stream = int(self._stream)
        properties = driver.CUmemPoolProps()
        properties.allocType = driver.CUmemAllocationType.CU_MEM_ALLOCATION_TYPE_PINNED
        properties.location.type = driver.CUmemLocationType.CU_MEM_LOCATION_TYPE_DEVICE
        properties.location.id = ordinal
        self._pool = self._call(driver.cuMemPoolCreate, properties)
        threshold = driver.CUmemPool_attribute.CU_MEMPOOL_ATTR_RELEASE_THRESHOLD
        self._call(driver.cuMemPoolSetAttribute, self._pool, threshold, driver.cuuint64_t(_KEPT_BYTES))
        self._trifle = self.allocate(4)

    def allocate(self, size: int) -> int:
        return int(self._call(self._driver.cuMemAllocFromPoolAsync, size + 4, self._pool, self._stream))

    def free(self, address: int) -> None:
        if self._process == os.getpid():  # a fork cannot use its parent's CUDA
            self._call(self._driver.cuMemFreeAsync, address, self._stream)

    def copy(self, target: int, source: int, size: int) -> None:
        self._call(self._driver.cuMemcpyDtoDAsync, target, source, size, self._stream)

    def clear(self, target: int, words: int) -> None:
        self._call(self._driver.cuMemsetD32Async, target, 0, words, self._stream)

    def upload(self, target: int, source: Array) -> None:
        self._call(self._driver.cuMemcpyHtoDAsync, target, source.ctypes.data, source.nbytes, self._stream)

    def download(self, target: Array, source: int) -> None:
        self._call(self._driver.cuMemcpyDtoHAsync, target.ctypes.data, source, target.nbytes, self._stream)
        self.finish()

    def convert(self, rows: int, **arguments: Any) -> None:
        kernel, layout = self._kernel
        groups = min(-(-rows // GROUP), _MOST_GROUPS)
        packed = (ctypes.c_uint64 * -(-layout.size // 8))()
        layout.write(packed, threads=groups * GROUP, **arguments)
        parameters = ctypes.c_void_p(ctypes.addressof(packed))
        shape = groups, 1, 1, GROUP, 1, 1
        self._call(
            self._driver.cuLaunchKernel, kernel, *shape, 0, self._stream, ctypes.addressof(parameters), 0
        )

    def wake(self) -> None:
        self.clear(self._trifle, 1)

    def finish(self, every_stream: bool = False) -> None:
        if self._process != os.getpid():
            return
        if every_stream:
            self._call(self._driver.cuCtxSynchronize)
        else:
            self._call(self._driver.cuStreamSynchronize, self._stream)

    def map(self, descriptor: int, size: int) -> tuple[int, Callable[[], None]]:
        """The address of memory that Vulkan exported, and what unmaps it. It takes over `descriptor`."""
        driver = self._driver
        described = driver.CUDA_EXTERNAL_MEMORY_HANDLE_DESC()
        described.type = driver.CUexternalMemoryHandleType.CU_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD
        described.handle.fd, described.size = descriptor, size
        try:
            memory = self._call(driver.cuImportExternalMemory, described)
        except DeviceError:
            os.close(descriptor)
            raise
        whole = driver.CUDA_EXTERNAL_MEMORY_BUFFER_DESC()
        whole.size = size
        address = self._call(driver.cuExternalMemoryGetMappedBuffer, memory, whole)

        def unmap() -> None:
            self._call(driver.cuMemFree, address)
            self._call(driver.cuDestroyExternalMemory, memory)

        return int(address), unmap

    @functools.cached_property
    def _kernel(self) -> tuple[Any, Struct]:
        driver, asked = self._driver, self._driver.CUdevice_attribute
        major, minor = (
            _checked(driver.cuDeviceGetAttribute, attribute, self._device)
            for attribute in (
                asked.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
                asked.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
            )
        )
        code, layout = compiled_kernel(f"sm_{major}{minor}")
        module = self._call(driver.cuModuleLoadData, code)
        return self._call(driver.cuModuleGetFunction, module, b"convert"), layout

    def _call(self, function: Callable[..., Any], *arguments: object) -> Any:
        if self._process != os.getpid():
            raise DeviceError("this array is in the CUDA memory of the process that this one was forked from")
        if int(self._driver.cuCtxGetCurrent()[1]) == int(self._context):
            return _checked(function, *arguments)
        self._driver.cuCtxPushCurrent(self._context)
        try:
            return _checked(function, *arguments)
        finally:
            self._driver.cuCtxPopCurrent()


def connect(ordinal: int) -> CudaDevice | None:
    """`None` without the `cuda` extra."""
    return _device(ordinal, os.getpid())


def find(uuid: bytes) -> CudaDevice | None:
    """The device that Vulkan knows by `uuid`. Raises a `dv.Error` if CUDA cannot be used at all."""
    ordinals = range(_checked(_driver().cuDeviceGetCount))
    return next((connect(ordinal) for ordinal in ordinals if _uuid(ordinal) == uuid), None)


def compiled_kernel(architecture: str) -> tuple[bytes, Struct]:
    """Machine code, by way of Slang's CUDA source and NVRTC, and the layout of its arguments."""
    nvrtc = import_module("cuda.bindings.nvrtc")
    try:
        version = _checked(nvrtc.nvrtcVersion)
    except RuntimeError:  # its library is a package of its own
        raise MissingExtraError("taking CUDA arrays", "cuda") from None
    file = f"cuda/{xxh3_128_hexdigest(f'{architecture} {version}'.encode() + KERNEL.read_bytes())}"
    if not (stored := disk_cache.read(file)):
        answer = pool.ask([str(KERNEL), "-entry", "convert", "-target", "cuda"])
        if "error" in answer:
            raise ShaderError(f"{KERNEL} does not compile:\n{answer['error']}")
        program = _checked(nvrtc.nvrtcCreateProgram, answer["code"], b"convert.cu", 0, [], [])
        try:
            _checked(nvrtc.nvrtcCompileProgram, program, 1, [f"--gpu-architecture={architecture}".encode()])
            code = bytes(_checked(nvrtc.nvrtcGetCUBINSize, program))
            _checked(nvrtc.nvrtcGetCUBIN, program, code)
        finally:
            nvrtc.nvrtcDestroyProgram(program)
        stored = msgspec.msgpack.encode([code, answer["reflection"]])
        disk_cache.write(file, stored)
    code, reflection = msgspec.msgpack.decode(stored)
    return code, Struct(json.loads(reflection)["entryPoints"][0]["parameters"][-1]["type"])


@functools.cache
def _device(ordinal: int, process: int) -> CudaDevice | None:
    try:
        return CudaDevice(ordinal)
    except MissingExtraError:
        return None


def _driver() -> Any:
    try:
        driver = import_module("cuda.bindings.driver")
    except ImportError:
        raise MissingExtraError("sharing memory with CUDA", "cuda") from None
    try:
        _checked(driver.cuInit, 0)
    except RuntimeError:
        raise DeviceError("there is no NVIDIA GPU with a CUDA driver") from None
    return driver


def _uuid(ordinal: int) -> bytes:
    driver = _driver()
    return bytes(_checked(driver.cuDeviceGetUuid, _checked(driver.cuDeviceGet, ordinal)).bytes)


def _checked(function: Callable[..., Any], *arguments: object) -> Any:
    """The bindings return a status and then any results."""
    status, *results = function(*arguments)
    if status:
        kind = LimitError if status.name == "CUDA_ERROR_OUT_OF_MEMORY" else DeviceError
        raise kind(f"{status.name} in CUDA's {function.__name__}")
    return results[0] if len(results) == 1 else results
