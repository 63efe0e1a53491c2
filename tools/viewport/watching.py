"""Following the files of a model."""

from collections.abc import Callable
from pathlib import Path

from deltaview.core.scene.scene import Scene
from deltaview.files import stamp_of


class Watch:
    """Loads again once a change has held for two polls, so that a file is not read while it is written."""

    def __init__(self, files: tuple[Path, ...], load: Callable[[], Scene]) -> None:
        self._load = load
        self._loaded = self._seen = {file.absolute(): stamp_of(file) for file in files}

    def poll(self) -> Scene | None:
        """The new scene, if there is one. A version that fails raises once."""
        seen, self._seen = self._seen, {file: stamp_of(file) for file in self._seen}
        if seen == self._loaded or seen != self._seen:
            return None
        self._loaded = seen
        scene = self._load()
        self._loaded = self._seen = {file.absolute(): stamp_of(file) for file in scene.files} | seen
        return scene
