"""The example's tools keep its cage a closed surface, and each is one step of undo."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

SESSION = """
import runpy, sys
globals().update(runpy.run_path(sys.argv[1]))
counts = lambda: (len(surface.positions), len(surface.edges), len(surface.faces))
start = surface.positions.tolist(), surface.faces.tolist()
viewport.update()
for tool, points, expected in (
    (extrude, lambda: surface.faces[3], (12, 20, 10)),
    (split, lambda: surface.selected[:2], (13, 21, 10)),
    (extrude, lambda: surface.faces[3], (18, 31, 15)),
    (delete, lambda: surface.faces[3], (18, 31, 14)),
    (delete, lambda: [0], (17, 28, 11)),
):
    viewport.selection = {model: points()}
    tool()
    viewport.update()
    assert counts() == expected, counts()
for _ in range(5):
    viewport.undo()
    viewport.update()
assert (surface.positions.tolist(), surface.faces.tolist()) == start
viewport.close()
"""


@pytest.mark.system
def test_the_modeller_extrudes_splits_and_deletes():
    example = Path(__file__).parents[2] / "examples" / "modeller.py"
    environment = os.environ | {"QT_QPA_PLATFORM": "offscreen"}
    command = [sys.executable, "-c", SESSION, str(example)]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stderr
    assert "Validation" not in result.stderr
