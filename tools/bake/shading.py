"""Shading a sheet's covered texels, pass after pass, in submissions too short for a driver to time out."""

import functools
from collections.abc import Callable, Sequence
from time import perf_counter
from typing import TYPE_CHECKING, Any

from deltaview.core.cache.batches import Batch
from deltaview.core.cache.tlas import is_traced
from deltaview.core.gpu.commands import Images
from deltaview.core.passes.raster import table_of
from deltaview.shaders.compiler import Module, SlangSource, compile_slang
from deltaview.shaders.kinds import UNLINKED, Linked
from deltaview.shaders.program import ROLES
from deltaview.tools.bake.kinds import SLANG
from deltaview.tools.bake.sheet import MOST_THREADS, BakedItem, Sheet

if TYPE_CHECKING:
    from deltaview.core.engine import Engine

STREAMS = ("normal", "uv", "uv1")
"""What the baker demands of objects that have them."""

_SUBMISSION_SECONDS = 0.05
_FIRST_THREADS = 1 << 11
_MOST_DISPATCHES = 1024


def demanded(batch: Batch, name: str) -> tuple[int, int]:
    """The layout code of one of `STREAMS`, which is 0 if it is absent, and its word in the batch's items."""
    layouts, index = batch.key.pipeline.demanded, STREAMS.index(name)
    layout = layouts[index]
    return layout.code if layout else 0, batch.stride - len(layouts) + index


class Shading:
    """Adds samples to a sheet. `run` repeats a pass, which is `shade`, `gather_light` or `project`."""

    def __init__(self, engine: "Engine", item: BakedItem, sheet: Sheet, occluded: bool) -> None:
        """If `occluded`, rays decide how much of the lights and the sky reaches a lit shader."""
        self._engine, self._item, self._sheet = engine, item, sheet
        self._hittable = [batch for batch in engine.cache.batches.ordered if is_traced(batch)]
        self._own = (item.word, 1, item.batch.stride, 0)
        self._displaced = engine.cache.tlas.displaced_tree(item.batch.first_slot)
        self._lighting = engine.cache.lighting
        self._linked = self._lighting.linked._replace(traced=occluded)
        self._part: tuple[int, ...] = ()
        self._dispatches = 0

    def run(
        self, passes: int, first_index: int, one: Callable[[int], None], report: Callable[[float], None]
    ) -> None:
        """A submission's size follows how long the last one took. The result does not depend on that."""
        engine, count = self._engine, self._sheet.count
        done, total, allowed = 0, passes * count, _FIRST_THREADS
        while done < total:
            before, self._dispatches = done, 0
            while done < min(before + allowed, total) and self._dispatches < _MOST_DISPATCHES:
                number, first = divmod(done, count)
                threads = min(count - first, before + allowed - done, MOST_THREADS)
                self._part = self._sheet.part(first, threads)
                engine.constants.set(engine.commands, sampleIndex=(first_index + number) % 2**32)
                one(number)
                done += threads
            started = perf_counter()
            engine.queue.wait(engine.flush())
            growth = min(_SUBMISSION_SECONDS / max(perf_counter() - started, 1e-6), 4)
            allowed = max(int((done - before) * growth), _FIRST_THREADS)
            report(done / total)

    def shade(self, **constants: int) -> None:
        self._on_surfaces("shadeTexels", self._item.batch, self._own, self._item.constants | constants)

    def gather_light(self, sample: int, samples: int, bounces: int) -> None:
        self._start_paths()
        for bounce in range(bounces + 1):
            self._dispatch(
                _step("scatter", self._linked), {}, {}, sample=sample, samples=samples, bounce=bounce
            )
            self._land("reflectPaths", self._hittable)

    def project(self, sources: Sequence[dict[str, int]], reach: float) -> None:
        """Each of `sources` has the `only` or `ignored` of a ray."""
        self._start_paths()
        for source in sources:
            self._dispatch(_step("project", UNLINKED), {}, {}, reach=reach, **source)
        self._land("landPaths", self._hittable)
        self.shade(VIEWS_ALONG_PATHS=True)

    def _start_paths(self) -> None:
        self._on_surfaces("startPaths", self._item.batch, self._own, self._item.constants)

    def _land(self, entry: str, batches: Sequence[Batch]) -> None:
        for batch in batches:
            own = {"HAS_ALBEDO": batch.key.pipeline.variant.program.has_albedo, "IN_DARKNESS": True}
            self._on_surfaces(entry, batch, table_of(batch), batch.constants | own)

    def _on_surfaces(
        self, entry: str, batch: Batch, table: tuple[int, ...], constants: dict[str, int]
    ) -> None:
        program, (layout, word) = batch.key.pipeline.variant.program, demanded(batch, "normal")
        normals = {"streamLayout": layout, "STREAM_WORD": word, "STREAM_ROLE": ROLES["normal"]}
        module = program.stage("bake/shade", entry, linked=self._linked)
        images, displaced = (
            self._engine.cache.textures.bindings(batch.key),
            self._displaced * (table is self._own),
        )
        self._dispatch(module, constants | normals, images, batch=table, displaced=displaced)

    def _dispatch(self, module: Module, constants: dict[str, int], images: Images, **arguments: Any) -> None:
        commands = self._engine.commands
        commands.barrier()
        constants, images = self._lighting.constants | constants, {**images, **self._lighting.images}
        commands.dispatch(module, self._part[-1], constants, images, sheet=self._part, **arguments)
        self._dispatches += 1


@functools.lru_cache(maxsize=16)
def _step(name: str, linked: Linked) -> Module:
    text, modules = SlangSource.of(SLANG / f"{name}.slang"), linked.modules()
    return compile_slang(
        SlangSource(text.source + "import linked;\n" * bool(modules), text.path), "main", modules
    )
