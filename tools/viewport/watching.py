"""Following the files of a model."""

from collections.abc import Iterable
from pathlib import Path

from deltaview.files import digest_of, stamp_of


class ModelWatch:
    """A change counts once it has held for two polls, so that a file is not read while it is written.

    A poll costs one `stat` for each file. One that was only touched is told by its contents.
    """

    def __init__(self, files: Iterable[Path]) -> None:
        self._seen = self._settled = {file.absolute(): stamp_of(file) for file in files}
        self._digests = {file: digest_of(file) for file in self._seen}

    @property
    def files(self) -> list[Path]:
        return list(self._seen)

    def include(self, files: Iterable[Path]) -> None:
        """Those followed so far stay, so that one which has gone is noticed when it is back."""
        more = ModelWatch(file for file in files if file.absolute() not in self._seen)
        self._seen, self._settled = more._seen | self._seen, more._settled | self._settled
        self._digests |= more._digests

    def changed(self) -> list[Path]:
        """The files whose contents differ from when they were last listed."""
        seen, self._seen = self._seen, {file: stamp_of(file) for file in self._seen}
        if seen == self._settled or seen != self._seen:
            return []
        digests = {file: digest_of(file) for file in seen if seen[file] != self._settled[file]}
        differing = [file for file, digest in digests.items() if digest != self._digests[file]]
        self._settled, self._digests = seen, self._digests | digests
        return differing
