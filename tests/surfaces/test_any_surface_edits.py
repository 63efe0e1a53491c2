"""The engine's state machine, with surfaces, deformers and animation among its edits."""

import numpy as np
import pytest
from edits import Edits, has_objects, random_matrix, seeds
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import initialize, rule

import deltaview as dv

RIPPLE = """
struct Inputs { float3 position; float time; }
struct Parameters { float height; }
float3 displace(Inputs v, Parameters p) { return p.height * sin(5 * v.position.yzx + v.time); }
"""


def random_surface(random):
    if random.integers(3) == 0:
        return dv.geometry.nurbs_torus(0.4, 0.15, levels=1)
    cage = dv.geometry.sphere(0.5, (5, 3)) if random.integers(2) else dv.geometry.plane(1, 4)
    return dv.Subdivision(cage, levels=random.integers(3))


class SurfaceEdits(Edits):
    # These only multiply pipelines, and the engine's own run has them.
    restyle = paint_texture = flip_option = compare_rasterizers = None

    def surfaces(self):
        return [obj for obj in self.drawn() if isinstance(obj.geometry, dv.Subdivision | dv.Nurbs)]

    def is_deformed(self, geometry):
        return any(obj.deformers for obj in self.drawn() if obj.geometry is geometry)

    @initialize(seed=seeds)
    def start(self, seed):
        self.renderers[1].options.rasterizer = "raster"
        self.add_surface(seed)
        self.add_surface(seed + 1)
        self.add(seed)
        self.deform(seed, "skin")
        self.deform(seed + 1, "morph")
        self.animate(seed)
        for renderer in self.renderers:
            renderer.render(self.camera)

    @rule(seed=seeds)
    def add_surface(self, seed):
        random = np.random.default_rng(seed)
        overlays = [dv.shaders.Hull(), dv.shaders.Isoparms()] if random.integers(2) else []
        self.scene.add(
            random_surface(random), dv.shaders.Lambert(), *overlays, transform=random_matrix(random)
        )

    @has_objects
    @rule(seed=seeds)
    def remesh(self, seed):
        random, obj = self.choose(seed)
        if type(obj.geometry) in (dv.Mesh, dv.Subdivision) and not self.is_deformed(obj.geometry):
            new = dv.geometry.plane(1, random.integers(1, 5))
            obj.geometry.replace(new.positions, new.faces, uv=new["uv"], color=None, normal=None)

    @has_objects
    @rule(seed=seeds)
    def swap_geometry(self, seed):
        del self.choose(seed)[1].shaders[1:]  # only a surface has isoparms
        super().swap_geometry(seed)

    @rule(seed=seeds, change=st.sampled_from(["drag", "levels", "sharpen", "seam"]))
    def edit_surface(self, seed, change):
        if not self.surfaces():
            return
        random, obj = self.choose(seed, self.surfaces())
        surface = obj.geometry
        point = random.integers(len(surface.positions))
        if change == "drag":
            for _ in range(2):
                surface.edit([point], position=surface.positions[point] + random.normal(0, 0.1, 3))
                self.renderers[0].submit(self.camera)
        elif change == "levels":
            surface.levels = random.integers(3)
        elif isinstance(surface, dv.Nurbs):
            surface.weights = random.uniform(0.5, 2, surface.shape)
        elif change == "sharpen":
            edges = surface.topology.edges.array[::3].tolist()
            surface.creases = {tuple(edge): random.choice([0.5, 2, np.inf]) for edge in edges}
            surface.corners = {point: 1.5}
        else:
            obj.shaders[0].color_map = self.texture
            surface.edit([point], uv=random.random(2))

    @rule(which=st.integers(0, 1), levels=st.integers(-1, 1))
    def tessellate(self, which, levels):
        self.renderers[which].options.tessellation = levels
        self.check(self.renderers[which])

    @has_objects
    @rule(seed=seeds, kind=st.sampled_from(["morph", "skin", "displacement", "drop"]))
    def deform(self, seed, kind):
        random, obj = self.choose(seed)
        count = len(getattr(obj.geometry, "geometry", obj.geometry).positions)
        if kind == "drop" or len(obj.deformers) == 3:
            del obj.deformers[:1]
        elif kind == "morph":
            obj.deformers.append(dv.Morph(random.normal(0, 0.05, (2, count, 3)), random.random(2)))
        elif kind == "skin":
            joints = [self.choose(seed + 1)[1], self.scene.add(parent=self.choose(seed + 2)[1])]
            obj.deformers.append(dv.Skin(joints, np.tile([0, 1], (count, 1)), random.random((count, 2))))
        else:
            obj.deformers.append(dv.Displacement(RIPPLE, height=0.05))

    @has_objects
    @rule(seed=seeds)
    def animate(self, seed):
        random, obj = self.choose(seed, self.scene.objects)
        morphs = [d for other in self.drawn() for d in other.deformers if isinstance(d, dv.Morph)]
        channels = [dv.Channel(morph, "weights", [0, 2], random.random((2, 2))) for morph in morphs]
        channels.append(dv.Channel(obj, "rotation", [0, 1, 2], random.normal(size=(3, 4))))
        name = str(len(self.scene.animation.clips))
        self.scene.animation.add(dv.Clip(name, channels))
        self.scene.animation.play(name)

    @rule(seed=seeds, which=st.integers(0, 1))
    def play(self, seed, which):
        random = np.random.default_rng(seed)
        for deformer in (d for obj in self.drawn() for d in obj.deformers):
            if isinstance(deformer, dv.Displacement) and random.integers(2):
                deformer.height = random.uniform(0, 0.1)
        for self.scene.time in random.uniform(0, 2, 2):
            self.check(self.renderers[which])

    @rule()
    def copy_scene(self):
        if len(self.scene.objects) < 10:
            self.scene.add(self.scene, position=(0.2, 0.1, 0))


TestSurfaceEdits = pytest.mark.system(SurfaceEdits.TestCase)
TestSurfaceEdits.settings = settings(max_examples=4, stateful_step_count=40)
