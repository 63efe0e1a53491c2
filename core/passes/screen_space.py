"""Recording what is not made of surfaces: volumes, the environment as a backdrop, and labels."""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any

from deltaview.core.cache.batches import Batch
from deltaview.core.cache.scene_cache import SceneCache
from deltaview.core.gpu.commands import Commands, Images, Indirect, Target
from deltaview.core.gpu.resources import Image
from deltaview.core.graph.glue import RESULT
from deltaview.core.graph.scratch import Scratch
from deltaview.core.passes.raster import reads_multisampled, table_of
from deltaview.core.passes.tiles import SQUARES, Region, Size
from deltaview.errors import LimitError
from deltaview.shaders.compiler import stage

_ATLAS, _DRAWN = 18, 21  # bindings
_FEWEST_STEPS, _STEPS_IN_VOXEL = 96, 1.5
_MOST_TRIANGLES = 8192
"""Of a volume's mesh. Each pixel finds the volume's box by a loop over its clusters' boxes."""


def march(
    commands: Commands,
    cache: SceneCache,
    batches: Sequence[Batch],
    constants: Mapping[str, int],
    images: Images,
    threads: Size | Indirect,
    **arguments: Any,
) -> None:
    """Add volumes to the A-buffer, which holds the surfaces. Each batch costs a pass over the pixels.

    Several volumes may overlap, so each then takes a short pass first, to mark where it is.
    """
    if any(batch.elements > _MOST_TRIANGLES * batch.live for batch in batches):
        raise LimitError(
            f"a volume fills only a mesh's box: give it one of at most {_MOST_TRIANGLES:,} triangles"
        )
    lighting, several = cache.lighting, sum(batch.rows for batch in batches) > 1
    multisampled = reads_multisampled(constants)
    for marks, batch in itertools.product([True, False] if several else [False], batches):
        shapes = [key.texels.array.shape for key, _ in batch.key.textures]
        voxels = max((max(shape) for shape in shapes if len(shape) == 4), default=0)
        commands.barrier()
        commands.dispatch(
            batch.key.pipeline.variant.program.stage("march", "main", "faces", multisampled, lighting.linked),
            threads,
            {**batch.constants, **lighting.constants, **constants, "MARKS": marks, "HAS_MARKS": several},
            {**cache.textures.bindings(batch.key), **lighting.images, **images},
            batch=table_of(batch),
            steps=max(_FEWEST_STEPS, math.ceil(_STEPS_IN_VOXEL * voxels)),
            **arguments,
        )
    commands.mark("volumes")


def backdrop(commands: Commands, cache: SceneCache, color: Image, region: Region) -> None:
    """Fill what `color` leaves transparent with the environment."""
    lighting = cache.lighting
    images = {**lighting.images, _DRAWN: color, RESULT: color}
    commands.barrier()
    commands.dispatch(
        stage("backdrop"), region.threads(SQUARES), lighting.constants, images, tiles=region.argument
    )
    commands.mark("backdrop")


def labels(commands: Commands, cache: SceneCache, scratch: Scratch, region: Region) -> Image | None:
    """Text and colour bars on a transparent image, in one draw; `None` if there are none."""
    if cache.sync.labels.table is None:
        return None
    word, count, atlas = cache.sync.labels.table
    image = scratch.image("labels", "rgba8", region.size)
    vertex, fragment = stage("labels", "vertexMain"), stage("labels", "fragmentMain")
    commands.barrier()
    with commands.rendering(region.size, [Target(image, (0, 0, 0, 0))], area=region.area):
        commands.use(vertex, fragment, None, {_ATLAS: cache.textures.image(atlas)}, True, labels=word)
        commands.draw(6, count)
    commands.mark("labels")
    return image
