"""A stage's prims as a scene's objects. A node can be brought up to date with its prim at any time."""

import math
from collections.abc import Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
from pxr import Tf, Usd, UsdGeom, UsdLux, UsdSkel

from deltaview.core.formats.common.back_to_back import Doubled, mend_normals, one_sided, separate_sides
from deltaview.core.formats.common.cameras import MountedCamera
from deltaview.core.formats.common.reading import POSED_BYTES, DamagedError, Reading
from deltaview.core.formats.common.text import as_text
from deltaview.core.formats.usd.drawing import (
    PRIMS,
    Drawable,
    GprimReader,
    local_matrices,
    original,
    visibilities,
)
from deltaview.core.formats.usd.gprims import KINDS
from deltaview.core.formats.usd.lights import DOMES, Emitter
from deltaview.core.formats.usd.skeletons import Skeleton
from deltaview.core.formats.usd.snapshots import GprimSnapshot, layout, update
from deltaview.core.scene.environment import Environment
from deltaview.core.scene.object import Object
from deltaview.core.scene.scene import Scene
from deltaview.geometry.base import Geometry
from deltaview.geometry.clouds import Instances
from deltaview.geometry.deformers.morph import Morph
from deltaview.shaders.shader import Shader

PoseSamples = dict[tuple[Object | Morph, str], Any]
"""Values at several times for attributes: an object's `transform` and `visible`, and a morph's `weights`."""


@dataclass(eq=False)
class SharedGeometry:
    """A geometry, shared by the instances of a prototype, and the snapshot that it last took."""

    snapshot: GprimSnapshot
    geometry: Geometry


@dataclass(slots=True, eq=False)
class DrawnObject:
    obj: Object
    drawable: Drawable
    built: SharedGeometry
    shader: Shader
    doubled: Doubled | None = None
    """Its back-to-back faces, which hold for as long as its faces do."""
    is_searched: bool = False

    @property
    def objects(self) -> list[Object]:
        """Its object, and the child that draws its back-to-back faces if it has one."""
        child = self.doubled and self.doubled.drawn_by
        return [self.obj, child] if child and child is not self.obj and child.parent else [self.obj]


@dataclass(slots=True, eq=False)
class PrimNode:
    prim: Any
    path: Any
    kind: str
    obj: Object
    drawn: list[DrawnObject] = field(default_factory=list)
    read: set[Any] = field(default_factory=set)
    """The paths of the prims that it depends on, or would if they existed."""
    skeleton: Skeleton | None = None
    """Its own, or the one that it is bound to."""
    camera: MountedCamera | None = None
    emits: bool = False
    lamp: Object | None = None
    sky: tuple[Hashable, Environment | None] = (None, None)
    """A dome's environment, after what it was made from."""


class StageSync:
    def __init__(
        self, scene: Scene, stage: Any, reading: Reading, purposes: Collection[str], time: float
    ) -> None:
        self.scene, self.stage, self.reading = scene, stage, reading
        self.reader = GprimReader(reading, purposes, time)
        self.nodes: dict[Any, PrimNode] = {}
        self._built: WeakValueDictionary[Hashable, SharedGeometry] = WeakValueDictionary()
        self._domes: dict[PrimNode, Environment] = {}
        scene.up = "z" if UsdGeom.GetStageUpAxis(stage) == "Z" else "y"

    def add(self, root: Any) -> list[PrimNode]:
        """Empty objects for `root` and the prims under it, parents first. `refresh` fills them."""
        added, prims = [], iter(Usd.PrimRange(root, PRIMS))
        for prim in prims:
            if prim.IsPseudoRoot():
                continue
            if not self.reader.reached(prim):
                prims.PruneChildren()
                continue
            path, kind = prim.GetPath(), prim.GetTypeName()
            above = self.nodes.get(path.GetParentPath())
            node = self.nodes[path] = PrimNode(
                prim, path, kind, self.scene.add(name=prim.GetName(), parent=above.obj if above else None)
            )
            added.append(node)
            if kind == "PointInstancer":
                prims.PruneChildren()
            elif kind not in KINDS and prim.IsA(UsdGeom.Gprim):
                self.reading.warn(f"{kind} prims are not drawn")
        return sorted(added, key=lambda node: node.kind != "Skeleton")  # skins need their joints

    def refresh(self, node: PrimNode, rebind: bool = True) -> None:
        """Everything about a node. Skins are made anew only with `rebind`."""
        prim = node.prim
        with Blame(node):
            node.read = {
                path.GetPrimPath() for link in prim.GetAuthoredRelationships() for path in link.GetTargets()
            }
            node.drawn = self.draw(node.obj, self.reader.drawables(prim, node.read), node.drawn)
            if prim.IsA(UsdSkel.Skeleton):
                node.skeleton = node.skeleton or Skeleton(prim, node.obj)
                node.skeleton.refresh()
            elif node.drawn and prim.IsA(UsdGeom.PointBased) and (rebind or not node.drawn[0].obj.deformers):
                self._bind(node)
            elif prim.IsA(UsdGeom.Camera):
                self._aim(node)
            if node.skeleton:
                node.read.update(map(original, filter(None, (node.skeleton.prim, node.skeleton.animation))))
            node.emits = prim.HasAPI(UsdLux.LightAPI) and prim.IsA(UsdGeom.Imageable)
            if node.emits:  # whose size, and a dome's turn and visibility, follow its ancestors
                node.read.update(original(self.stage.GetPrimAtPath(path)) for path in node.path.GetPrefixes())
        self.place(node)

    def place(self, node: PrimNode) -> None:
        with Blame(node):
            above = self.nodes.get(node.path.GetParentPath())
            resets = node.prim.IsA(UsdGeom.Xformable) and UsdGeom.Xformable(node.prim).GetResetXformStack()
            parent = None if resets or above is None else above.obj
            if node.obj.parent is not parent:
                node.obj.parent = parent
            for (target, name), (value,) in self.poses(node, [self.reader.time]).items():
                if not np.array_equal(getattr(target, name), value):
                    setattr(target, name, value)
            if node.emits:
                emitter = Emitter(self.reading, node.prim, self.reader.time)
                (self._surround if node.kind in DOMES else self._shine)(node, emitter)

    def remove(self, node: PrimNode) -> None:
        del self.nodes[node.path]
        self._set_dome(node, None)
        if node.camera in self.scene.cameras:
            self.scene.cameras.remove(node.camera)
        if node.obj in self.scene:
            self.scene.remove(node.obj)

    def poses(self, node: PrimNode, times: Sequence[float]) -> PoseSamples:
        prim, skeleton = node.prim, node.skeleton
        poses: PoseSamples = {
            (node.obj, "transform"): local_matrices(prim, times),
            (node.obj, "visible"): visibilities(prim, times),
        }
        if skeleton and skeleton.prim == prim:
            poses |= {(joint, "transform"): keys for joint, keys in skeleton.matrices(times).items()}
        elif skeleton:
            morphs = [
                morph for drawn in node.drawn for morph in drawn.obj.deformers if isinstance(morph, Morph)
            ]
            poses |= {(morph, "weights"): skeleton.weights(prim, times) for morph in morphs}
        return poses

    def draw(
        self, holder: Object, drawables: list[Drawable], before: list[DrawnObject], shared: bool = True
    ) -> list[DrawnObject]:
        """Make `holder`, or a child of it for each of several, draw `drawables` in place of `before`."""
        built = [self._build(drawable, shared) for drawable in drawables]
        if len(drawables) != len(before):
            for old in before:
                if old.obj is holder:
                    holder.deformers, holder.faces, holder.geometry = (), None, None
                for obj in old.objects[::-1]:
                    if obj is not holder:
                        self.scene.remove(obj)
            before = []
        drawn = []
        for number, (drawable, source) in enumerate(zip(drawables, built, strict=True)):
            previous = before[number] if before else None
            obj = (
                previous.obj
                if previous
                else holder
                if len(drawables) == 1
                else self.scene.add(name=drawable.name, parent=holder)
            )
            drawn.append(self._assign(obj, drawable, source, previous))
        return drawn

    def separate_sides(self, nodes: Iterable[PrimNode]) -> None:
        """Look for back-to-back faces among the objects of these nodes that are new or look different."""
        fresh = [drawn for node in nodes for drawn in node.drawn if not drawn.is_searched]
        found = separate_sides(self.scene, [drawn.obj for drawn in fresh]) if fresh else {}
        for drawn in fresh:
            drawn.doubled, drawn.is_searched = found.get(drawn.obj), True

    def _assign(
        self, obj: Object, drawable: Drawable, source: SharedGeometry, previous: DrawnObject | None
    ) -> DrawnObject:
        geometry = _with_copies(source.geometry, drawable, previous)
        drawn = DrawnObject(obj, drawable, source, drawable.material.surface.shader_for(source.geometry))
        if previous and obj.geometry is geometry and drawable.draws(previous.drawable.faces):
            drawn.doubled = doubled = previous.doubled
            if doubled and "normal" in drawable.snapshot.streams:  # which have just been written again
                mend_normals(doubled.mesh, doubled.faces)
            if drawn.shader is not previous.shader:
                for each in drawn.objects:
                    is_front = doubled and each is doubled.drawn_by
                    each.shaders[:1] = [one_sided(drawn.shader) if is_front else drawn.shader]
            streams = drawable.snapshot.streams.keys(), previous.drawable.snapshot.streams.keys()
            looks_the_same = drawn.shader is previous.shader and streams[0] == streams[1]
            drawn.is_searched = previous.is_searched and (
                looks_the_same or bool(doubled and doubled.drawn_by)
            )
            return drawn
        for child in previous.objects[1:] if previous else ():
            self.scene.remove(child)
        obj.shaders[:1] = [drawn.shader]  # overlays that were appended stay
        if obj.geometry is not geometry:
            obj.deformers, obj.geometry = (), geometry
        if not drawable.draws(obj.faces):
            obj.faces = drawable.faces
        return drawn

    def _build(self, drawable: Drawable, shared: bool) -> SharedGeometry:
        snapshot, key = drawable.snapshot, drawable.key if shared else drawable.snapshot
        built = self._built.get(key)
        if built is None:
            built = self._built[key] = SharedGeometry(snapshot, snapshot.build(self.reading, drawable.name))
        elif built.snapshot is not snapshot:
            if snapshot.like(built.snapshot):
                update(built.geometry, built.snapshot.streams, snapshot.streams)
            else:
                built.geometry = snapshot.build(self.reading, drawable.name)
            built.snapshot = snapshot
        return built

    def _bind(self, node: PrimNode) -> None:
        bound = UsdSkel.BindingAPI(node.prim).GetInheritedSkeleton()
        owner = self.nodes.get(bound.GetPath()) if bound and UsdSkel.Root.Find(node.prim) else None
        was_bound, node.skeleton = node.skeleton, owner.skeleton if owner else None
        if node.skeleton or was_bound:
            count = len(node.drawn[0].built.geometry.positions)
            deformers = node.skeleton.deformers(self.reading, node.prim, count) if node.skeleton else []
            for drawn in node.drawn:
                for obj in drawn.objects:
                    obj.deformers = deformers
                posed = drawn.built.geometry.descriptor().topology.vertex_count if deformers else 0
                self.reading.claim(POSED_BYTES * (posed + count) * len(deformers), "posing it")

    def _shine(self, node: PrimNode, emitter: Emitter) -> None:
        light, lamp = emitter.light(), node.lamp if node.lamp and node.lamp in self.scene else None
        if repr(light) != repr(lamp and lamp.fixture):
            if lamp:
                self.scene.remove(lamp)
            node.lamp = self.scene.add(light, parent=node.obj) if light else None

    def _surround(self, node: PrimNode, emitter: Emitter) -> None:
        if UsdGeom.Imageable(node.prim).ComputeVisibility(self.reader.time) == "invisible":
            self._set_dome(node, None)
            return
        if node.sky[0] != (source := (emitter.file, *emitter.color)):  # blurring an image takes a while
            node.sky = source, emitter.environment()
        if environment := node.sky[1]:
            emitter.aim(environment, self.scene.up)
        self._set_dome(node, environment)

    def _set_dome(self, node: PrimNode, environment: Environment | None) -> None:
        if self._domes.get(node) is not environment:
            self._domes = {n: dome for n, dome in {**self._domes, node: environment}.items() if dome}
            self.scene.environment = next(iter(self._domes.values()), "studio")
            if len(self._domes) > 1:
                self.reading.warn("only the first of its dome lights is drawn")

    def _aim(self, node: PrimNode) -> None:
        source = UsdGeom.Camera(node.prim).GetCamera(self.reader.time)
        if node.camera is None:
            node.camera = MountedCamera(node.obj, name=node.obj.name)
            self.scene.cameras.append(node.camera)
        node.camera.near, node.camera.far = source.clippingRange.min, source.clippingRange.max
        node.camera.aspect = source.aspectRatio
        offsets = source.horizontalApertureOffset, source.verticalApertureOffset
        node.camera.shift = np.divide(offsets, source.verticalAperture or np.inf)
        if source.projection == source.Orthographic:
            node.camera.height = source.verticalAperture * source.APERTURE_UNIT
        else:
            node.camera.height = None
            node.camera.fov = math.degrees(2 * math.atan2(source.verticalAperture / 2, source.focalLength))


@dataclass
class Blame:
    """Names the prim in whatever goes wrong. A file can give any attribute any type, whatever its schema.

    A `contextmanager` would put the error in a reference cycle on Python 3.12, and so keep the stage open.
    """

    node: PrimNode

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, (DamagedError, TypeError, ValueError, Tf.ErrorException)):
            raise DamagedError(f"{self.node.path}: {reason(error)}") from error


def reason(error: Exception) -> str:
    if isinstance(error, Tf.ErrorException):
        return "; ".join(map(commentary, error.args[:2]))
    return str(error)


def commentary(diagnostic: Any) -> str:
    try:
        text = diagnostic.commentary
    except UnicodeDecodeError as error:  # it quotes the file
        text = as_text(error.object)
    return " ".join(text.split())[:400]


def _with_copies(geometry: Geometry, drawable: Drawable, previous: DrawnObject | None) -> Geometry:
    new = drawable.copies
    if new is None:
        return geometry
    old, instances = previous and previous.drawable.copies, previous and previous.obj.geometry
    if (
        old
        and isinstance(instances, Instances)
        and instances.geometry is geometry
        and layout(old["position"]) == layout(new["position"])
    ):
        update(instances, old, new)
        return instances
    streams = {name: values.array for name, values in new.items()}
    return Instances(geometry, streams.pop("position"), **streams)
