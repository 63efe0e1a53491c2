"""Writing OBJ, with an MTL and its images for a scene."""

from typing import IO

import numpy as np

from deltaview.core.formats.common.arrays import GeometryArrays, StreamArray
from deltaview.core.formats.common.streams import flipped
from deltaview.core.formats.common.welding import welded
from deltaview.core.formats.common.writing import WorldMesh, Writing, png
from deltaview.core.scene.object import Object
from deltaview.geometry.arrays import Array
from deltaview.geometry.rows import runs
from deltaview.geometry.stream import Domain
from deltaview.shaders.shader import Shader
from deltaview.shaders.texture import Texture

_BLOCK = 1 << 15
_MAPS = {"color_map": "map_Kd", "emissive_map": "map_Ke", "normal_map": "norm", "bump_map": "map_Bump"}


def write(writing: Writing) -> None:
    with writing.create(writing.path.name) as file:
        writer, library = _ObjWriter(writing, file), f"{writing.path.stem}.mtl"
        if writing.styled:
            file.write(f"mtllib {library}\n".encode())
        for part in writing.parts():
            writer.add(part)
    if writing.styled:
        with writing.create(library) as file:
            images: dict[object, str] = {}
            for shader, name in writer.materials.items():
                file.write("\n".join([f"newmtl {name}", *_material(writing, shader, images), "\n"]).encode())


class _ObjWriter:
    def __init__(self, writing: Writing, file: IO[bytes]) -> None:
        self.materials: dict[Shader | None, str] = {}
        self._writing, self._file = writing, file
        self._written = {"v": 0, "vt": 0, "vn": 0}
        self._names: set[str] = set()

    def add(self, part: WorldMesh) -> None:
        shape, (first, *others) = part
        streams, rows = dict(shape.streams), shape.positions
        self._file.write(f"o {self._name(first.parent or first if others else first)}\n".encode())
        formats = ["%.9g" if rows.dtype == np.float32 else "%r"] * 3
        if "color" in streams and streams["color"].domain is Domain.VERTEX:
            rows = np.hstack([rows, streams.pop("color").array])
        vertices = self._pool("v", rows, formats + ["%.9g"] * (rows.shape[1] - 3))
        if len(shape.sizes):
            self._file.write(b"s off\n" if shape.flat else b"s 1\n")
            uvs, normals = streams.pop("uv", None), streams.pop("normal", None)
            corners = [
                shape.corners + vertices,
                self._corner_pool("vt", shape, uvs and StreamArray(flipped(uvs.array), uvs.domain)),
                self._corner_pool("vn", shape, None if shape.flat else normals),
            ]
            self._faces(part.objects, shape.sizes, corners)
        elif len(shape.segments):
            self._use_material(first)
            self._lines("l %d %d\n", shape.segments + vertices)
        elif len(self._writing.drawn) > 1:
            self._use_material(first)
            self._lines("p %d\n", np.arange(len(rows))[:, None] + vertices)
        elif "normal" in streams:  # vertices alone are a point cloud
            self._pool("vn", streams.pop("normal").array, ["%.9g"] * 3)
        for name in streams:
            self._writing.leave_out(f"the stream {name!r}")

    def _name(self, obj: Object) -> str:
        """On one line, and not used before: objects of one name would load as one."""
        name = " ".join((obj.name or f"object {obj.id}").split())
        name = f"{name} {obj.id}" if name in self._names else name
        self._names.add(name)
        return name

    def _pool(self, keyword: str, rows: Array, formats: list[str]) -> int:
        """Write rows, and return the number of the first."""
        self._lines(f"{keyword} {' '.join(formats)}\n", rows)
        self._written[keyword] += len(rows)
        return self._written[keyword] - len(rows) + 1

    def _corner_pool(self, keyword: str, shape: GeometryArrays, values: StreamArray | None) -> Array | None:
        if values is None:
            return None
        rows, indices = values.array, shape.corners
        if values.domain is not Domain.VERTEX:
            rows, indices = welded(rows)
            indices = indices.repeat(shape.sizes) if values.domain is Domain.FACE else indices
        return indices + self._pool(keyword, rows, ["%r" if keyword == "vt" else "%.9g"] * rows.shape[1])

    def _faces(self, objects: list[Object], sizes: Array, corners: list[Array | None]) -> None:
        stops = np.cumsum(sizes)
        corner = " " + "/".join("" if column is None else "%d" for column in corners).rstrip("/")
        table = np.stack([column for column in corners if column is not None], axis=1)
        templates = {size: f"f{corner * size}\n" for size in np.unique(sizes).tolist()}
        for obj in objects:
            self._use_material(obj)
            faces = np.arange(len(sizes)) if obj.faces is None else obj.faces[obj.faces < len(sizes)]
            for start in range(0, len(faces), _BLOCK):
                counts, ends = (column[faces[start : start + _BLOCK]] for column in (sizes, stops))
                template = "".join(map(templates.__getitem__, counts.tolist()))
                numbers = table[runs(ends - counts, ends)].ravel().tolist()
                self._file.write((template % tuple(numbers)).encode())

    def _use_material(self, obj: Object) -> None:
        if self._writing.styled:
            name = self.materials.setdefault(self._writing.shader(obj), f"material{len(self.materials)}")
            self._file.write(f"usemtl {name}\n".encode())

    def _lines(self, template: str, rows: Array) -> None:
        for start in range(0, len(rows), _BLOCK):
            block = rows[start : start + _BLOCK]
            self._file.write((template * len(block) % tuple(block.ravel().tolist())).encode())


def _material(writing: Writing, shader: Shader | None, images: dict[object, str]) -> list[str]:
    if shader is None:
        return []
    red, green, blue, alpha = shader.color
    roughness = getattr(shader, "roughness", 1.0)
    lines = [f"Kd {red} {green} {blue}", f"d {alpha * shader.opacity}", f"Pr {roughness}"]
    lines += [f"Ns {min(2 / max(roughness, 0.1) ** 4 - 2, 1000):g}", f"Pm {getattr(shader, 'metallic', 0)}"]
    lines += ["Ke {} {} {}".format(*getattr(shader, "emissive", (0, 0, 0)))]
    for name, texture in sorted(shader._state.values.items()):
        if isinstance(texture, Texture):
            x, skew, u, other_skew, y, v = texture.transform
            if name not in _MAPS or texture.uv != "uv" or skew or other_skew:
                writing.leave_out(f"the {name}")
                continue
            if texture.texels not in images:
                images[texture.texels] = f"{writing.path.stem}.{name}{len(images)}.png"
                with writing.create(images[texture.texels]) as file:
                    file.write(png(texture, color=name in ("color_map", "emissive_map")))
            options = "" if (x, y, u, v) == (1, 1, 0, 0) else f"-s {x} {y} 1 -o {u} {1 - y - v} 0 "
            options += "-clamp on " if texture.sampling.wrap_u == "clamp" else ""
            lines.append(f"{_MAPS[name]} {options}{images[texture.texels]}")
    return lines
