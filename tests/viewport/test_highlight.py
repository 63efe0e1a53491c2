import numpy as np
import pytest
from gestures import pixel_of, shown
from pictures import quad

import deltaview as dv


@pytest.mark.system
def test_selected_copies_are_highlighted(viewport_for):
    scene, places = dv.Scene(), np.array([(-1.0, 0, 0), (0, 0, 0), (1, 0, 0)])
    obj = scene.add(dv.Instances(quad((-0.2, 0.2), (-0.2, 0.2)), places), dv.shaders.Unlit(color="blue"))
    viewport = viewport_for(scene, dv.Camera())
    viewport.gizmo = None
    columns, rows = pixel_of(viewport, places).round().astype(int).T
    for copies in ([2], [0, 1], []):
        viewport.selection = {obj: copies}
        viewport.update()
        assert np.flatnonzero(shown(viewport)[rows, columns, 0]).tolist() == copies
