"""Buffers that Vulkan and CUDA both reach. The host orders their work: each waits before the other starts."""

from collections.abc import Callable

from deltaview.core.gpu import cuda
from deltaview.core.gpu.device import Device
from deltaview.core.gpu.resources import Buffer
from deltaview.errors import DeviceError
from deltaview.geometry.device_array import DeviceArray
from deltaview.geometry.device_memory import DeviceMemory, Gpu


class SharedBuffer(Buffer):
    """Raises a `dv.Error` unless CUDA has the device."""

    def __init__(self, device: Device, size: int) -> None:
        self._gpu = cuda_device_of(device)
        self._unmap: Callable[[], None] | None = None
        super().__init__(device, size, exported=True)
        try:
            self._cuda_address, self._unmap = self._gpu.map(device.export(self.memory), self.allocated)
        except BaseException:
            self.destroy()
            raise

    def mapped(self) -> DeviceArray:  # type: ignore[override]
        """A new array over its bytes, once no CUDA stream can be using the last one.

        A framework lets go of a tensor as soon as it has queued the last kernel that reads it.
        """
        self._gpu.finish(every_stream=True)
        return DeviceArray(
            DeviceMemory(self._gpu, address=self._cuda_address, owner=self), (self.size,), "u1"
        )

    def destroy(self) -> None:
        if self._unmap:
            self._gpu.finish(every_stream=True)
            self._unmap()
        super().destroy()


def shares_memory(device: Device, gpu: Gpu) -> bool:
    return device.exports_memory and device.uuid == gpu.uuid


def cuda_device_of(device: Device) -> cuda.CudaDevice:
    gpu = cuda.find(device.uuid)
    if gpu is None or not shares_memory(device, gpu):
        raise DeviceError(
            f"CUDA shares memory only with an NVIDIA GPU that it sees, on Linux; not {device.name}"
        )
    return gpu
