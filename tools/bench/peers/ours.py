"""deltaview, through its public API."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any, ClassVar

import deltaview as dv
from deltaview.tools.bench.peers.stage import OPACITY, POINT_PIXELS, Look, Stage
from deltaview.tools.bench.scenes.shapes import FOV, FRONT, Array, Part, Vector


class AutomaticStage(Stage):
    rasterizer: ClassVar[Any] = "auto"

    def __init__(self, size: tuple[int, int], look: Look) -> None:
        self.scene = dv.Scene(background=(0, 0, 0, 1))
        self.camera = dv.Camera(position=FRONT, target=(0, 0, 0), fov=FOV)
        self.shader: Any
        if look is Look.DEFAULT:
            self.renderer = dv.Renderer(self.scene, size=size)
            self.shader = dv.shaders.PBR
        else:
            self.renderer = dv.Renderer(self.scene, size=size, samples=1)
            self.shader = dv.shaders.Lambert
        if look is Look.TRANSLUCENT:
            self.shader = partial(self.shader, opacity=OPACITY)
        self.renderer.options.rasterizer = self.rasterizer
        self.objects: list[Any] = []

    def close(self) -> None:
        self.renderer.close()

    def look_from(self, eye: Vector) -> None:
        self.camera.position = eye

    def draw(self) -> Array:
        return self.renderer.render(self.camera).pixels

    def warm_up(self) -> None:
        for rasterizer in ("compute", "auto") if self.rasterizer == "auto" else (self.rasterizer,):
            self.renderer.options.rasterizer = rasterizer
            self.draw()

    def show(self, parts: Sequence[Part]) -> None:
        self._clear()
        self.objects = [self._add(part) for part in parts]

    def replace(self, slots: Sequence[int], parts: Sequence[Part]) -> None:
        for slot, part in zip(slots, parts, strict=True):
            self.scene.remove(self.objects[slot])
            self.objects[slot] = self._add(part)
        vars(self).pop("_everything", None)

    def move_each(self, slots: Sequence[int], matrices: Array) -> None:
        for slot, origin in zip(slots, matrices[:, :3, 3].tolist(), strict=True):
            self.objects[slot].position = origin

    def move(self, slots: Sequence[int], matrices: Array) -> None:
        self.scene.set_transforms([self.objects[slot] for slot in slots], matrices)

    def move_all(self, matrices: Array) -> None:
        self.scene.set_transforms(self._everything, matrices)

    def deform(self, positions: Array, normals: Array) -> None:
        if len(self.objects) == 1:
            self.objects[0].geometry.positions = positions[0]
        else:
            dv.set_positions([obj.geometry for obj in self.objects], positions)

    def sculpt(self, ids: Array, positions: Array, normals: Array) -> None:
        self.objects[0].geometry.edit(ids, position=positions)

    def remesh(self, part: Part) -> None:
        self.objects[0].geometry.replace(part.positions, part.faces)

    def show_textured(self, parts: Sequence[Part], uv: Array, images: Sequence[Array]) -> None:
        self._clear()
        for part, image in zip(parts, images, strict=True):
            mesh = dv.Mesh(part.positions, part.faces, uv=uv)
            self.objects.append(self.scene.add(mesh, self.shader(color_map=image), position=part.origin))

    def show_chain(self, parts: Sequence[Part]) -> None:
        self._clear()
        for part in parts:
            self.objects.append(self._add(part, self.objects[-1] if self.objects else None))

    def show_points(self, positions: Array, color: Vector) -> None:
        self._clear()
        self.objects = [
            self.scene.add(dv.Points(positions), dv.shaders.Unlit(color=color, size=POINT_PIXELS))
        ]

    def edit_points(self, start: int, positions: Array) -> None:
        self.objects[0].geometry.edit(slice(start, start + len(positions)), position=positions)

    def show_instances(self, part: Part, origins: Array) -> None:
        self._clear()
        copies = dv.Instances(dv.Mesh(part.positions, part.faces), origins)
        self.objects = [self.scene.add(copies, self.shader(color=part.color))]

    def move_instances(self, origins: Array) -> None:
        self.objects[0].geometry.positions = origins

    @cached_property
    def _everything(self) -> Any:
        return self.scene.object_set(self.objects)

    def _add(self, part: Part, parent: dv.Object | None = None) -> dv.Object:
        mesh = dv.Mesh(part.positions, part.faces)
        return self.scene.add(mesh, self.shader(color=part.color), position=part.origin, parent=parent)

    def _clear(self) -> None:
        while self.objects:
            self.scene.remove(self.objects.pop())
        vars(self).pop("_everything", None)


class RasterStage(AutomaticStage):
    rasterizer = "raster"
