"""A stand-in for CUDA on any Vulkan device. It runs the very kernel that CUDA does."""

import functools
import json
from bisect import bisect_right, insort

import numpy as np

from deltaview.core.gpu import cuda
from deltaview.core.gpu.device import Device
from deltaview.core.gpu.queue import Queue
from deltaview.core.gpu.resources import Buffer
from deltaview.geometry import dlpack
from deltaview.geometry.device_array import DeviceArray
from deltaview.shaders.compiler import SlangSource, compile_slang
from deltaview.shaders.reflection import Struct


@functools.cache
def kernel():
    module = compile_slang(SlangSource('#include "stages/convert.slang"\n'), "convert")
    module.arguments = Struct(
        json.loads(module.wait().reflection)["entryPoints"][0]["parameters"][-1]["type"]
    )
    return module


class EmulatedGpu:
    ordinal, stream = 0, 1

    def __init__(self):
        self.device = Device.shared()
        self.uuid = self.device.uuid
        self.buffers, self._starts = {}, []
        self._exported = None
        self._queue = Queue(self.device, 16)

    def install(self, monkeypatch):
        """Stand in for the renderer's own GPU. Memory is shared by its Vulkan address, not a descriptor."""
        create = Buffer.__init__

        def created(buffer, device, size, on_host=False, exported=False):
            create(buffer, device, size, on_host)
            self._exported = buffer if exported else self._exported

        monkeypatch.setattr(Buffer, "__init__", created)
        monkeypatch.setattr(self.device, "exports_memory", True)
        monkeypatch.setattr(self.device, "export", lambda memory: -1)
        monkeypatch.setattr(cuda, "find", lambda uuid: self)

    def allocate(self, size):
        buffer = self._queue.buffer(size + 4, on_host=True)
        buffer.mapped()[:] = 0xCD
        return self._note(buffer)

    def free(self, address):
        self._queue.release(self._forget(address))

    def copy(self, target, source, size):
        (into, to), (out_of, start) = self._find(target, size), self._find(source, size)
        self._run(lambda commands: commands.copy(out_of, into, [(start, to, size)]))

    def clear(self, target, words):
        self.upload(target, np.zeros(words, np.uint32))

    def upload(self, target, source):
        address = self.allocate(source.nbytes)
        self.buffers[address].mapped()[: source.nbytes] = source.reshape(-1).view(np.uint8)
        self.copy(target, address, source.nbytes)
        self.free(address)

    def download(self, target, source):
        address = self.allocate(target.nbytes)
        self.copy(address, source, target.nbytes)
        target.reshape(-1).view(np.uint8)[:] = self.buffers[address].mapped()[: target.nbytes]
        self.free(address)

    def convert(self, rows, **arguments):
        threads = min(-(-rows // cuda.GROUP), 2) * cuda.GROUP
        self._run(lambda commands: commands.dispatch(kernel(), threads, threads=threads, **arguments))

    def wake(self):
        """It never sleeps."""

    def finish(self, every_stream=False):
        """All its work is done at once."""

    def map(self, descriptor, size):
        address = self._note(self._exported)
        return address, lambda: self._forget(address)

    def _note(self, buffer):
        self.buffers[buffer.address] = buffer
        insort(self._starts, buffer.address)
        return buffer.address

    def _forget(self, address):
        self._starts.remove(address)
        return self.buffers.pop(address)

    def _find(self, address, size):
        buffer = self.buffers[self._starts[bisect_right(self._starts, address) - 1]]
        assert buffer.address <= address and address + size <= buffer.address + buffer.size
        return buffer, address - buffer.address

    def _run(self, record):
        commands = self._queue.record()
        commands.barrier()
        record(commands)
        self._queue.wait(self._queue.submit(commands))


class Tensor:
    """Another library's array, which speaks only DLPack: the view `key` of contiguous `values`."""

    def __init__(self, gpu, values, key):
        self.whole, view = DeviceArray.uploaded(gpu, values), values[key]
        address = self.whole.address + view.ctypes.data - values.ctypes.data
        self._interface = {**view.__array_interface__, "data": (address, False)}

    def __dlpack_device__(self):
        return dlpack.CUDA, 0

    def __dlpack__(self, stream):
        return dlpack.export(self._interface, self, 0, None)

    @staticmethod
    def taken(gpu, array):
        """What a consumer finds in the capsule of a contiguous `array`."""
        capsule = array.__dlpack__(stream=1, max_version=(1, 0))
        layout = dlpack.read(capsule)
        values = np.empty(layout.shape, f"{'iuf'[layout.code]}{layout.bits // 8}")
        gpu.download(values, layout.address)
        return values
