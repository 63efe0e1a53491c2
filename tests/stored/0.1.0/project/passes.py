"""This project's passes. After an edit, run `deltaview project export`: a watching host then reloads them."""

from pathlib import Path

import deltaview as dv
from deltaview.tools.host import standard
from deltaview.tools.host.passes import ProjectPass

HERE = Path(__file__).parent


class MinimalRaster(standard.MinimalRaster):
    """The default pass, with this project's copy of its shader."""

    source = HERE / "minimal_raster.slang"


class Vignette(ProjectPass, dv.passes.FullScreenPass):
    """Darkens the corners."""

    guid = "04bc53d6-1631-471c-b7de-b543f6e6fe43"
    inputs = {"picture": "color_texture"}
    outputs = {"color": "color_texture"}
    source = HERE / "vignette.slang"
    strength = dv.passes.Parameter(0.5, 0, 1)
