"""`.dv`, the lossless scene file. docs/scene-file.md describes it.

`archive` is the zip, `values` turns Python values into JSON and back, `kinds` says what each class is made
of, and `scenes` puts a scene together. It goes by public names, which stay the same between releases.
"""

from collections.abc import Collection, Iterator
from pathlib import Path

from deltaview.core.formats.common.reading import Reading
from deltaview.core.formats.common.writing import Writing
from deltaview.core.scene.object import Object
from deltaview.core.scene.object_set import with_descendants
from deltaview.core.scene.scene import Scene

SUFFIXES = WRITES = (".dv",)


def read(reading: Reading) -> Scene:
    from deltaview.core.formats.dv import scenes

    return scenes.read(reading)


def write(writing: Writing) -> None:
    """All of it, hidden objects too, but for the deleted ones."""
    from deltaview.core.formats.dv import scenes

    scenes.write(writing.scene, writing.path, writing.deleted)


def writing_steps(scene: Scene, path: Path, without: Collection[Object] = ()) -> Iterator[None]:
    """`write` in small steps. Values may change between them, but not the hierarchy or a topology."""
    from deltaview.core.formats.dv import scenes

    return scenes.writing_steps(scene, path, with_descendants(without, scene), copies=True)
