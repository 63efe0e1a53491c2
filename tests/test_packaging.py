import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
FOLDERS = ("core", "geometry", "shaders", "tools")


@pytest.mark.system
def test_an_install_from_git_holds_every_source_file_and_draws(tmp_path):
    site = tmp_path / "site"
    install = [
        sys.executable,
        "-m",
        "pip",
        "install",
        "--quiet",
        "--no-deps",
        "--no-compile",
        "--target",
        site,
    ]
    subprocess.run([*install, f"git+{ROOT.as_uri()}"], cwd=tmp_path, check=True)
    tracked = subprocess.check_output(
        ["git", "ls-tree", "-r", "--name-only", "HEAD", *FOLDERS], cwd=ROOT, text=True
    )
    assert [name for name in tracked.split() if not (site / "deltaview" / name).exists()] == []
    assert {path.name.split("-")[0] for path in site.iterdir()} == {"bin", "deltaview"}
    environment = os.environ | {"PYTHONPATH": str(site)}
    doctor = subprocess.check_output(
        [site / "bin" / "deltaview", "doctor"], cwd=tmp_path, env=environment, text=True
    )
    assert "drew a frame on" in doctor


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run(
        [sys.executable, "-m", "uv", "build", "--quiet", "--wheel", "-o", folder, ROOT], check=True
    )
    return next(folder.glob("*.whl"))


@pytest.mark.system
@pytest.mark.parametrize("platform", ["win_amd64", "macosx_15_0_arm64"])
def test_pip_finds_a_wheel_of_all_that_is_required(wheel, platform, tmp_path):
    target = ["--platform", platform, "--python-version", "3.12", "--target", tmp_path]
    install = [sys.executable, "-m", "pip", "install", "--quiet", "--dry-run", "--only-binary=:all:"]
    subprocess.run([*install, *target, wheel], cwd=tmp_path, check=True)


@pytest.mark.system
@pytest.mark.parametrize("python", ["3.11", "3.13"])
@pytest.mark.parametrize(
    "platform", ["x86_64-manylinux_2_34", "x86_64-pc-windows-msvc", "aarch64-apple-darwin"]
)
def test_every_extra_has_wheels_too(platform, python):
    """By uv, since pip reads environment markers as this machine, whatever its target."""
    resolve = [sys.executable, "-m", "uv", "pip", "compile", "--quiet", "--all-extras", "--only-binary=:all:"]
    target = ["--python-platform", platform, "--python-version", python]
    environment = os.environ | {"MACOSX_DEPLOYMENT_TARGET": "15.0"}
    pins = subprocess.check_output([*resolve, *target, ROOT / "pyproject.toml"], env=environment, text=True)
    assert "slangpy==" in pins


def test_slang_sources_keep_to_120_columns():
    paths = [path for folder in FOLDERS for path in (ROOT / folder).rglob("*.slang")]
    lines = [(path.name, line) for path in paths for line in path.read_text("utf-8").splitlines()]
    assert len(paths) > 100 and [(name, line) for name, line in lines if len(line) > 120] == []
