"""USD, through `usd-core`: files, whose time samples become a clip, and live stages."""

from collections.abc import Collection
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from deltaview.core.formats.common.reading import Reading
from deltaview.core.scene.scene import Scene
from deltaview.errors import MissingExtraError
from deltaview.geometry.arrays import as_choice

if TYPE_CHECKING:
    from deltaview.core.formats.usd.live import LiveScene

SUFFIXES = (".usd", ".usda", ".usdc", ".usdz")

_PURPOSES = ("default", "render")
_BINARY = (b"PXR", b"PK")


def read(reading: Reading, purposes: Collection[str] = _PURPOSES) -> Scene:
    _require_usd(f"Reading {reading.path}")
    from deltaview.core.formats.usd.isolated import read_isolated

    purposes = _checked(purposes)
    if not reading.contents()[:3].startswith(_BINARY):
        from deltaview.core.formats.usd.files import built, holds_files, opened

        if not holds_files():
            with opened(reading) as stage:
                if not any(reading.contents(path)[:3].startswith(_BINARY) for path in reading.files):
                    return built(reading, stage, purposes)
    return read_isolated(reading, purposes)


def attach(stage: Any, purposes: Collection[str] = _PURPOSES) -> "LiveScene":
    """A scene that follows a `Usd.Stage`: each change to the stage becomes the least edit that shows it."""
    _require_usd("Attaching a stage")
    from deltaview.core.formats.usd.live import LiveScene

    return LiveScene(stage, _checked(purposes))


def _checked(purposes: Collection[str]) -> list[str]:
    names = purposes if isinstance(purposes, list | tuple | set) else [purposes]
    return [as_choice(name, (*_PURPOSES, "proxy", "guide"), "a purpose") for name in names]


def _require_usd(feature: str) -> None:
    if find_spec("pxr") is None:
        raise MissingExtraError(feature, "usd")
