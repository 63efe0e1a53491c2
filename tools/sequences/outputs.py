"""Where finished frames go. Every file appears whole, and a journal lets an interrupted run be resumed."""

import json
import re
import shutil
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from deltaview.core.image_files import EXR, PICTURES, openexr
from deltaview.errors import FileError
from deltaview.files import replacing
from deltaview.tools.sequences.movies import MOVIES, Movie, movie


def check_output(path: Path, aovs: Sequence[str]) -> None:
    """Raise now what would otherwise go wrong after the first frame."""
    suffix = path.suffix.lower()
    if suffix not in (*PICTURES, *MOVIES):
        raise FileError(f"cannot write {path}: its name must end in one of {', '.join([*PICTURES, *MOVIES])}")
    if aovs and suffix != EXR:
        raise FileError(f"cannot write {', '.join(aovs)} to {path}: only {EXR} holds AOVs")
    if path.is_dir():
        raise FileError(f"cannot write {path}: it is a folder")
    if suffix == EXR:
        openexr()


class ResumeLog:
    """The settings of a run that has not finished, and then a line for each frame that it has stored."""

    def __init__(self, path: Path, settings: Mapping[str, str]) -> None:
        self._path, self._settings = path, settings
        self._start: list[int] | None = []

    def resume(self, present: list[int]) -> list[int]:
        """Which of the frames whose files exist can be kept: others may be left from an older sequence."""
        if self._path.exists():
            try:
                head, *lines, _ = self._path.read_text("utf-8").split("\n")
                before, listed = dict(json.loads(head)), set(map(int, lines))
            except (OSError, TypeError, ValueError):
                raise FileError(f"cannot resume: {self._path} is damaged; start again") from None
            for name, value in self._settings.items():
                if before.get(name) != value:
                    raise FileError(f"cannot resume: {name} was {before.get(name)}, but is now {value}")
            present = [frame for frame in present if frame in listed]
        self._start = present
        return present

    def begin(self) -> None:
        """Called before a frame is stored, so that a run which fails at once leaves nothing behind."""
        if self._start is not None:
            with replacing(self._path) as temporary:
                temporary.write_text(
                    "\n".join([json.dumps(self._settings), *map(str, self._start), ""]), "utf-8"
                )
            self._start = None

    def note(self, frame: int) -> None:
        try:
            with self._path.open("a") as file:
                print(frame, file=file)
        except OSError as error:
            raise FileError(f"cannot write {self._path}: {error.strerror}") from error


class Output:
    """Takes frames, as files of the kind `suffix`, in any order. A movie gets them as their turn comes."""

    def __init__(
        self,
        path: Path,
        files: dict[int, Path],
        journal: ResumeLog | None,
        kept: list[int],
        film: Movie | None,
    ) -> None:
        self._files, self._journal, self._movie = files, journal, film
        self._stored, self._not_in_movie = set(kept), deque(files)
        self.missing = [frame for frame in files if frame not in self._stored]
        self.paths = [path] if film else list(files.values())
        self.suffix = next(iter(files.values())).suffix.lower()
        self._feed_movie()

    def store(self, frame: int, data: bytes) -> None:
        if self._journal:
            self._journal.begin()
        with replacing(self._files[frame]) as temporary:
            temporary.write_bytes(data)
        if self._journal:
            self._journal.note(frame)
        self._stored.add(frame)
        self._feed_movie()

    def _feed_movie(self) -> None:
        while self._movie and self._not_in_movie and self._not_in_movie[0] in self._stored:
            self._movie(self._files[self._not_in_movie.popleft()])


@contextmanager
def open_output(
    path: Path, frames: range, fps: float, settings: Mapping[str, str], resume: bool
) -> Iterator[Output]:
    """The journal, and the frames of a movie, lie in a hidden folder until the last frame is written."""
    work, is_movie = path.with_name(f".{path.name[-200:]}.unfinished"), path.suffix.lower() in MOVIES
    files = {frame: work / f"{frame}.png" for frame in frames} if is_movie else _numbered(path, frames)
    journal = ResumeLog(work / "journal", settings)
    kept = journal.resume([frame for frame, file in files.items() if file.is_file()]) if resume else []
    with ExitStack() as exits:
        film = exits.enter_context(movie(path, fps / frames.step)) if is_movie else None
        yield Output(path, files, journal if len(frames) > 1 else None, kept, film)
    shutil.rmtree(work, ignore_errors=True)


def _numbered(path: Path, frames: range) -> dict[int, Path]:
    """The last run of `#`, or a `%04d`, stands for the number. Without one, several frames get `_0000`."""
    if found := re.fullmatch(r"(.*?)(?:(#+)|%(?:0(\d))?d)([^#]*)", path.stem, re.DOTALL):
        head, digits, tail = found[1], len(found[2]) if found[2] else int(found[3] or 1), found[4]
        if len(frames) > 1 or not (found[2] == "#" and tail[:1].isdigit()):  # "part #2.png" is just a name
            return {frame: path.with_stem(f"{head}{frame:0{digits}d}{tail}") for frame in frames}
    if len(frames) == 1:
        return {frames[0]: path}
    return {frame: path.with_stem(f"{path.stem}_{frame:04d}") for frame in frames}
