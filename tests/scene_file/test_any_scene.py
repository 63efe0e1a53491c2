"""After any sequence of edits, the scene that comes back from a file is the same, and draws the same."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest
from edits import SETTINGS, Edits
from everything import assert_same
from hypothesis import settings
from hypothesis.stateful import rule

import deltaview as dv


class SavedEdits(Edits):
    def check(self, renderer):
        """Other tests compare the frames of these edits with a fresh renderer's."""
        return renderer.render(self.camera)

    @rule()
    def save_and_load(self):
        with TemporaryDirectory() as folder:
            dv.save(self.scene, path := Path(folder, "a.dv"))
            loaded = dv.load(path)
        assert_same(self.scene, loaded)
        frames = []
        for scene in (self.scene, loaded):
            with dv.Renderer(scene, (48, 40), samples=1) as renderer:
                frames.append(renderer.render(self.camera).pixels)
        assert np.array_equal(*frames)

    def teardown(self):
        try:
            self.save_and_load()
        finally:
            super().teardown()


TestSavedEdits = pytest.mark.system(SavedEdits.TestCase)
TestSavedEdits.settings = settings(SETTINGS, max_examples=6)
