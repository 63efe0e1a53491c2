"""glTF 2.0 and GLB."""

from deltaview.core.formats.common.reading import Reading
from deltaview.core.formats.common.writing import Writing
from deltaview.core.scene.scene import Scene

SUFFIXES = (".gltf", ".glb")
WRITES = (".glb",)


def read(reading: Reading, scene: int | str | None = None, variant: str | None = None) -> Scene:
    from deltaview.core.formats.gltf.asset import Asset
    from deltaview.core.formats.gltf.nodes import build_scene

    return build_scene(Asset(reading), scene, variant)


def write(writing: Writing) -> None:
    from deltaview.core.formats.gltf.writer import write_glb

    write_glb(writing)
