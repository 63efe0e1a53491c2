"""`Baker`: one scene on the device, from which any number of maps are baked."""

import weakref
from collections.abc import Callable
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from pyglm import glm

from deltaview.core.scene.camera import Camera
from deltaview.core.scene.object import Object, Shaders, packed, unpacked
from deltaview.core.scene.scene import Scene
from deltaview.core.update.options import Options
from deltaview.core.update.scene_sync import PassRequirements
from deltaview.errors import InvalidTypeError, InvalidValueError
from deltaview.geometry.arrays import LARGEST, Array, ArrayLike
from deltaview.geometry.clouds import Instances
from deltaview.shaders.shader import Shader, state_of
from deltaview.tools.bake.kinds import Job, KindShader, is_material
from deltaview.tools.bake.maps import Map, follow_uv_set
from deltaview.tools.bake.unwrapping import unwrap

if TYPE_CHECKING:
    from deltaview.tools.bake.sheet import BakedItem

_BOUNCES, _SHADOW_SAMPLES = 3, 64
_SEED_SPREAD = 2654435761  # so that neighbouring seeds share no passes


def why_not_bakeable(obj: Object) -> str | None:
    geometry = obj.geometry
    if isinstance(geometry, Instances):
        return "its copies would share their texels"
    if geometry is None or geometry.descriptor().topology.primitive != "faces":
        return "it has no faces of its own"
    if not len(geometry.descriptor().stream("index").array) or (obj.faces is not None and not len(obj.faces)):
        return "it is empty"
    return None if obj.shown else "it is hidden"


class _WithoutOverlays(Options):
    def shaders_of(self, objects: list[Object], own: list[Shaders]) -> list[Shaders]:
        return [packed(tuple(filter(is_material, unpacked(some)))) for some in own]


class Baker:
    """Keeps the scene and its BVH on the device, so that each bake after the first costs only its texels."""

    def __init__(self, scene: Scene, progress: bool = True) -> None:
        from deltaview.core.engine import Engine  # loads Vulkan

        if not isinstance(scene, Scene):
            raise InvalidTypeError(f"baking needs a dv.Scene, not {scene!r}")
        self.scene, self._progress = scene, progress
        self._engine = Engine(scene, _WithoutOverlays())
        self._close = weakref.finalize(self, self._engine.close)
        self._uv_checker = KindShader("position")
        self._traces = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self._close()

    def bake(self, obj: Object, kind: str | Shader, size: ArrayLike = 1024, **settings: Any) -> Map:
        """See `dv.bake`."""
        return self.run(obj, Job.of(kind, size, settings))

    def uv_set(self, obj: Object, job: Job) -> str:
        """The UV set that the job would be baked in. If none is fit for it, the geometry gets one."""
        from deltaview.tools.bake.sheet import UvStatistics

        if reason := why_not_bakeable(self.scene.member(obj, "obj")):
            raise InvalidValueError(f"object {obj.label} cannot be baked: {reason}")
        assert obj.geometry is not None
        faults = {}
        for name in [job.uv] if job.uv else ["uv", "uv1"] if job.kind == "normal" else ["uv1", "uv"]:
            if item := self._baked_item(obj, self._uv_checker, name):
                statistics = UvStatistics.of(self._engine, item)
                if not statistics.fault or (job.uv and not statistics.is_stacked):
                    return name
                faults[name] = statistics.fault
        if job.uv:
            raise InvalidValueError(f"the {job.uv} of object {obj.label} {faults.get(job.uv, 'is missing')}")
        if len(faults) == 2:
            raise InvalidValueError(
                f"object {obj.label} has no UV set to spare, and its uv {faults['uv']} and its uv1 "
                f"{faults['uv1']}; delete one, or choose one with uv="
            )
        name = "uv1" if "uv" in faults else "uv"
        obj.geometry[name] = unwrap(obj.geometry, min(job.size))
        return name

    def run(self, obj: Object, job: Job) -> Map:
        from deltaview.core.formats.common.progress import progress_bar

        shader = KindShader(job.traits.shader) if isinstance(job.kind, str) else job.kind
        self._traces |= state_of(shader).program.traces or job.follows_paths or job.shadows
        self.scene.member(obj, "obj")
        # Only the BVH has the triangles where `displace` puts them.
        self._traces |= any(state_of(each).program.displaces for each in obj.shaders)
        sources = self._sources(obj, job.source) if job.kind == "normal" else []
        uv = self.uv_set(obj, job)
        with (
            progress_bar(f"Baking {job.name} of {obj.label}", 100) if self._progress else nullcontext() as bar
        ):

            def report(share: float) -> None:
                if bar is not None:
                    bar.update(bar.task_ids[0], completed=int(100 * share))

            return self._shade(obj, job, shader, uv, sources, report)

    def _shade(
        self,
        obj: Object,
        job: Job,
        shader: Shader,
        uv: str,
        sources: list[dict[str, int]],
        report: Callable[[float], None],
    ) -> Map:
        from deltaview.tools.bake.shading import Shading
        from deltaview.tools.bake.sheet import Sheet

        traits, box = job.traits, self.scene.bounds([obj])
        assert box is not None
        samples, first = (
            job.samples or (_SHADOW_SAMPLES if job.shadows else traits.samples),
            job.seed * _SEED_SPREAD % 2**32,
        )
        distance = float(job.distance or min(traits.distance * np.linalg.norm(box[1] - box[0]), LARGEST / 2))
        if isinstance(shader, KindShader):
            only = obj.id if obj.faces is None else 0  # the parts of one mesh close each other
            given = {"passes": (first, samples, traits.each), "distance": distance, "only": only}
            for name in given.keys() & state_of(shader).program.parameters:
                setattr(shader, name, given[name])
        if job.kind == "normal":
            follow_uv_set(shader, obj, uv)
        item = self._baked_item(obj, shader, uv)
        assert item is not None
        self._look_from(box)
        sheet = Sheet(self._engine, item, job.size, with_paths=job.follows_paths)
        if not sheet.count:
            raise InvalidValueError(f"object {obj.label} has no face with an area on the map")
        shading, passes = Shading(self._engine, item, sheet, job.shadows), -(-samples // traits.each)

        def one_pass(number: int) -> None:
            if job.kind == "lightmap":
                shading.gather_light(number, samples, _BOUNCES if job.bounces is None else job.bounces)
            elif job.kind == "normal":
                shading.project(sources, distance)
            else:
                shading.shade()

        shading.run(passes, first, one_pass, report)
        pixels = sheet.pixels(traits.channels, 0 if isinstance(job.kind, str) else passes, job.padding)
        span = {"position": box, "thickness": np.array([[0], [distance]])}.get(traits.shader)
        return Map(pixels, uv, traits, None if traits.is_light else span, sheet.count)

    def _baked_item(self, obj: Object, shader: Shader, uv: str) -> "BakedItem | None":
        """Bring the device up to date, with an item that draws `obj` with `shader`."""
        from deltaview.tools.bake.shading import STREAMS, demanded
        from deltaview.tools.bake.sheet import BakedItem

        self._engine.update(PassRequirements(STREAMS, (shader,), traces=self._traces, subject=obj))
        batch = next(b for b in self._engine.cache.batches.ordered if b.key.layer is shader)
        layout, word = demanded(batch, uv)
        return BakedItem(batch, batch.constants | {"UV_LAYOUT": layout, "UV_WORD": word}) if layout else None

    def _look_from(self, box: Array) -> None:
        """Put the eye amid `box`, where positions are most exact. Its axes aim the default light rig."""
        up = (0, 1, 0) if self.scene.up == "y" else (0, 0, 1)
        view = Camera((0, 0, 1) if self.scene.up == "y" else (0, -1, 0), up=up).view((1, 1))
        self._engine.constants.set_view(
            self._engine.commands,
            view._replace(eye=glm.dvec3(*box.mean(axis=0))),
            time=self.scene.time,
            exposure=1,
        )
        self._engine.cache.tlas.follow_view(self._engine.commands)

    def _sources(self, obj: Object, source: Object | None) -> list[dict[str, int]]:
        among = self.scene.objects if source is None else self.scene.member(source, "source").subtree()
        found = [o for o in among if o is not obj and o.shown and o.geometry is not None]
        if not found:
            where = "the scene" if source is None else f"the source {source.label}"
            raise InvalidValueError(
                f"a normal map needs a detailed mesh, and {where} shows none but {obj.label}"
            )
        return [{"ignored": obj.id}] if source is None else [{"only": each.id} for each in found]
