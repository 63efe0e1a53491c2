"""Working memory that passes share from frame to frame. It holds nothing between two uses."""

from deltaview.core.gpu.queue import Queue
from deltaview.core.gpu.resources import Buffer, Image


class Scratch:
    def __init__(self, queue: Queue) -> None:
        self.version = 0
        """Rises when something is replaced, after which commands that were recorded before are of no use."""
        self.lent: set[Buffer] = set()
        """The buffers that have been asked for since a recording last cleared this."""
        self._queue = queue
        self._buffers: dict[str, Buffer] = {}
        self._images: dict[tuple[object, ...], Image] = {}

    def buffer(self, name: str, size: int, slack: float = 1.0) -> Buffer:
        """At least `size` bytes; `slack` times as many if it must grow."""
        buffer = self._buffers.get(name)
        if buffer is None or buffer.size < size:
            self.version += buffer is not None
            self._queue.release(self._buffers.pop(name, None))
            buffer = self._buffers[name] = self._queue.buffer(-(-int(size * slack) // 16) * 16 + 16)
        self.lent.add(buffer)
        return buffer

    @property
    def withdrew(self) -> bool:
        """Whether a buffer in `lent` has been replaced by a larger one, which spoils the recording."""
        return not self.lent <= set(self._buffers.values())

    def image(
        self, name: str, format: str, size: tuple[int, ...], samples: int = 1, layers: int = 0
    ) -> Image:
        key = name, format, size, samples, layers
        if key not in self._images:
            self._images[key] = self._queue.image(format, size, samples, layers=layers)
        return self._images[key]

    def clear(self) -> None:
        self._queue.release(*self._buffers.values(), *self._images.values())
        self._buffers, self._images, self.lent = {}, {}, set()
        self.version += 1
