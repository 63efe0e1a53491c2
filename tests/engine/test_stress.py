"""Long runs of random edits, and disks that refuse writes. `DELTAVIEW_STRESS_FRAMES` lengthens the run."""

import copy
import gc
import os
import subprocess
import sys

import numpy as np
import pytest
from edits import random_matrix
from memory import resident_bytes
from pictures import FLAT, difference, quad

import deltaview as dv

pytestmark = pytest.mark.system

CAMERA = dv.Camera((0.3, 0.2, 3.2))
MOST_OBJECTS = 24


class Churn:
    """Edits a scene of bounded size at random. Each method whose name starts with `edit_` is one kind."""

    def __init__(self, seed):
        self.random, self.scene = np.random.default_rng(seed), dv.Scene()
        self.textures = [dv.Texture(self.image()) for _ in range(2)]
        self.kinds = [getattr(self, name) for name in dir(self) if name.startswith("edit_")]

    def step(self):
        while len(self.scene.objects) < MOST_OBJECTS // 2:
            self.edit_add(None)
        self.one_of(self.kinds)(self.one_of(self.scene.objects))

    def one_of(self, things):
        return things[self.random.integers(len(things))]

    def image(self):
        return self.random.integers(0, 256, (*self.random.integers(2, 9, 2), 3), np.uint8)

    def some(self, count):
        return np.flatnonzero(self.random.random(count) < self.one_of([0.02, 0.3]))

    def soup(self):
        """Positions, quads and UVs, of a size that seldom comes twice."""
        positions = self.random.uniform(-0.3, 0.3, (self.random.integers(4, 200), 3))
        faces = self.random.integers(len(positions), size=(self.random.integers(0, 40), 4))
        return positions, faces, positions[:, :2]

    def geometry(self):
        positions, faces, uv = self.soup()
        match self.random.integers(6):
            case 0:
                return dv.Points(positions, uv=uv)
            case 1:
                return dv.Instances(dv.geometry.box(0.1), positions[:9])
            case 2:
                return self.one_of(self.scene.objects).geometry if self.scene.objects else dv.geometry.box()
        return dv.Mesh(positions, faces, uv=uv)

    def shader(self):
        return self.one_of([dv.shaders.Lambert, dv.shaders.Unlit])(color=self.random.random(3))

    def edit_add(self, parent):
        if len(self.scene.objects) < MOST_OBJECTS:
            parent = self.one_of([parent, None, None])
            self.scene.add(
                self.geometry(), self.shader(), transform=random_matrix(self.random), parent=parent
            )

    def edit_remove(self, obj):
        self.scene.remove(obj)

    def edit_move(self, obj):
        obj.transform = random_matrix(self.random)

    def edit_parent(self, obj):
        parent = self.one_of(self.scene.objects)
        obj.parent = None if obj in parent.ancestry() else parent

    def edit_visibility(self, obj):
        for each in (obj, self.one_of(self.scene.objects)):
            each.visible = self.random.random() < 0.7

    def edit_drag(self, obj):
        """The same row each time, as the engine remembers what the last edit reached."""
        obj.geometry.edit([0], position=obj.geometry.positions[1] + self.random.normal(0, 0.1, 3))

    def edit_sculpt(self, obj):
        positions = obj.geometry.positions
        ids = self.some(len(positions))
        obj.geometry.edit(ids, position=positions[ids] + self.random.normal(0, 0.03, (len(ids), 3)))

    def edit_origin(self, obj):
        """Far from zero, and back: the objects that share the geometry make up for it."""
        geometry = obj.geometry
        shift = np.array([-1e6 if geometry.positions[0, 0] > 1e5 else 1e6, 0, 0])
        geometry.positions = geometry.positions + shift
        for user in self.scene:
            if user.geometry is geometry and not user.children:
                user.position = -user.transform[:3, :3] @ shift.clip(0)

    def edit_stream(self, obj):
        geometry, name = obj.geometry, self.one_of(["color", "normal"])
        if name in geometry and self.random.integers(2):
            del geometry[name]
        elif name in geometry:
            geometry.edit(self.some(len(geometry[name])), **{name: self.random.random(3)})
        elif type(geometry) is dv.Mesh:
            geometry[name] = self.random.random((len(geometry.positions), 3))

    def edit_topology(self, obj):
        positions, faces, uv = self.soup()
        if type(obj.geometry) is dv.Mesh:
            obj.geometry.replace(positions, faces, uv=uv, color=None, normal=None)
        elif type(obj.geometry) is dv.Instances:
            obj.geometry.positions = positions[:30]

    def edit_geometry(self, obj):
        obj.faces, obj.geometry = None, self.geometry()

    def edit_subset(self, obj):
        if type(obj.geometry) is dv.Mesh:
            obj.faces = self.one_of([None, None, self.some(len(obj.geometry.faces))])

    def edit_shaders(self, obj):
        obj.shaders = self.one_of([[self.shader()], self.one_of(self.scene.objects).shaders])

    def edit_parameter(self, obj):
        obj.shaders[0].color_map = self.one_of([None, *self.textures])
        obj.shaders[0].color = self.random.random(3)

    def edit_texture(self, obj):
        texture = self.one_of(self.textures)
        if self.random.integers(2):
            texture.pixels = self.image()
        else:
            texture.edit(0, 0, self.image()[:2, :2])


def test_every_few_edits_equal_a_copy_of_the_scene_in_a_new_renderer(renderer_for):
    churn = Churn(seed=1)
    renderers = [renderer_for(churn.scene, (32, 32)) for _ in range(2)]
    for step in range(int(os.environ.get("DELTAVIEW_STRESS_FRAMES", "3000")) // 2):
        churn.step()
        renderer = renderers[churn.random.random() < 0.1]  # the second falls far behind
        if churn.random.integers(2):
            frame = renderer.render(CAMERA)
            if step % 10 == 0:
                with dv.Renderer(copy.deepcopy(churn.scene), (32, 32), samples=1) as fresh:
                    assert not difference(frame, fresh.render(CAMERA)).any(), step


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_memory_and_fragmentation_level_off(renderer_for):
    churn, quarters = Churn(seed=0), []
    renderer = renderer_for(churn.scene, (4, 4))
    engine = renderer.engine
    for _ in range(4):
        top = held = 0
        for _ in range(int(os.environ.get("DELTAVIEW_STRESS_FRAMES", "3000")) // 4):
            churn.step()
            renderer.render(CAMERA)
            top, held = max(top, engine.cache.sync.heap.top), max(held, len(engine.queue._owned))
        gc.collect()
        quarters.append((top, held, len(gc.get_objects()), resident_bytes()))
    print("heap words, buffers and images, Python objects, resident bytes:", *quarters, sep="\n")
    assert (np.max(quarters[2:], axis=0) < np.max(quarters[:2], axis=0) * (1.5, 1.5, 1.05, 1.15)).all()
    for obj in [obj for obj in churn.scene if obj.parent is None]:
        churn.scene.remove(obj)
    assert renderer.gpu_bytes == 0


SMALL_DISK = """
import resource, signal, sys
import numpy as np
import deltaview as dv

scene = dv.Scene()
points = np.random.default_rng(0).uniform(-1, 1, (20000, 3))
scene.add(dv.Points(points, color=abs(points)), dv.shaders.Unlit())
with dv.Renderer(scene, (128, 128), samples=1) as renderer:
    frame = renderer.render(dv.Camera(), aovs=["depth"])
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
    for name in sys.argv[1:]:
        try:
            dv.save(scene, name) if name.endswith(("ply", "obj", "glb")) else frame.save(name)
        except dv.Error as error:
            print(error)
    assert np.array_equal(renderer.render(dv.Camera()).pixels, frame.pixels)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="it limits the size of files")
def test_a_full_disk_is_named_and_the_old_files_stay(tmp_path):
    files = [tmp_path / f"old.{suffix}" for suffix in ("png", "jpg", "webp", "exr", "ply", "obj", "glb")]
    for file in files:
        file.write_text("precious")
    run = subprocess.run([sys.executable, "-c", SMALL_DISK, *files], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert all(str(file) in run.stdout and file.read_text() == "precious" for file in files), run.stdout
    assert sorted(tmp_path.iterdir()) == sorted(files)


@pytest.mark.parametrize("suffix", ["png", "exr", "glb"])
def test_a_folder_that_cannot_be_written_is_named(renderer_for, tmp_path, suffix):
    scene, path = dv.Scene(), tmp_path / "file" / f"picture.{suffix}"
    path.parent.touch()  # unlike permissions, this stops root too
    scene.add(quad(), dv.shaders.Unlit())
    frame = renderer_for(scene).render(FLAT)
    with pytest.raises(dv.Error, match=f"cannot write .*picture.{suffix}"):
        dv.save(scene, path) if suffix == "glb" else frame.save(path)
