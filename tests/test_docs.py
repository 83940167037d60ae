"""The manual and the examples run as written, and name everything that is public."""

import re
import runpy
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import gridmdp_envs
import planners

ROOT = Path(__file__).parents[1]
PAGES = [
    ROOT / "README.md",
    ROOT / "CHANGELOG.md",
    ROOT / "examples/README.md",
    *sorted(ROOT.glob("docs/*.md")),
]
EXAMPLES = [
    pytest.param(path, id=path.stem, marks=[pytest.mark.extras] * ("ppo" in path.stem))
    for path in sorted(ROOT.glob("examples/*.py"))
]
pytestmark = pytest.mark.filterwarnings("ignore:FigureCanvasAgg is non-interactive")


def blocks(page, fence):
    return re.findall(rf"^```(?:{fence})\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


def pages_with(fence, **keywords):
    return [pytest.param(page, id=page.stem, **keywords) for page in PAGES if blocks(page, fence)]


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    plt.close("all")


def run_blocks(page, fence):
    script = Path("page.py")
    script.write_text("\n".join(blocks(page, fence)), encoding="utf-8")
    runpy.run_path(str(script), run_name="__main__")


@pytest.mark.parametrize("page", pages_with("python"))
def test_python_blocks(page):
    run_blocks(page, "python")


@pytest.mark.parametrize("page", pages_with("python extras", marks=pytest.mark.extras))
def test_python_blocks_that_need_extras(page):
    run_blocks(page, "python|python extras")


@pytest.mark.parametrize("path", EXAMPLES)
def test_example(path, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [str(path), "--quick"])
    runpy.run_path(str(path), run_name="__main__")
    assert capsys.readouterr().out or list(Path().glob("*.png"))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for target, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if heading:
            titles = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.M)
            assert heading in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]


@pytest.mark.parametrize("package", [gridmdp_envs, planners], ids=lambda package: package.__name__)
def test_every_public_name_is_documented(package):
    manual = "\n".join(page.read_text(encoding="utf-8") for page in PAGES)
    assert [name for name in package.__all__ if not re.search(rf"[`.]{name}\b", manual)] == []
    assert [name for name in package.__all__ if not getattr(package, name).__doc__] == []
