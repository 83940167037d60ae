"""The manual and the examples run as written, print what they show, and cover all that is public."""

import doctest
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
    *sorted(ROOT.glob("docs/**/*.md")),
]
EXAMPLES = [
    pytest.param(path, id=path.stem, marks=[pytest.mark.extras] * ("ppo" in path.stem))
    for path in sorted(ROOT.glob("examples/*.py"))
]
pytestmark = pytest.mark.filterwarnings("ignore:FigureCanvasAgg is non-interactive")


def name_of(page):
    return page.relative_to(ROOT).with_suffix("").as_posix().removeprefix("docs/")


def blocks(page, fence):
    """Each program, with the text block that follows it at once, or else with no output."""
    program, output = rf"^```(?:{fence})\n(.*?)^```\n", r"(?:\n```text\n(.*?)^```)?"
    return re.findall(program + output, page.read_text(encoding="utf-8"), re.M | re.S)


def pages_with(fence, **keywords):
    return [pytest.param(page, id=name_of(page), **keywords) for page in PAGES if blocks(page, fence)]


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    plt.close("all")


def check_blocks(page, fence, capsys):
    """Run a page as one script. In the output that it shows, `...` stands for digits that may vary."""
    programs, outputs = zip(*blocks(page, fence), strict=True)
    script = Path("page.py")
    script.write_text('print(end="\\f")\n'.join(programs), encoding="utf-8")
    runpy.run_path(str(script), run_name="__main__")
    for program, shown, printed in zip(programs, outputs, capsys.readouterr().out.split("\f"), strict=True):
        matches = doctest.OutputChecker().check_output(shown.rstrip(), printed.rstrip(), doctest.ELLIPSIS)
        assert matches, f"{program}\nprints\n{printed}\nbut the page shows\n{shown}"


@pytest.mark.parametrize("page", pages_with("python"))
def test_python_blocks(page, capsys):
    check_blocks(page, "python", capsys)


@pytest.mark.parametrize("page", pages_with("python extras", marks=pytest.mark.extras))
def test_python_blocks_that_need_extras(page, capsys):
    check_blocks(page, "python|python extras", capsys)


@pytest.mark.parametrize("path", EXAMPLES)
def test_example(path, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [str(path), "--quick"])
    runpy.run_path(str(path), run_name="__main__")
    assert capsys.readouterr().out or list(Path().glob("*.png"))


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    for target, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if heading:
            titles = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.M)
            assert heading in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]


@pytest.mark.parametrize("package", [gridmdp_envs, planners], ids=lambda package: package.__name__)
def test_the_reference_has_every_public_name_once(package):
    reference = "\n".join(page.read_text(encoding="utf-8") for page in ROOT.glob("docs/reference/*.md"))
    listed = re.findall(rf"^\.\. (?:auto|py:)\w+:: {package.__name__}\.(\w+)(?:\(.*\))?$", reference, re.M)
    assert sorted(listed) == sorted(package.__all__)
    assert [name for name in package.__all__ if not getattr(package, name).__doc__] == []


def test_the_index_lists_every_page():
    index = ROOT / "docs/index.md"
    links = re.findall(r"\]\((.*?\.md)\)", index.read_text(encoding="utf-8"))
    assert {(index.parent / link).resolve() for link in links} == set(PAGES) - {index, ROOT / "README.md"}
