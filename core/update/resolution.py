"""Finding the archetype of each object whose structure changed.

This node changes nothing, and runs before all others. If an object lacks a stream that its shader needs, the
error therefore leaves the renderer as it was, with every edit still in its log.
"""

from collections import ChainMap, defaultdict
from collections.abc import Callable, Container, Hashable, Iterable, Iterator, MutableMapping
from typing import Any, TypeVar

import numpy as np

from deltaview.core.scene.object import Drawables, Object, Shaders, unpacked
from deltaview.core.scene.scene import Scene
from deltaview.core.scene.table import HELPER_SLOTS
from deltaview.core.update.archetypes import Archetype, ArchetypeKey, PassRequirements, templates
from deltaview.core.update.clipping import ClipPlanes
from deltaview.core.update.dependency_graph import Changes, Node, dirty_rows
from deltaview.core.update.geometries import GeometryKey, is_plain
from deltaview.core.update.materials import BatchMaterial
from deltaview.core.update.objects import Arrivals, RenderObjects, Resolved
from deltaview.core.update.options import Options
from deltaview.core.update.requirements import Traits
from deltaview.core.update.stream_graph import StreamGraph
from deltaview.core.update.tables import split_by
from deltaview.core.update.textures import TextureUploads
from deltaview.errors import RequirementError
from deltaview.geometry.arrays import Array, is_uniform
from deltaview.geometry.cells import Cells
from deltaview.geometry.descriptor import GeometryDescriptor
from deltaview.geometry.rows import merged, without
from deltaview.shaders.shader import state_of

T = TypeVar("T")
_Conversion = tuple[Archetype, ArchetypeKey, Array]
"""Some slots, with the archetype that they have and the key of the one that they get."""
_PLAIN = Traits()
_MANY_USERS = 64
_MOST_UNUSED_GRAPHS = 512
_BY_ARCHETYPE = (
    "options.mode",
    "options.control_points",
    "options.textures",
    "overlays",
    "pass requirements",
)


class Resolution(Node):
    name = "requirements"
    inputs = (
        *("objects", "visibility", "geometry", "derived-stream rules", "shader variants", "texture formats"),
        *("options.tessellation", *_BY_ARCHETYPE),
    )

    def __init__(
        self, scene: Scene, options: Options, objects: RenderObjects, textures: TextureUploads
    ) -> None:
        self.passes = PassRequirements()
        self.planes = ClipPlanes(scene.table)
        self._scene, self._options, self._objects, self._textures = scene, options, objects, textures
        self._graphs: dict[Hashable, StreamGraph] = {}

    def objects_in(self, slots: Array) -> list[Any]:
        """The scene's, or this renderer's helpers; `None` for an empty slot. `slots` ascend."""
        objects, overlays = self._scene.table.objects(slots), self._options.overlays
        for i, slot in enumerate(slots[:HELPER_SLOTS].tolist() if overlays else ()):
            objects[i] = objects[i] or (overlays and overlays.helpers.get(slot))
        return objects

    def archetype_of(self, obj: Object) -> Archetype | None:
        """As it would be now, shown or not, if no pass asked for anything."""
        found = self._arrivals(
            np.array([obj.slot]), self._objects.geometries.descriptors, PassRequirements(), {}
        )
        return found[0].archetype if found else None

    def update(self, changes: Changes, plan: object) -> Resolved | None:
        objects, shown = self._objects, self._scene.table.shown
        objects.fit()
        toggled = dirty_rows(changes, "visibility")
        parts = [dirty_rows(changes, "objects"), toggled[objects.archetype.take(toggled) == 0]]
        if changes.keys() == {"visibility"} and not len(parts[1]):
            return None
        outdated, materials = self._outdated_geometries(changes), self._changed_materials(changes)
        converts_all = not changes.keys().isdisjoint(_BY_ARCHETYPE) or self._are_added_to_all(materials)
        shared = materials[:0] if converts_all else self._widely_shared(materials)
        parts.append(objects.using_geometries(np.array([*outdated], int)))
        parts.append(objects.using_materials(without(materials, shared)))
        if "pass requirements" in changes:
            of_old_subject = [each for key, each in objects.by_key.items() if key.traits.is_subject]
            parts.append(objects.members(of_old_subject))
            if (subject := self.passes.subject) and subject in self._scene:
                parts.append(np.array([subject.slot]))

        slots = merged(parts) if any(map(len, parts[1:])) else parts[0]
        archetypes: MutableMapping[ArchetypeKey, Archetype] = ChainMap({}, objects.by_key)
        conversions: list[tuple[Archetype, Archetype, Array]] = []
        if converts_all:
            remaining = objects.archetype != 0
            remaining[slots], archetypes = False, {}
            every = ((old, old.key, some) for old, some, _ in objects.groups(np.flatnonzero(remaining)))
            conversions, slots = self._conversions(every, slots, archetypes, skips_equal=True)
        elif len(shared):
            groups = self._restyled(shared, without(objects.using_materials(shared), slots))
            conversions, slots = self._conversions(groups, slots, archetypes, skips_equal=False)
        if not (len(slots) or conversions or len(materials)):
            return None
        keys = {objects.geometries.keys[row] for row in outdated}
        arrivals = self._arrivals(slots[shown.take(slots)], keys, self.passes, archetypes)
        return Resolved(slots, arrivals, conversions, outdated, materials)

    def _outdated_geometries(self, changes: Changes) -> set[int]:
        geometries = self._objects.geometries
        rows = geometries.following(changes.get("geometry", ()))
        if "options.tessellation" in changes:  # which only surfaces follow, and they are never plain
            rows.update(map(geometries.rows.__getitem__, geometries.descriptors))
        has_many_unused = len(geometries.graphs) > _MOST_UNUSED_GRAPHS + len(self._objects.by_key)
        if "derived-stream rules" in changes or has_many_unused:
            geometries.graphs = {key.graph.number: key.graph for key in self._objects.by_key}
            self._graphs = {
                k: g for k, g in self._graphs.items() if g.number in geometries.graphs and not g.is_outdated
            }
            for graph in geometries.graphs.values():
                if graph.is_outdated:
                    rows.update(np.flatnonzero(geometries.graph == graph.number).tolist())
        return rows

    def _changed_materials(self, changes: Changes) -> Array:
        materials = self._objects.materials
        rows = set(materials.textured if "options.textures" in changes else ())
        if "texture formats" in changes:
            readers = self._textures.readers_of(changes["texture formats"])
            rows.update(reader for reader in readers if isinstance(reader, int))
        edited = materials.edited(changes, "shader variants")
        return merged([edited, np.array([*rows], np.int32)]) if rows else edited

    def _are_added_to_all(self, materials: Array) -> bool:
        """Whether any of these is of a shader that overlays or passes add to whole archetypes."""
        added = {*self.passes.shaders, *(self._options.overlays.on_faces if self._options.overlays else ())}
        shaders = self._objects.materials.shaders
        return bool(added) and any(shaders[row] in added for row in materials.tolist())

    def _widely_shared(self, materials: Array) -> Array:
        """Those whose objects are quicker to convert than to lay out anew. A reloaded shader's cannot be."""
        table = self._objects.materials
        rows = materials[table.users.take(materials) >= _MANY_USERS] if len(materials) else materials
        return rows[[state_of(table.shaders[row]).table is table.tables[row] for row in rows.tolist()]]

    def _restyled(self, materials: Array, slots: Array) -> Iterator[_Conversion]:
        """Groups of these users of changed `materials`, each with the key of the looks that it now has."""
        objects = self._objects
        for old, members, _ in objects.groups(slots):
            groups = [(old.key.looks, members)]
            for place in range(len(old.key.looks)):
                column, before, groups = objects.material[:, place], groups, []
                for looks, some in before:
                    rows = column.take(some)
                    for row, users in split_by(rows * np.isin(rows, materials), some):
                        look = (
                            self._looks(objects.materials.shaders[row]) if row else looks[place : place + 1]
                        )
                        groups.append(((*looks[:place], *look, *looks[place + 1 :]), users))
            yield from ((old, old.key._replace(looks=looks), some) for looks, some in groups)

    def _conversions(
        self,
        groups: Iterable[_Conversion],
        leaving: Array,
        archetypes: MutableMapping[ArchetypeKey, Archetype],
        skips_equal: bool,
    ) -> tuple[list[tuple[Archetype, Archetype, Array]], Array]:
        """Find each group's new archetype, adding it to `archetypes`. Also returns the slots that now leave.

        Hidden objects leave instead of being converted, so they neither raise errors nor take memory.
        """
        objects, conversions, parts = self._objects, [], [leaving]
        for old, key, slots in groups:
            shown = objects.shown.take(slots) & self._scene.table.shown.take(slots)
            if key not in archetypes:
                sample = slots[shown.argmax()]
                descriptor = objects.geometries.descriptor_of(objects.geometry[sample])
                label = self.objects_in(np.array([sample]))[0].label
                try:
                    items = templates(key, descriptor, self._options, self.passes, objects.materials, label)
                except RequirementError:
                    if shown.any():
                        raise
                    parts.append(slots)
                    continue
                archetypes[key] = old if (key, items) == (old.key, old.items) else Archetype(key, items)
            if (new := archetypes[key]) is old and skips_equal:
                continue
            if not shown.all():
                parts.append(slots[~shown])
                slots = slots[shown]
            conversions += [(old, new, slots)] if len(slots) else []
        return conversions, merged(parts)

    def _arrivals(
        self,
        slots: Array,
        outdated: Container[GeometryKey],
        passes: PassRequirements,
        archetypes: MutableMapping[ArchetypeKey, Archetype],
    ) -> list[Arrivals]:
        """Each pass over the objects is a comprehension, since there may be a million of them."""
        objects = self.objects_in(slots)
        if None in objects:  # a helper that has gone
            slots, objects = slots[[obj is not None for obj in objects]], list(filter(None, objects))
        if not objects:
            return []
        geometries, own, deformers, has_subset = Drawables.of(objects)
        shaders: list[Any] = self._options.shaders_of(objects, own)
        if None in geometries or not all(shaders):
            drawn = [each is not None and bool(some) for each, some in zip(geometries, shaders, strict=True)]
            return self._arrivals(slots[drawn], outdated, passes, archetypes)
        if self._scene.has_traits and any(isinstance(each, Cells) for each in geometries):
            steps = map(self.planes.section_steps, objects)
            deformers = [(*chain, *more) for chain, more in zip(deformers, steps, strict=True)]
        keys: list[Any] = geometries
        if any(deformers):
            keys = [
                (geometry, chain) if chain else geometry
                for geometry, chain in zip(geometries, deformers, strict=True)
            ]
        descriptors: dict[GeometryKey, GeometryDescriptor] = {}
        kinds = [key if type(key) is tuple else key.plain_kind() or key for key in keys]
        graphs = _once_for_each(kinds, keys, lambda key: self._graph_of(key, outdated, descriptors))
        looks = _once_for_each(_kinds_of(shaders), shaders, self._looks)
        traits = [_PLAIN] * len(objects)
        if self._scene.has_traits or any(has_subset) or shaders is not own or passes.subject:
            traits = [_traits(obj, passes) for obj in objects]

        groups: defaultdict[Any, list[int]] = defaultdict(list)
        if is_uniform(graphs) and is_uniform(traits) and is_uniform(looks):
            groups[graphs[0], traits[0], looks[0]] = [0]
        else:
            for place, kind in enumerate(zip(graphs, traits, looks, strict=True)):
                groups[kind].append(place)
        arrivals = []
        for ((graph, translucent), its_traits, look), places in groups.items():
            key = ArchetypeKey(graph, translucent, its_traits, look)
            if key not in archetypes:
                sample = keys[places[0]]
                descriptor, label = descriptors.get(sample) or sample.descriptor(), objects[places[0]].label
                items = templates(key, descriptor, self._options, passes, self._objects.materials, label)
                archetypes[key] = Archetype(key, items)
            its_slots, its_keys, its_shaders = slots, keys, shaders
            if len(groups) > 1:
                its_slots = slots.take(places)
                its_keys, its_shaders = [keys[i] for i in places], [shaders[i] for i in places]
            columns = (
                [its_shaders]
                if len(look) == 1
                else [[some[place] for some in its_shaders] for place in range(len(look))]
            )
            arrivals.append(Arrivals(archetypes[key], its_slots, its_keys, descriptors, columns))
        return arrivals

    def _graph_of(
        self,
        key: GeometryKey,
        outdated: Container[GeometryKey],
        descriptors: dict[GeometryKey, GeometryDescriptor],
    ) -> tuple[StreamGraph, bool]:
        """And whether its colours are translucent. Unless it is plain, its descriptor is added."""
        kept, tessellation = self._objects.geometries.descriptors, self._options.tessellation
        if key in kept and key not in outdated:
            descriptor = kept[key]
        elif isinstance(key, tuple):
            descriptor = key[0].descriptor(key[1], tessellation)
        else:
            descriptor = key.descriptor((), tessellation)
        if not is_plain(key, descriptor):
            descriptors[key] = descriptor
        kind = descriptor.key()
        return self._graphs.get(kind) or self._graphs.setdefault(kind, StreamGraph()), descriptor.translucent

    def _looks(self, shaders: Shaders) -> tuple[BatchMaterial, ...]:
        return tuple(map(self._objects.materials.look_of, unpacked(shaders)))


def _kinds_of(shaders: list[Any]) -> list[Any]:
    """What decides the looks of each object's shaders: their states or, with textures, they themselves."""
    kinds = [tuple(map(state_of, some)) if type(some) is tuple else state_of(some) for some in shaders]
    if textured := {kind for kind in set(kinds) if any(state.variant().textures for state in unpacked(kind))}:
        return [some if kind in textured else kind for kind, some in zip(kinds, shaders, strict=True)]
    return kinds


def _once_for_each(kinds: list[Any], items: list[Any], work: Callable[[Any], T]) -> list[T]:
    """`work` of each item. It is called for one item of each kind, and equal results are one object."""
    if is_uniform(kinds):
        return [work(items[0])] * len(items)
    results: dict[T, T] = {}
    by_kind = dict(zip(kinds, items, strict=True))
    for kind, item in by_kind.items():
        by_kind[kind] = results.setdefault(result := work(item), result)
    return list(map(by_kind.__getitem__, kinds))


def _traits(obj: Object, passes: PassRequirements) -> Traits:
    planes, cap = obj.section
    subset = obj.faces is not None and obj.geometry is not None and obj.geometry.primitive == "faces"
    return Traits(subset, len(planes), cap, obj.pickable, bool(obj.shaders), obj is passes.subject)
