"""The compute rasteriser: small triangles and points into a visibility buffer, then shaded once a pixel."""

import re
from collections.abc import Sequence

from deltaview.core.cache.batches import Batch
from deltaview.core.cache.scene_cache import SceneCache
from deltaview.core.gpu.commands import Commands, Images, Target
from deltaview.core.gpu.device import Device
from deltaview.core.graph.scratch import Scratch
from deltaview.core.passes.raster import Draw, clear, table_of
from deltaview.geometry.index_buffer import CLUSTER
from deltaview.shaders.compiler import stage

_FEW_RASTER_UNITS = re.compile(r"\b(A[138]00|G?H[128]0+|G?B[123]00)\b")
"""Data-centre cards, on which all but a few multiprocessors sit out the raster pipeline."""
RESULT = 26
"""The binding of the image that a scene pass resolves into."""
_MOST_BATCHES = 8
"""Each one costs a pass over every pixel."""
_MOST_CLUSTERS = (2**32 - 1) // CLUSTER // _MOST_BATCHES
_CLUSTER_BYTES, _QUEUE_BYTES, _DRAW_BYTES = 12, 8, 16


def chosen_for_compute(batches: Sequence[Batch], device: Device, pixels: int, rasterizer: str) -> list[Batch]:
    """The opaque `batches` worth rasterising in compute. It depends on the scene, never on history."""
    if rasterizer == "raster" or not device.has_wide_atomics or (rasterizer == "auto" and device.is_cpu):
        return []
    fewest = 0 if rasterizer == "compute" else pixels // (32 if _FEW_RASTER_UNITS.search(device.name) else 1)
    able = [batch for batch in batches if batch.size_class > fewest and _can_use_compute(batch)]
    largest = set(sorted(able, key=lambda batch: -batch.size_class)[:_MOST_BATCHES])
    return [batch for batch in able if batch in largest]


def _can_use_compute(batch: Batch) -> bool:
    """Its coverage must follow from its positions alone."""
    pipeline, constants = batch.key.pipeline, batch.constants
    program = pipeline.variant.program
    cut = constants["IS_MASKED"] or constants["IS_CLIPPED"] or constants["IS_BIASED"] or program.displaces
    return (
        pipeline.primitive in ("faces", "points")
        and program.computable
        and not cut
        and batch.clusters <= _MOST_CLUSTERS
    )


class ComputeRasterizer:
    """Its steps need a barrier between them: `reset`, `cull`, `rasterize`, `rasterize_large`, `shade`."""

    def __init__(
        self,
        cache: SceneCache,
        scratch: Scratch,
        draws: Sequence[Draw],
        size: tuple[int, int],
        samples: int,
        views: int = 1,
    ) -> None:
        self._cache, self._draws, self._size, self._samples = cache, draws, size, samples
        self._scratch = scratch
        self._sample_bytes = 8 * size[0] * size[1] * samples * views
        self._buffer = scratch.buffer("visibility", self._sample_bytes)
        self._large = scratch.buffer("large draws", _DRAW_BYTES * _MOST_BATCHES)
        clusters = views * sum(draw.batch.clusters for draw in draws)
        table = scratch.buffer("clusters", (_CLUSTER_BYTES + _QUEUE_BYTES) * clusters, slack=1.5).address
        self.opaque = (
            self._buffer.address,
            scratch.buffer("shaded", 8 * size[0] * size[1] * max(samples, 2) * views).address,
        )
        """`Opaque` of opaque.slang."""
        self._arguments, first = [], 0
        for i, (batch, _) in enumerate(draws):
            self._arguments.append(
                {
                    "clusters": table + _CLUSTER_BYTES * first * views,
                    "triangles": CLUSTER * batch.clusters,
                    "firstNumber": 1 + CLUSTER * first,
                }
            )
            self._arguments[-1] |= {
                "visibility": self._buffer.address,
                "draw": self._large.address + _DRAW_BYTES * i,
                "queue": table + _CLUSTER_BYTES * clusters + _QUEUE_BYTES * first * views,
                "largest": 64 if _FEW_RASTER_UNITS.search(cache.queue.device.name) else 16,
            }
            first += batch.clusters

    def reset(self, commands: Commands) -> None:
        clear(commands, self._buffer, self._sample_bytes)
        clear(commands, self._large, _DRAW_BYTES * len(self._draws))

    def cull(self, commands: Commands) -> None:
        for (batch, constants), arguments in zip(self._draws, self._arguments, strict=True):
            marking = {**constants, "IN_COMPUTE": True}
            commands.dispatch(
                stage("cull"), batch.clusters, marking, results=arguments["clusters"], batch=table_of(batch)
            )

    def rasterize(self, commands: Commands) -> None:
        for (_, constants), arguments in zip(self._draws, self._arguments, strict=True):
            commands.dispatch(stage("rasterize"), arguments["triangles"], constants, **arguments)
            commands.draws += constants["IS_WIDE"]  # it takes the place of their draw call

    def rasterize_large(self, commands: Commands) -> None:
        vertex, fragment = stage("rasterize", "vertexMain"), stage("rasterize", "fragmentMain")
        with commands.rendering(self._size, samples=self._samples):
            for i, ((_, constants), arguments) in enumerate(zip(self._draws, self._arguments, strict=True)):
                if not constants["IS_WIDE"]:
                    commands.use(vertex, fragment, constants, **arguments)
                    commands.draw_indirect(self._large, _DRAW_BYTES * i, 1)

    def shade(self, commands: Commands, images: Images, onto: Target | None) -> None:
        """For a composite to read or, if its one batch is all that is drawn, straight `onto` a target."""
        lighting, clear_color = self._cache.lighting, (onto and onto.clear) or (0, 0, 0, 0)
        images = {**images, RESULT: onto.image if onto else self._scratch.image("blank", "rgba16f", (1, 1))}
        for (batch, constants), arguments in zip(self._draws, self._arguments, strict=True):
            module = batch.key.pipeline.variant.program.stage("shade", "main", linked=lighting.linked)
            bound = {**self._cache.textures.bindings(batch.key), **lighting.images, **images}
            own = {name: arguments[name] for name in ("clusters", "triangles", "firstNumber")}
            specialised = {**lighting.constants, **constants, "RESOLVES": onto is not None}
            commands.dispatch(
                module, self._size, specialised, bound, opaque=self.opaque, clear=clear_color, **own
            )
        commands.mark("compute shade")
