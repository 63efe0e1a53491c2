"""One renderer's picture of a scene: the nodes of its dependency graph that need no device.

An update costs what changed, and never visits the scene. It first resolves requirements, which may
raise and then leaves everything as it was, with the changes still pending; only then does it act.
"""

from deltaview.core.scene.object import Object
from deltaview.core.scene.scene import Scene
from deltaview.core.scene.table import HELPER_SLOTS
from deltaview.core.update.allocations import Allocations
from deltaview.core.update.archetypes import PassRequirements
from deltaview.core.update.color_ranges import ColorRanges
from deltaview.core.update.dependency_graph import DependencyGraph
from deltaview.core.update.derivation import Derivation
from deltaview.core.update.geometries import GpuGeometries
from deltaview.core.update.guides import Guides
from deltaview.core.update.heap import Heap
from deltaview.core.update.items import RenderItems
from deltaview.core.update.labels import Labels
from deltaview.core.update.lighting import Lights
from deltaview.core.update.materials import Materials
from deltaview.core.update.object_records import ObjectRecords
from deltaview.core.update.objects import RenderObjects
from deltaview.core.update.options import Options
from deltaview.core.update.plan import Plan
from deltaview.core.update.resolution import Resolution
from deltaview.core.update.textures import TextureUploads
from deltaview.core.update.views import ObjectView
from deltaview.geometry.descriptor import REGISTRY
from deltaview.geometry.source import ChangeLog, Column, Source

__all__ = ["PassRequirements", "SceneSync"]


class SceneSync:
    def __init__(
        self,
        scene: Scene,
        options: Options,
        graph: DependencyGraph | None = None,
        indexes_textures: bool = False,
    ) -> None:
        """Given the `graph` of one that has been closed, it takes the places of that one's nodes."""
        self.scene, self.options, self.graph = scene, options, graph or DependencyGraph()
        self.graph.log = log = ChangeLog()
        self.heap = heap = Heap()
        self.allocations, self.textures = Allocations(heap, log), TextureUploads(log, indexes_textures)
        self.geometries = GpuGeometries(self.allocations, log)
        self.materials = Materials(heap, log, self.textures, options)
        self.objects = RenderObjects(scene.table, self.geometries, self.materials)
        self.resolution = Resolution(scene, options, self.objects, self.textures)
        self.records = ObjectRecords(scene, self.objects, heap)
        self.lights = Lights(scene, log, self.materials, self.textures)
        self.color_ranges = ColorRanges(scene, self.objects, self.textures, heap)
        self.labels = Labels(scene, options, log, heap, self.textures, self.color_ranges)
        self.items = RenderItems(self.objects, self.resolution, scene.transforms)
        self.guides = Guides(scene, options, log, self.lights)
        self.graph.add(
            *(self.resolution, self.objects, self.records, self.allocations, Derivation(self.geometries)),
            *(self.color_ranges, self.lights, self.materials, self.labels, self.textures, self.guides),
            *(self.resolution.planes, self.items),
        )

        self._passes = Column("pass requirements")
        by_slot = [scene.table.structure, scene.transforms.world_column]
        settings = [*scene.settings.values(), *options.columns.values(), self._passes]
        self._sources: list[Source] = [*by_slot, *settings, *scene.fixtures.columns.values()]
        self._sources += (
            scene.table.visibility,
            scene.table.planes,
            REGISTRY,
            self.color_ranges.arrivals,
            *(options.overlays.columns if options.overlays else ()),
        )
        log.watch(self._sources)
        # To a new reader, everything is new.
        for source in by_slot:
            log.note(source, range(HELPER_SLOTS, len(scene.table)))
        for source in settings:
            log.note(source)
        for slot in options.overlays.helpers if options.overlays else ():
            log.note(scene.table.structure, range(slot, slot + 1))
        for obj, fixture in scene.fixtures.placed.items():
            log.note(scene.fixtures.columns[fixture.kind], range(obj.slot, obj.slot + 1))

    @property
    def passes(self) -> PassRequirements:
        return self.resolution.passes

    @passes.setter
    def passes(self, passes: PassRequirements) -> None:
        if passes != self.resolution.passes:
            self.resolution.passes = passes
            self._passes.changed()

    def view_of(self, obj: Object) -> ObjectView | None:
        return ObjectView.of(self.objects, obj)

    def poll(self) -> bool:
        """Bring into the log the edits that do not report themselves, and say whether it has any entry."""
        self.scene.transforms.resolve()
        for file in list(self.materials.files):
            file.poll()
        entries = self.graph.log.entries
        for cage in list(entries.get("cages", ())):  # surfaces follow their cages' edits only when asked to
            cage.resolve()
        entries.pop("cages", None)
        return bool(entries)

    @property
    def pending(self) -> bool:
        """Whether anything that it draws has been edited since the last update."""
        if self.poll():
            self.materials.prune()
        return bool(self.graph.log.entries)

    def resolve(self) -> Plan:
        """After `poll`: begin a plan by finding each changed object's items. This changes nothing."""
        plan = Plan()
        if (resolved := self.graph.preview(Resolution.name, plan)) is not None:
            plan.changes[Resolution.name] = resolved
        return plan

    def update(self, plan: Plan) -> Plan:
        """Finish the plan. After an exception from here, it is of no use."""
        self.graph.evaluate(plan.changes, plan, Resolution.name)
        return plan

    def close(self) -> None:
        self.graph.log.unwatch(self._sources)
        for part in (
            self.allocations,
            self.geometries,
            self.materials,
            self.textures,
            self.lights,
            self.labels,
            self.guides,
        ):
            part.close()
        self.graph.log.entries.clear()
