"""One renderer's picture of a scene, and the update that turns what changed into a plan.

An update costs what changed, and never visits the scene. It first resolves requirements, which may
raise and then leaves everything as it was, with the changes still pending; only then does it act.
"""

from collections.abc import Collection, Hashable, Iterable
from typing import NamedTuple

from deltaview.core.scene.object import Object
from deltaview.core.scene.scene import Scene
from deltaview.core.update.allocations import Allocation, Allocations, Pictures
from deltaview.core.update.derivation import Derivation
from deltaview.core.update.gpu_geometry import GeometryKey, GpuGeometry, Layouts
from deltaview.core.update.heap import Heap
from deltaview.core.update.items import Item, Items, RenderObject, batch_key, clip_of
from deltaview.core.update.options import Options
from deltaview.core.update.plan import Plan
from deltaview.core.update.requirements import StreamBindings, Traits, match
from deltaview.core.update.scenery import Scenery
from deltaview.core.update.stream_graph import StreamGraph
from deltaview.core.update.watchers import Watchers
from deltaview.geometry import bvh
from deltaview.geometry.descriptor import REGISTRY, GeometryDescriptor
from deltaview.geometry.source import Source
from deltaview.shaders.reloading import ShaderFile
from deltaview.shaders.shader import Shader

_PLAIN = Traits()
_MOST_MATCHES = 4096


class PassRequirements(NamedTuple):
    """What passes want of every object: streams, where it has them, and shaders to draw it with as well."""

    streams: tuple[str, ...] = ()
    shaders: tuple[Shader, ...] = ()
    traces: bool = False
    """Whether a pass traces rays, for which every shape needs its BVH."""
    subject: Object | None = None
    """The one object that `shaders` are for, if not for all."""

    def reached(self, before: "PassRequirements", objects: Collection[Object]) -> Iterable[Object]:
        """Those of `objects` whose items differ between `before` and these."""
        if self.subject and before.subject and (self.streams, self.traces) == (before.streams, before.traces):
            return (obj for obj in (self.subject, before.subject) if obj in objects)
        return objects


class Resolved(NamedTuple):
    """What `SceneSync.resolve` found. `wishes` has `None` for each object that is removed or hidden."""

    wishes: list[tuple[Object, GeometryKey | None, tuple[Item, ...]]]
    descriptors: dict[GeometryKey, tuple[GeometryDescriptor, StreamGraph]]
    outdated: list[GpuGeometry]
    demands: PassRequirements


class SceneSync:
    wanted = 1
    """As a user of the table of transforms."""

    def __init__(self, scene: Scene, options: Options) -> None:
        self.scene, self.options = scene, options
        self.heap = Heap()
        self.placed: dict[Object, RenderObject] = {}
        self.shapes: dict[GeometryKey, GpuGeometry] = {}
        self.demands = PassRequirements()
        self.transforms: Allocation | None = None
        self.residents, self._pictures = Allocations(self.heap), Pictures()
        self.scenery = Scenery(scene, options, self.residents, self._pictures)
        self._layouts = Layouts(self.heap, self.residents)
        self._items = Items(self.residents, self._pictures, options)
        self._schedule = Derivation(self.residents, self.descriptor_of)
        self._signatures: dict[Hashable, StreamGraph] = {}
        self._matches: dict[Hashable, StreamBindings] = {}
        self._objects = scene.watch()
        self._objects |= dict.fromkeys(options.overlays.helpers.values() if options.overlays else (), True)
        self._watchers: Watchers[GpuGeometry | RenderObject | SceneSync] = Watchers()
        self._watchers.follow(self, (), (options.structure, REGISTRY))

    @property
    def pending(self) -> bool:
        """Whether an update has anything to do."""
        self.scene.transforms.resolve()
        edits = self._objects or self._watchers.inbox or self.residents.inbox or self._pictures.inbox
        grown = self.transforms is not None and self.transforms.stream is not self.scene.transforms.table
        return bool(edits or self.residents.inbox.joint) or grown or self.scenery.pending

    @property
    def files(self) -> Iterable[ShaderFile]:
        return [*self._watchers.files, *self.scenery.files]

    def descriptor_of(self, shape: GpuGeometry) -> GeometryDescriptor:
        return shape.descriptor or shape.geometry.descriptor(shape.deformers, self.options.tessellation)

    def items_of(self, obj: Object) -> tuple[Item, ...]:
        """The items that the object would have now. Changes nothing."""
        if obj._geometry is None:
            return ()
        descriptor = obj._geometry.descriptor(obj._deformers, self.options.tessellation)
        return self._items_of(obj, *self._signed(descriptor), PassRequirements())

    def resolve(self, demands: PassRequirements) -> Resolved | None:
        """Work out the items of each object whose structure changed. Changes nothing."""
        if not (self._objects or self._watchers.inbox or demands != self.demands):
            return None
        objects, outdated = dict.fromkeys(self._objects), list[GpuGeometry]()
        if REGISTRY in self._watchers.inbox or len(self._matches) > _MOST_MATCHES:
            self._signatures, self._matches = {}, {}
        for follower in self._watchers.notified():
            if isinstance(follower, RenderObject):
                objects[follower.object] = None
            else:
                outdated += self.shapes.values() if isinstance(follower, SceneSync) else [follower]
        for shape in outdated:
            objects |= dict.fromkeys(placed.object for placed in shape.users)
        if demands != self.demands:
            objects |= dict.fromkeys(demands.reached(self.demands, self.placed))

        resolved, stale = Resolved([], {}, outdated, demands), set(outdated)
        for obj in objects:
            geometry = obj._geometry
            if geometry is None or not obj._shown:
                resolved.wishes.append((obj, None, ()))
                continue
            key = (geometry, obj._deformers) if obj._deformers else geometry
            found = resolved.descriptors.get(key)
            if found is None:
                known = self.shapes.get(key)
                if known and known.sources and known not in stale:
                    found = self.descriptor_of(known), known.signature
                else:
                    found = self._signed(geometry.descriptor(obj._deformers, self.options.tessellation))
                resolved.descriptors[key] = found
            resolved.wishes.append((obj, key, self._items_of(obj, *found, demands)))
        return resolved

    def update(self, resolved: Resolved | None) -> Plan:
        plan = Plan()
        if resolved is not None:
            self._restructure(resolved, plan)
        transforms = self.scene.transforms
        transforms.resolve()
        if self.transforms is None or self.transforms.stream is not transforms.table:  # it has grown
            if self.transforms:
                self.residents.release(self.transforms, self, 1)
            self.transforms = self.residents.acquire(transforms.table, self, 1, plan)
            self._schedule.moved(None, len(transforms.parent))
        self.scenery.update(plan, self.placed)
        group = self.residents.upload_joint(plan)
        self.residents.upload_edits(plan)
        for resident, rows in plan.edits:
            if resident is self.transforms:
                self._schedule.moved(rows, len(transforms.parent))
            else:
                self._schedule.edited(resident, rows)
        if group:
            self._schedule.assigned(group)
            plan.edits += group.edits
        self._pictures.upload_edits(plan)
        if self._schedule.shapes:
            self._schedule.pull(plan)
        return plan

    def close(self) -> None:
        self.scene.unwatch(self._objects)
        for part in (self._watchers, self.residents, self._pictures, self.scenery):
            part.close()
        for shape in self.shapes.values():
            shape.abandon()
        self.placed.clear()
        self.shapes.clear()
        self.transforms = None
        del self._schedule

    def _signed(self, descriptor: GeometryDescriptor) -> tuple[GeometryDescriptor, StreamGraph]:
        key = descriptor.key()
        return descriptor, self._signatures.get(key) or self._signatures.setdefault(key, StreamGraph())

    def _items_of(
        self, obj: Object, descriptor: GeometryDescriptor, signature: StreamGraph, demands: PassRequirements
    ) -> tuple[Item, ...]:
        traits, textures, items = _PLAIN, self.options.textures, []
        if obj._faces is not None or self.scene.clipped:
            traits = Traits(
                obj._faces is not None and descriptor.topology.primitive == "faces", clip_of(obj) is not None
            )
        own = self.options.shaders_of(obj)
        streams = demands.streams + bvh.NODES if demands.traces else demands.streams
        layered = bool(obj._shaders) if demands.subject is None else demands.subject is obj
        for order, shader in enumerate(own + demands.shaders if layered else own):
            state = shader._state
            variant = state.variant(textures)
            key = signature, variant, traits, streams, descriptor.copy_origin is None
            found = self._matches.get(key)
            if found is None:
                found = self._matches[key] = match(signature, descriptor, variant, traits, streams, obj.label)
            items.append(
                Item(
                    shader,
                    found,
                    batch_key(found, state, descriptor, state if order >= len(own) else state.layer),
                )
            )
        return tuple(items)

    def _restructure(self, resolved: Resolved, plan: Plan) -> None:
        follow, touched = self._watchers.follow, dict[GpuGeometry, None]()
        self.residents.disband()
        self._objects.clear()
        self._watchers.inbox.clear()
        self.demands = resolved.demands
        plan.restructured = [obj for obj, _, _ in resolved.wishes]
        for shape in resolved.outdated:
            shape.sources = follow(shape, shape.sources, ())

        for obj, key, items in resolved.wishes:
            placed = self.placed.get(obj)
            if placed is not None:
                placed.shape.leave(placed)
                touched[placed.shape] = None
            if key is not None:
                shape = self.shapes.get(key) or self.shapes.setdefault(
                    key, GpuGeometry(key, resolved.descriptors[key][1])
                )
                placed = placed or self.placed.setdefault(obj, RenderObject(obj, shape))
                placed.shape, placed.mask = shape, 0
                for item in items:
                    placed.mask |= item.match.mask
                touched[shape] = None
            elif placed is None:
                continue
            else:
                self._items.withdraw(placed, plan)
                placed.mask = 0
                if obj._scene is None or obj._geometry is not placed.shape.geometry:
                    self._forget(placed, plan)
                    continue
            placed.shape.join(placed)

        changes = []
        for shape in touched:
            found = resolved.descriptors.get(shape.key)
            if found is not None:
                descriptor, renewed = found[0], not shape.sources
                if renewed:
                    shape.sources = follow(shape, (), descriptor.sources)
                    shape.descriptor = descriptor if descriptor.rules else None
                changes.append((shape, found[1], descriptor, renewed))
            elif shape.is_used:  # it has only lost users, so it gains no node
                self._layouts.shrink(shape)
        self._layouts.lay_out(changes, plan)
        self._schedule.restructured(touched)

        transforms = self.scene.transforms
        for obj, key, items in resolved.wishes:
            if key is not None:
                placed, descriptor = self.placed[obj], resolved.descriptors[key][0]
                follow(placed, _sources(placed.items), _sources(items))
                self._items.put(placed, items, descriptor, plan)
                transforms.set_origin(obj._slot, descriptor.origin)
        for shape in touched:
            if not shape.is_used:
                self._layouts.free(shape, shape.live)
                follow(shape, shape.sources, ())
                del self.shapes[shape.key]

    def _forget(self, placed: RenderObject, plan: Plan) -> None:
        self._items.release(placed, plan, [], ())
        self._watchers.follow(placed, _sources(placed.items), ())
        placed.held = ()  # they refer to it, and the cycle would keep its geometry
        del self.placed[placed.object]


def _sources(items: tuple[Item, ...]) -> tuple[Source, ...]:
    """What restructures these items when it changes."""
    sources: tuple[Source, ...] = ()
    for shader, _, batch in items:
        sources += (shader._state,) if shader._file is None else (shader._state, shader._file)
        for picture, _ in batch.pictures:
            sources += (picture.texels.structure,)
    return sources
