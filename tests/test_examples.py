"""Every example that no other test runs. Each must draw something, and warn of nothing."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import deltaview as dv

EXAMPLES = Path(__file__).parents[1] / "examples"
RUN_ELSEWHERE = {"cloth", "data_set", "modeller", "robot", "torch_data_set"}


@pytest.mark.system
@pytest.mark.parametrize("name", sorted({path.stem for path in EXAMPLES.glob("*.py")} - RUN_ELSEWHERE))
def test_an_example_draws(name, tmp_path, monkeypatch, caplog):
    def run(viewport):
        with viewport:
            viewport.widget.set_logical_size(480, 320)
            for _ in range(3):
                viewport.update()
            assert viewport.error is None
            viewport.snapshot().save("viewport.png")

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DELTAVIEW_CANVAS", "offscreen")
    monkeypatch.setattr(dv.Viewport, "run", run)
    runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")
    pictures = [*tmp_path.glob("*.png"), *tmp_path.glob("*.gif")]
    assert pictures and not caplog.records
    for path in pictures:
        with Image.open(path) as picture:
            pixels = np.asarray(picture.convert("RGB"))
        assert (pixels != pixels[0, 0]).any(axis=-1).mean() > 0.01, path.name
