"""The state machine again, with what a small scene never reaches: each path that a size chooses, and features
in company. Two scenes share their geometries and shaders.
"""

import numpy as np
import pytest
from edits import Edits, has_objects, random_matrix, random_mesh, seeds
from hypothesis import settings
from hypothesis.stateful import rule, run_state_machine_as_test
from pictures import difference, fresh_frame

import deltaview as dv

LOW_THRESHOLDS = {
    "core.cache.batches._MOST_MOVES": 2,
    "core.cache.transfer._FEW_RUNS": 1,
    "core.cache.transfer._LONG_LIST": 4,
    "core.cache.transfer._SHORT_WORDS": 64,
    "core.cache.transfer.PIECE": 2048,
    "core.gpu.host_imports._LEAST_BYTES": 64,
    "core.gpu.staging.PIECE": 2048,
    "core.update.allocations._DEVICE_SORT_PLACES": 1100,
    "core.update.derivation._FEW_BUFFERS": 1,
    "core.update.derivation._FEW_ROWS": 12,
    "core.update.derivation._MANY_GEOMETRIES": 1,
    "core.update.heap._FEW": 1,
    "core.update.plan._FEW_GAPS": 0,
    "core.update.resolution._MANY_USERS": 1,
    "geometry.arrays._SHARED_BYTES": 256,
    "geometry.arrays._SHARED_ROWS": 8,
    "geometry.index_buffer._PLACES_AT_ONCE": 256,
    "geometry.source._MOST_PARTS": 1,
}
OCCLUDED = """import deltaview;
import deltaview.trace;
struct Inputs { float3 normal; }
struct Parameters { [Color] float4 color; }
float4 shade(Inputs v, Parameters p, Shading s) {
    return float4(p.color.rgb * occlusion(s, v.normal, 2, 1), 1);
}
"""


class MixedEdits(Edits):
    aovs = ("object_id", "depth", "normal")

    def __init__(self):
        super().__init__()
        self.other, self.heat = dv.Scene(), dv.shaders.ColorMap("heat", label="heat", label_size=4)
        self.renderers[0].samples = 4
        self.renderers[1].samples = 4
        self.renderers.append(dv.Renderer(self.other, (48, 40), samples=1))

    def teardown(self):
        try:
            self.check(self.renderers[2])
        finally:
            super().teardown()

    def drawn(self):
        """The edits that `Edits` has leave these alone, since they would take their streams away."""
        return [obj for obj in super().drawn() if obj.name is None]

    def check(self, renderer):
        aovs = self.aovs if any(obj.shown and obj.geometry for obj in renderer.scene) else ()
        frame, fresh = renderer.render(self.camera, aovs), fresh_frame(renderer, self.camera, aovs)
        assert not difference(frame, fresh).any()
        assert all(np.array_equal(frame.aovs[name], fresh.aovs[name]) for name in aovs)
        return frame

    def named(self):
        return [obj for scene in (self.scene, self.other) for obj in scene if obj.name]

    @rule(seed=seeds)
    def add_mapped(self, seed):
        random = np.random.default_rng(seed)
        geometry = random_mesh(random) if random.integers(2) else dv.geometry.box(0.5)
        geometry["heat"] = random.normal(0, 10, len(geometry.positions))
        geometry = geometry if len(geometry.positions) > 8 else dv.Subdivision(geometry, 1)
        for scene in [self.scene, self.other][: random.integers(1, 3)]:
            scene.add(geometry, self.heat, name="mapped", transform=random_matrix(random))

    @rule(seed=seeds)
    def add_traced(self, seed):
        random = np.random.default_rng(seed)
        shader = dv.Shader(OCCLUDED, color=random.random(3))
        self.scene.add(dv.geometry.box(0.5), shader, name="traced", transform=random_matrix(random))

    @rule(seed=seeds)
    def edit_named(self, seed):
        if not self.named():
            return
        random, obj = self.choose(seed, self.named())
        row, change = [random.integers(len(obj.geometry.positions))], random.integers(4)
        if change == 0:
            obj.scene.remove(obj)
        elif change == 1:
            obj.visible = not obj.visible
        elif change == 2 and "heat" in obj.geometry:
            obj.geometry.edit(row, heat=random.normal(0, 30))
        else:
            obj.geometry.edit(row, position=random.uniform(-0.5, 0.5, 3))

    @has_objects
    @rule(seed=seeds)
    def share_with_the_other_scene(self, seed):
        random, obj = self.choose(seed)
        self.other.add(obj.geometry, dv.shaders.Unlit(), *obj.shaders[1:], transform=random_matrix(random))

    @rule()
    def draw_the_other_scene(self):
        self.check(self.renderers[2])


@pytest.mark.system
def test_any_edits_with_low_thresholds_msaa_aovs_rays_colour_maps_surfaces_and_two_scenes(monkeypatch):
    for name, value in LOW_THRESHOLDS.items():
        monkeypatch.setattr(f"deltaview.{name}", value)
    run_state_machine_as_test(MixedEdits, settings=settings(max_examples=6, stateful_step_count=40))
