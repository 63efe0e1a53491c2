"""The engine's state machine, with lights, shadows, environments and labels among its edits."""

import pytest
from edits import SETTINGS, Edits, random_matrix, seeds
from floor import small_maps
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import rule

import deltaview as dv


class LightingEdits(Edits):
    def __init__(self):
        super().__init__()
        for renderer in self.renderers:
            small_maps(renderer.graph, 96)
        # Hidden lights keep their kinds compiled in, so that few pipelines are built.
        lights = dv.DirectionalLight(shadows=True), dv.SpotLight(intensity=4), dv.PointLight(intensity=1)
        self.lights = [self.scene.add(light, position=(0, 0.2, 2)) for light in lights]

    def compare_rasterizers(self):
        """A point on the edge of a shadow may fall to either side in the two."""

    @rule(seed=seeds, change=st.sampled_from(["move", "parent", "color", "shadows", "toggle", "replace"]))
    def edit_light(self, seed, change):
        random, obj = self.choose(seed, self.lights)
        if obj not in self.scene or change == "replace":
            kind = (dv.DirectionalLight, dv.SpotLight, dv.PointLight)[index := self.lights.index(obj)]
            if obj in self.scene:
                self.scene.remove(obj)
            self.lights[index] = self.scene.add(kind(intensity=1, shadows=True), position=(0.5, 0, 2))
        elif change == "move":
            obj.transform = random_matrix(random)
        elif change == "parent" and self.drawn():
            obj.parent = self.choose(seed)[1]
        elif change == "color":
            obj.fixture.color = random.random(3)
        elif change == "shadows":
            obj.fixture.shadows = not obj.fixture.shadows
        else:
            obj.visible = not obj.visible

    @rule(seed=seeds)
    def edit_surroundings(self, seed):
        self.scene.environment.intensity, self.scene.up = seed % 3, "yz"[seed % 2]

    @rule(seed=seeds)
    def edit_text(self, seed):
        texts = list(self.scene.fixtures.of_type(dv.Text))
        if texts and seed % 3:
            self.choose(seed, texts)[1].fixture.text = str(seed)
        else:
            self.scene.add(dv.Text("a"), parent=self.choose(seed)[1] if self.drawn() else None)


TestLightingEdits = pytest.mark.system(LightingEdits.TestCase)
TestLightingEdits.settings = settings(SETTINGS, max_examples=3, stateful_step_count=25)
