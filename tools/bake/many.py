"""Baking many objects, here or over Dask."""

import math
from collections.abc import Generator, Iterable
from contextlib import ExitStack, closing
from functools import partial

from deltaview.core.formats.common.progress import progress_bar
from deltaview.core.scene.object import Object
from deltaview.core.scene.scene import Scene
from deltaview.errors import InvalidTypeError, InvalidValueError
from deltaview.geometry.arrays import as_integer
from deltaview.tools.bake.baker import Baker
from deltaview.tools.bake.kinds import Job
from deltaview.tools.bake.maps import Map


def bake_all(
    scene: Scene, objects: Iterable[Object], job: Job, *, scheduler: str | None = None, workers: int = 0
) -> Generator[tuple[Object, Map], None, None]:
    """Each object with its map, as it is finished.

    The work is spread over the Dask cluster at the address `scheduler`, or over `workers` local processes.
    UV sets are made first, and here, so that the maps fit this scene.
    """
    if as_integer(workers, "workers", 0, 1024) and scheduler:
        raise InvalidValueError("give a scheduler or a number of workers, not both")
    if not isinstance(job, Job):
        raise InvalidTypeError(f"job must be a Job, such as Job('ao', 512), not {job!r}")
    with ExitStack() as exits:
        baker, objects = exits.enter_context(Baker(scene)), list(scene.object_set(objects))
        ids = [obj.id for obj in objects]
        for obj in objects:
            baker.uv_set(obj, job)
        if not (objects and (scheduler or workers)):
            yield from ((obj, baker.run(obj, job)) for obj in objects)
            return
        from deltaview.tools.sequences.cluster import on_cluster

        baker.close()
        start, task = partial(Baker, scene, progress=False), partial(_baked, job=job)
        results = on_cluster(start, task, ids, math.prod(job.size), scheduler, int(workers))
        bar = exits.enter_context(progress_bar(f"Baking {job.name}", len(ids)))
        for number, baked in exits.enter_context(closing(results)):
            bar.advance(bar.task_ids[0])
            yield scene[number], baked


def _baked(baker: Baker, ids: list[int], job: Job) -> list[tuple[int, Map]]:
    return [(number, baker.run(baker.scene[number], job)) for number in ids]
