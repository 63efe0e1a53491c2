"""Loading a USD file."""

import functools
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from pxr import Sdf, Tf, Usd, UsdUtils

from deltaview.core.formats.common.back_to_back import separate_sides
from deltaview.core.formats.common.reading import DamagedError, Reading
from deltaview.core.formats.common.text import as_text, text_start
from deltaview.core.formats.usd.baking import bake
from deltaview.core.formats.usd.sync import StageSync, commentary, reason
from deltaview.core.scene.animation.clips import Clip
from deltaview.core.scene.scene import Scene

_PRIM_BYTES = 1024


def holds_files() -> bool:
    """Whether this process has layers open, which USD would hand out in place of what is on disk now."""
    return not all(layer.anonymous for layer in Sdf.Layer.GetLoadedLayers())


@contextmanager
def opened(reading: Reading) -> Iterator[Any]:
    """The stage. While it is open, what USD would print or raise goes to `reading`."""
    diagnostics = UsdUtils.CoalescingDiagnosticDelegate()
    try:
        stage = _stage(reading)
        for found in diagnostics.TakeUncoalescedDiagnostics():
            reading.warn(commentary(found))
        for path in filter(Path.is_file, [Path(layer.realPath) for layer in stage.GetUsedLayers()]):
            reading.credit(path)
        yield stage
    except (Tf.ErrorException, UnicodeDecodeError) as error:
        raise DamagedError(reason(error)) from error
    except MemoryError:
        raise DamagedError("it asks for memory far beyond the file's own size") from None
    finally:
        del diagnostics


def built(reading: Reading, stage: Any, purposes: Collection[str]) -> Scene:
    count = _prim_count(stage)
    reading.claim(_PRIM_BYTES * count, f"its {count:,} prims")
    sync = StageSync(Scene(), stage, reading, purposes, stage.GetStartTimeCode())
    faults: list[str] = []  # not the errors, whose frames would keep the stage's layers open
    for node in reading.track(sync.add(stage.GetPseudoRoot())):
        try:
            sync.refresh(node)
        except DamagedError as fault:
            reading.pass_over(fault, "it is left out")
            faults.append(str(fault))
            node.obj.visible = False
            with suppress(DamagedError):  # if it can be placed, its children are drawn
                sync.place(node)
    if faults and not any(node.drawn for node in sync.nodes.values()):
        raise DamagedError(faults[0])
    if channels := bake(sync):
        sync.scene.animation.add(Clip(reading.path.stem, channels))
    separate_sides(sync.scene)
    return sync.scene


def _stage(reading: Reading) -> Any:
    data, path = reading.contents(), str(reading.path.absolute())
    if not text_start(data):
        return Usd.Stage.Open(path)
    layer = Sdf.Layer.New(
        Sdf.FileFormat.FindByExtension("usda"), f"{path}.usda"
    )  # USD refuses the byte-order mark
    layer.ImportFromString(as_text(data))
    return Usd.Stage.Open(layer)


def _prim_count(stage: Any) -> int:
    """With instances expanded, but without visiting them: a few nested ones can stand for billions."""

    @functools.cache
    def count(root: Any) -> int:
        return sum(count(prim.GetPrototype()) if prim.IsInstance() else 1 for prim in Usd.PrimRange(root))

    return count(stage.GetPseudoRoot())
