"""The first picture: `deltaview render` of a textured model, as a whole process.

The model is the file that `DELTAVIEW_BENCH_MODEL` names, such as Khronos's WaterBottle, or else one like it.
"""

import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np

import deltaview as dv
from deltaview.tools.bench import Bench, Figures, Row, once_ms

TEXTURE_SIDE = 2048
REPEATS = 3
CACHES = ("DELTAVIEW_CACHE", "MESA_SHADER_CACHE_DIR", "__GL_SHADER_DISK_CACHE_PATH")
"""deltaview's own, and the drivers', which are empty on a new machine too."""


def rows(bench: Bench) -> Iterator[Row]:
    given = os.environ.get("DELTAVIEW_BENCH_MODEL")
    with TemporaryDirectory(prefix="deltaview-startup-") as folder:
        model = Path(given or Path(folder, "like WaterBottle.glb"))
        if not given:
            write_model(model, bench.scaled(TEXTURE_SIDE, 64))
        ours = bench.measure(_rendering, model, Path(folder), bench.scaled(REPEATS))
    yield Row.compare("empty", ours, name="first picture, empty shader caches", under=2500, note=model.name)
    yield Row.compare("warm", ours, name="first picture, warm caches", under=700, note=model.name)


def write_model(path: Path, side: int) -> None:
    """A few thousand triangles and four maps. At full size the file has 13 MB; WaterBottle has 9."""
    random, scene = np.random.default_rng(0), dv.Scene()
    maps = {
        name: dv.Texture(random.integers(126, 128, (side, side, 3), np.uint8))
        for name in ("color_map", "normal_map", "metallic_roughness_map", "emissive_map")
    }
    scene.add(dv.geometry.torus(), dv.shaders.PBR(**maps))
    dv.save(scene, path)


def _rendering(model: Path, folder: Path, repeats: int) -> Figures:
    command = [sys.executable, "-P", "-m", "deltaview", "render", str(model), "-o", str(folder / "out.png")]

    def timed(caches: Path) -> float:
        caches.mkdir(exist_ok=True)
        environment = os.environ | dict.fromkeys(CACHES, str(caches))
        return once_ms(lambda: subprocess.run(command, env=environment, check=True))

    for state in ("empty", "warm"):  # the first round fills the folders
        yield state, median(timed(folder / f"caches {number}") for number in range(repeats))
