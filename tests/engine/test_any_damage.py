"""The state machine with a still camera, so that frames are drawn in part; with occlusion and shadows."""

from collections import Counter

import numpy as np
import pytest
from edits import Edits, has_objects, random_geometry, seeds
from floor import shining_from, small_maps
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import initialize, invariant, rule, run_state_machine_as_test
from pictures import fresh_frame, fresh_renderer, quad

import deltaview as dv
from deltaview.core.passes import raster, rasterizers

SIZE = (150, 100)

pytestmark = pytest.mark.usefixtures("damage_tracked_on_any_device")


class DamagingEdits(Edits):
    compare_rasterizers = orbit = None
    frames = Counter()

    def __init__(self):
        super().__init__()
        self.camera, self.held, self.steps = dv.Camera((0.5, 0.8, 5.5)), [], 0
        for renderer, samples in zip(self.renderers, (4, 1), strict=True):
            renderer.size, renderer.samples = SIZE, samples
            small_maps(renderer.graph, 192)

    def drawn(self):
        return [obj for obj in super().drawn() if obj not in self.fixed]

    def check(self, renderer):
        aovs = ["depth", "object_id"] if renderer is self.renderers[1] else []
        frame, fresh = renderer.render(self.camera, aovs), fresh_frame(renderer, self.camera, aovs)
        for name in aovs:
            assert np.array_equal(frame.aovs[name], fresh.aovs[name])
        assert np.array_equal(frame.pixels, fresh.pixels)
        assert all(np.array_equal(*pair) for pair in self.held), "a frame that is held never changes"
        self.held = [*self.held[-2:], (frame.pixels, fresh.pixels)] if self.steps % 5 else []
        self.frames[min(frame.stats.pixels_drawn, 1) + frame.stats.pixels_drawn // np.prod(SIZE)] += 1
        return frame

    @initialize(seed=seeds)
    def start(self, seed):
        random, scene = np.random.default_rng(seed), self.scene
        # A floor, which may be vast, and two posts keep the shadow maps' projections as they are.
        self.fixed = [
            scene.add(
                quad((-4, 4), (-3, 3)),
                dv.shaders.Lambert(),
                position=(0, 0, -1.5),
                scale=random.choice([1, 20]),
            )
        ]
        for corner in ((-4.5, -3, -1.5), (4.5, 3, 2)):
            self.fixed.append(scene.add(dv.geometry.box(0.1), dv.shaders.Lambert(), position=corner))
        self.wall = scene.add(quad((-2.6, -0.3), (-1.5, 1.5), 1), dv.shaders.Lambert())
        self.label = scene.add(dv.Text("ab"), position=(2, 1, 0))
        if random.integers(3):
            scene.add(dv.DirectionalLight(shadows=True), transform=shining_from(1, 0.6, 1))
        else:
            scene.add(dv.PointLight(intensity=40, shadows=True), position=(1, 2, 3))
        for offset in range(4):
            self.add(seed + offset)

    @invariant()
    def equals_a_fresh_frame(self):
        self.steps += 1
        self.check(self.renderers[self.steps % 2])

    @rule(seed=seeds)
    def add(self, seed):
        random = np.random.default_rng(seed)
        place = random.uniform(-1, 1, 3) * (3, 1.8, 0.5)
        self.scene.add(random_geometry(random), self.random_shader(random), position=place, scale=0.7)

    @has_objects
    @rule(seed=seeds, far=st.sampled_from([0.2, 0.2, 4]))
    def nudge(self, seed, far):
        """Far enough, it leaves the frame."""
        random, obj = self.choose(seed)
        obj.position = obj.position + random.uniform(-far, far, 3) * (1, 1, 0.2)

    @rule()
    def toggle_the_occluder(self):
        if self.wall in self.scene:
            self.wall.visible = not self.wall.visible

    @rule(seed=seeds)
    def relabel(self, seed):
        random = np.random.default_rng(seed)
        if random.integers(2):
            self.label.position = random.uniform(-2, 2, 3)
        else:
            self.label.fixture.text = "wide words"[: random.integers(1, 10)]

    @rule(seed=seeds)
    def pick(self, seed):
        renderer = self.renderers[1]
        if self.steps > 1:
            hit = renderer.pick_box(*(box := np.random.default_rng(seed).uniform(0, 100, 4)))
            with fresh_renderer(renderer) as fresh:
                fresh.render(self.camera)
                expected = fresh.pick_box(*box)
            assert hit.keys() == expected.keys() and all(np.array_equal(hit[o], expected[o]) for o in hit)


@pytest.mark.system
def test_frames_drawn_in_part_equal_fresh_ones(monkeypatch):
    monkeypatch.setattr(rasterizers, "pays_to_occlude", lambda *_: True)
    monkeypatch.setattr(raster, "_FEWEST_SEGMENTED", 0)
    monkeypatch.setattr(raster, "_SEGMENT", 0)
    DamagingEdits.frames.clear()
    run_state_machine_as_test(DamagingEdits, settings=settings(max_examples=5, stateful_step_count=30))
    unchanged, partial, whole = (DamagingEdits.frames[kind] for kind in range(3))
    assert unchanged and partial > whole / 3, DamagingEdits.frames
