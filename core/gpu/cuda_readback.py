"""Results that stay on the GPU, for `output="cuda"`."""

from deltaview.core.gpu.queue import Queue
from deltaview.core.gpu.resources import Buffer
from deltaview.core.gpu.rings import Readback
from deltaview.core.gpu.sharing import cuda_device_of
from deltaview.errors import DeviceError


class CudaReadback(Readback):
    """Its arrays are `DeviceArray`s."""

    def __init__(self, queue: Queue) -> None:
        try:
            cuda_device_of(queue.device)
        except DeviceError as error:
            raise DeviceError(f'output="cuda" is not possible here: {error}') from None
        super().__init__(queue)

    def _allocate(self, size: int) -> Buffer:
        return self._queue.buffer(size, with_cuda=True)
