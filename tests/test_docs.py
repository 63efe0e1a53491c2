"""Every ```python block of the manual runs, and every link in it leads somewhere."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)


@pytest.mark.system
@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))], ids=lambda p: p.name
)
def test_snippets_run(page, tmp_path, monkeypatch):
    monkeypatch.setenv("DELTAVIEW_CANVAS", "offscreen")
    (tmp_path / "page.py").write_text("\n".join(BLOCK.findall(page.read_text("utf-8"))))
    result = subprocess.run(
        [sys.executable, "page.py"], cwd=tmp_path, capture_output=True, text=True, timeout=300
    )
    assert result.returncode == 0, result.stderr
    assert "Validation" not in result.stderr
    assert "Warning" not in result.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`.*?`", "", page.read_text("utf-8"), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_gallery_has_every_example_and_its_pictures_exist():
    gallery = (ROOT / "docs" / "gallery.md").read_text("utf-8")
    assert set(re.findall(r"examples/(\w+\.py)\)", gallery)) == {p.name for p in ROOT.glob("examples/*.py")}
    assert all((ROOT / "docs" / picture).exists() for picture in re.findall(r'src="(.*?)"', gallery))
