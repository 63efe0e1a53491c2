"""MP4 and GIF, encoded on a thread of their own as frames arrive."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from deltaview.core.frame import Frame
from deltaview.core.image_files import on_white
from deltaview.errors import FileError, InvalidTypeError, InvalidValueError, MissingExtraError
from deltaview.files import PathLike, as_path, replacing
from deltaview.geometry.arrays import as_number

if TYPE_CHECKING:
    from PIL.Image import Image

Movie = Callable[[Path | Frame], None]
"""Takes the next frame, or its PNG file."""
Encoder = Callable[["Image"], None]

_BT709, _SRGB_TRANSFER = 1, 13  # code points of ITU-T H.273
_FASTEST_GIF = 50
_MOST_WAITING = 4


@contextmanager
def movie(path: PathLike, fps: float = 24) -> Iterator[Movie]:
    """Yield a function that adds a frame to an MP4 or a GIF. The file appears, whole, when the block ends."""
    path, fps = as_path(path), as_number(fps, "fps", 1e-9, 1000)
    if path.suffix.lower() not in MOVIES:
        raise FileError(f"cannot write {path}: a movie's name must end in one of {', '.join(MOVIES)}")
    jobs: deque[Future[None]] = deque()
    sizes: set[tuple[int, ...]] = set()

    def add(frame: Path | Frame) -> None:
        if isinstance(frame, Frame):
            sizes.add(frame.pixels.shape)
            if len(sizes) > 1:
                sizes.remove(frame.pixels.shape)
                raise InvalidValueError(f"a movie's frames have one size, and {frame!r} has another")
        elif not isinstance(frame, Path):
            raise InvalidTypeError(f"a movie takes what renderer.render returns, not {type(frame).__name__}")
        while jobs and (jobs[0].done() or (sizes and len(jobs) >= _MOST_WAITING)):  # files can all wait
            jobs.popleft().result()
        jobs.append(thread.submit(lambda: encoder(_opened(frame))))

    with replacing(path) as temporary, MOVIES[path.suffix.lower()](temporary, fps) as encoder:
        thread = ThreadPoolExecutor(1)
        try:
            yield add
            if not jobs:
                raise InvalidValueError(f"cannot write {path}: it was given no frames")
            for job in jobs:
                job.result()
        finally:
            thread.shutdown(cancel_futures=True)


def _opened(frame: Path | Frame) -> "Image":
    from PIL.PngImagePlugin import PngImageFile

    if isinstance(frame, Frame):
        return on_white(frame.pixels)
    with PngImageFile(frame) as image:
        return on_white(np.asarray(image)) if image.mode == "RGBA" else image.copy()


@contextmanager
def _mp4(path: Path, fps: float) -> Iterator[Encoder]:
    """H.264 as every player takes it: 4:2:0, BT.709, and even sizes."""
    try:
        import av
    except ImportError:
        raise MissingExtraError("Writing MP4", "video") from None

    def add(image: "Image") -> None:
        pixels = np.pad(np.asarray(image), ((0, image.height % 2), (0, image.width % 2), (0, 0)), mode="edge")
        frame = av.VideoFrame.from_ndarray(pixels, "rgb24").reformat(
            format="yuv420p", dst_colorspace="ITU709", dst_color_range="MPEG"
        )
        if not codec.is_open:
            codec.width, codec.height = frame.width, frame.height
        container.mux(stream.encode(frame))

    try:
        with av.open(str(path.absolute()), "w", "mp4", options={"movflags": "faststart"}) as container:
            rate = Fraction(fps).limit_denominator(1001)
            stream = container.add_stream("libx264", rate, {"crf": "18", "preset": "fast"})
            codec = stream.codec_context
            codec.pix_fmt, codec.colorspace, codec.color_primaries = "yuv420p", _BT709, _BT709
            codec.color_trc = _SRGB_TRANSFER  # or players assume BT.709's, and shift the darks
            yield add
            container.mux(stream.encode())
    except av.FFmpegError as error:
        raise FileError(f"cannot encode an MP4 of this size and rate: {error.strerror}") from error


@contextmanager
def _gif(path: Path, fps: float) -> Iterator[Encoder]:
    """A GIF counts in hundredths of a second, so its frames differ in length to keep time."""
    if fps > _FASTEST_GIF:
        raise InvalidValueError(f"a GIF plays at most {_FASTEST_GIF} frames a second, not {fps:g}")
    images: list[Image] = []
    yield lambda image: images.append(image.quantize())
    lengths = 10 * np.diff(np.rint(np.arange(len(images) + 1) * 100 / fps)).astype(int)
    durations = lengths.tolist() if len(images) > 1 else int(lengths[0])
    images[0].save(path, save_all=True, append_images=images[1:], duration=durations, loop=0)


MOVIES: dict[str, Callable[[Path, float], AbstractContextManager[Encoder]]] = {".mp4": _mp4, ".gif": _gif}
