"""The state machine that guards the engine: after any edits, a frame equals a fresh renderer's.

Subclass `Edits` to add a kind of edit. Shaders and sizes come from short lists, to build few pipelines.
"""

import numpy as np
from grids import grid
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule
from pictures import difference, fresh_frame
from scipy.spatial.transform import Rotation

import deltaview as dv

seeds = st.integers(0, 2**16)
has_objects = precondition(lambda machine: machine.drawn())
SETTINGS = settings(max_examples=12, stateful_step_count=40)


def random_mesh(random, **streams):
    source = dv.geometry.torus(0.4, 0.15, (random.integers(4, 14), 6))
    positions = source.positions + random.normal(0, 0.01, source.positions.shape)
    faces = [source.topology.triangles.array, source.faces, [*source.faces, range(6)]][random.integers(3)]
    return dv.Mesh(positions, faces, uv=positions[:, :2], **streams)


def random_geometry(random):
    kind = random.integers(8)
    cloud = random.uniform(-0.5, 0.5, (random.integers(0, 90), 3))
    if kind == 0:
        return dv.Points(cloud, uv=cloud[:, :2])
    if kind == 1:
        return dv.Instances(dv.geometry.box(0.1), cloud)
    return dv.geometry.box(0.5) if kind == 2 else random_mesh(random)


def random_matrix(random):
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.random(rng=random).as_matrix() * random.choice([1, 0.6, -1], 3)
    matrix[:3, 3] = random.uniform(-0.7, 0.7, 3)
    return matrix


class Edits(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.scene = dv.Scene()
        self.camera = dv.Camera((0.3, 0.2, 3.2))
        self.texture = dv.Texture(np.random.default_rng(0).integers(0, 256, (8, 8, 3), np.uint8))
        self.renderers = [dv.Renderer(self.scene, (48, 40), samples=1) for _ in range(2)]
        self.renderers[1].options.rasterizer = "compute"

    def teardown(self):
        try:
            self.check(self.renderers[0])
            self.check(self.renderers[1])
        finally:
            for renderer in self.renderers:
                renderer.close()

    def drawn(self):
        return [obj for obj in self.scene.objects if isinstance(obj.geometry, dv.Geometry)]

    def choose(self, seed, among=None):
        random = np.random.default_rng(seed)
        objects = self.drawn() if among is None else among
        return random, objects[random.integers(len(objects))]

    def random_shader(self, random):
        return (dv.shaders.Lambert, dv.shaders.Unlit)[random.integers(4) // 3](color=random.random(3))

    def check(self, renderer):
        frame = renderer.render(self.camera)
        assert not difference(frame, fresh_frame(renderer, self.camera)).any()
        return frame

    @initialize(seed=seeds)
    def start(self, seed):
        for offset in range(3):
            self.add(seed + offset)
        for renderer in self.renderers:
            renderer.render(self.camera)

    @rule(which=st.integers(0, 1))
    def draw(self, which):
        self.check(self.renderers[which])

    @rule(which=st.integers(0, 1))
    def draw_unchecked(self, which):
        self.renderers[which].submit(self.camera)

    @rule()
    def compare_rasterizers(self):
        first, second = (renderer.options for renderer in self.renderers[:2])
        if (first.mode, first.textures, first.control_points) == (
            second.mode,
            second.textures,
            second.control_points,
        ):
            # Lavapipe takes a mip level from one difference for each four pixels, which so few pixels show.
            # The same texels are therefore compared without mipmaps.
            shaders = [shader for obj in self.drawn() for shader in obj.shaders]
            maps = {shader: shader.color_map for shader in shaders if getattr(shader, "color_map", None)}
            dv.set_parameters(maps, color_map=[dv.Texture(each, mipmaps=False) for each in maps.values()])
            frames = [renderer.render(self.camera) for renderer in self.renderers[:2]]
            dv.set_parameters(maps, color_map=list(maps.values()))
            assert (difference(*frames) > 2).sum() <= 2

    @rule(seed=seeds)
    def add(self, seed):
        random = np.random.default_rng(seed)
        self.scene.add(random_geometry(random), self.random_shader(random), transform=random_matrix(random))

    @has_objects
    @rule(seed=seeds)
    def add_twin(self, seed):
        """It shares a geometry and a place, so every pixel of it is a depth tie."""
        random, obj = self.choose(seed)
        shaders = list(obj.shaders) if random.integers(2) else [self.random_shader(random)]
        self.scene.add(obj.geometry, *shaders, transform=obj.transform, parent=obj.parent)

    @has_objects
    @rule(seed=seeds)
    def remove(self, seed):
        self.scene.remove(self.choose(seed)[1])

    @has_objects
    @rule(seed=seeds)
    def move(self, seed):
        random, obj = self.choose(seed)
        obj.position = random.uniform(-0.7, 0.7, 3)
        some = [obj for obj in self.drawn() if random.integers(2)]
        self.scene.set_transforms(some, [random_matrix(random) for _ in some])

    @has_objects
    @rule(seed=seeds, frames=st.integers(0, 2))
    def deform_many(self, seed, frames):
        random = np.random.default_rng(seed)
        some = [obj.geometry for obj in self.drawn() if random.integers(4)]
        for frame in range(3):
            rows = np.concatenate([np.empty((0, 3)), *(geometry.positions for geometry in some)])
            dv.set_positions(some, rows * random.uniform(0.8, 1.2, 3))
            if frame < frames:
                self.renderers[0].submit(self.camera)

    @has_objects
    @rule(seed=seeds)
    def reparent(self, seed):
        random, obj = self.choose(seed)
        others = [None, *(other for other in self.drawn() if other not in obj.subtree())]
        obj.parent = others[random.integers(len(others))]

    @has_objects
    @rule(seed=seeds)
    def toggle(self, seed):
        obj = self.choose(seed)[1]
        obj.visible = not obj.visible

    @has_objects
    @rule(seed=seeds)
    def show_and_recolour_many(self, seed):
        random, objects = np.random.default_rng(seed), self.scene.objects
        some = [objects[i] for i in random.integers(len(objects), size=3)]
        self.scene.set_visible(some, random.random(3) < 0.7)
        shaders = [each for obj in some for each in obj.shaders if type(each) is dv.shaders.Lambert]
        dv.set_parameters(shaders, color=random.random((len(shaders), 3)))

    @has_objects
    @rule(seed=seeds, share=st.sampled_from([0.03, 0.3, 1]))
    def sculpt(self, seed, share):
        random, obj = self.choose(seed)
        positions = obj.geometry.positions
        ids = random.random(len(positions)) < share
        moved = positions[ids] + random.normal(0, 0.08, (ids.sum(), 3))
        if share == 1:
            obj.geometry.positions = moved
        else:
            obj.geometry.edit(ids, position=moved)

    @has_objects
    @rule(seed=seeds, name=st.sampled_from(["color", "color", "normal"]))
    def paint(self, seed, name):
        random, obj = self.choose(seed)
        geometry = obj.geometry
        if name not in geometry:
            if name == "color" or type(geometry) is dv.Mesh:
                geometry[name] = random.random((len(geometry.positions), 3))
        elif random.integers(4) == 0:
            del geometry[name]
        else:
            ids = np.flatnonzero(random.random(len(geometry[name])) < 0.2)
            geometry.edit(ids, **{name: random.random((len(ids), 3))})

    @has_objects
    @rule(seed=seeds)
    def remesh(self, seed):
        random, obj = self.choose(seed)
        if type(obj.geometry) is dv.Mesh and not obj.deformers:
            new = random_mesh(random)
            obj.geometry.replace(new.positions, new.faces, uv=new["uv"], color=None, normal=None)

    @has_objects
    @rule(seed=seeds)
    def swap_geometry(self, seed):
        random, obj = self.choose(seed)
        obj.deformers, obj.faces = [], None
        obj.geometry = self.choose(seed + 1)[1].geometry if random.integers(2) else random_geometry(random)

    @has_objects
    @rule(seed=seeds, change=st.sampled_from(["color", "opacity", "map", "replace", "wireframe"]))
    def restyle(self, seed, change):
        random, obj = self.choose(seed)
        shader = obj.shaders[0]
        if change == "color":
            shader.color = random.random(3)
        elif change == "opacity":
            shader.opacity = 0.5 if shader.opacity == 1 else 1
        elif change == "map" and all("uv" in other.geometry for other in self.drawn()):
            shader.color_map = None if shader.color_map else self.texture
        elif change == "replace":
            obj.shaders[0] = self.random_shader(random)
        elif change == "wireframe":
            obj.shaders[1:] = [] if obj.shaders[1:] else [dv.shaders.Wireframe()]

    @rule(seed=seeds)
    def paint_texture(self, seed):
        random = np.random.default_rng(seed)
        self.texture.edit(*random.integers(0, 5, 2), random.integers(0, 256, (3, 4, 3), np.uint8))

    @has_objects
    @rule(seed=seeds)
    def select_faces_or_points(self, seed):
        random, obj = self.choose(seed)
        if type(obj.geometry) is dv.Mesh:
            obj.geometry.selected = random.random(len(obj.geometry.positions)) < 0.2
            if random.integers(3) == 0:
                obj.faces = None if obj.faces is not None else random.random(len(obj.geometry.faces)) < 0.5

    @rule(which=st.integers(0, 1), option=st.sampled_from(["mode", "textures", "control_points"]))
    def flip_option(self, which, option):
        options = self.renderers[which].options
        flipped = {"shaded": "white", "white": "shaded", True: False, False: True}
        setattr(options, option, flipped[getattr(options, option)])

    @rule(seed=seeds)
    def orbit(self, seed):
        direction = np.random.default_rng(seed).normal(size=3)
        self.camera.position = 3 * direction / np.linalg.norm(direction)


class Cuts(Edits):
    """Also volume meshes, planes and caps, and the guides that follow the scene's box."""

    paint_texture = flip_option = select_faces_or_points = compare_rasterizers = None

    def random_shader(self, random):
        return dv.shaders.Unlit(color=random.random(3))

    def cut(self):
        return [obj for obj in self.drawn() if obj.clip is not None]

    @staticmethod
    def random_planes(random, count):
        return np.c_[random.normal(size=(count, 3)), random.uniform(0, 0.6, count)]

    @initialize(seed=seeds)
    def start(self, seed):
        self.axes = self.scene.add(dv.Axes(size=6))
        self.add(seed)
        self.add_cells(seed + 1)
        self.set_planes(seed, 1, cap=True)
        for renderer in self.renderers:
            renderer.render(self.camera)

    @rule(seed=seeds)
    def add_cells(self, seed):
        random = np.random.default_rng(seed)
        positions, cells = grid(random.integers(2, 4), "mixed")
        geometry = dv.Cells(positions / 2, cells, color=random.random((len(positions), 3)))
        obj = self.scene.add(geometry, self.random_shader(random), transform=random_matrix(random))
        obj.clip = self.random_planes(random, random.integers(1, 3))

    @has_objects
    @rule(seed=seeds, count=st.integers(0, 3), cap=st.booleans())
    def set_planes(self, seed, count, cap):
        random, obj = self.choose(seed)
        obj.clip, obj.cap = self.random_planes(random, count), cap

    @precondition(lambda machine: machine.cut())
    @rule(seed=seeds, frames=st.integers(0, 2))
    def drag_planes(self, seed, frames):
        random, obj = self.choose(seed, self.cut())
        for frame in range(3):
            obj.clip = self.random_planes(random, len(obj.own_planes))
            if frame < frames:
                self.check(self.renderers[0])

    @has_objects
    @rule(seed=seeds)
    def replace_cells(self, seed):
        random, obj = self.choose(seed)
        if type(obj.geometry) is dv.Cells:
            positions, cells = grid(random.integers(2, 4), "mixed")
            obj.geometry.replace(positions / 2, cells, color=random.random((len(positions), 3)))

    @rule()
    def toggle_axes(self):
        self.axes.visible = not self.axes.visible
