"""Finding the Vulkan loader where macOS's installers put it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

IMPORT = """
import sys
from deltaview.core.gpu import loader
sys.platform, real = "darwin", sys.platform
loader.import_vulkan()
sys.platform = real
import deltaview as dv
print(dv.Renderer(dv.Scene(background="red"), (4, 4), 1).render(dv.Camera()).pixels[0, 0].tolist())
print(*{line.split()[-1] for line in open("/proc/self/maps") if "/libvulkan." in line})
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it stands Linux's loader in for macOS's")
def test_the_loader_in_homebrew_s_folder_is_the_one_that_is_used(tmp_path):
    from deltaview.core.gpu import api  # noqa: F401

    ours = next(
        line.split()[-1]
        for line in Path("/proc/self/maps").read_text().splitlines()
        if "/libvulkan.so" in line
    )
    copy = tmp_path / "lib" / "libvulkan.1.dylib"
    copy.parent.mkdir()
    shutil.copy(ours, copy)
    environment = os.environ | {"HOMEBREW_PREFIX": str(tmp_path)}
    result = subprocess.run([sys.executable, "-c", IMPORT], env=environment, capture_output=True, text=True)
    assert result.stdout.splitlines() == ["[255, 0, 0, 255]", str(copy)], result.stderr
