"""The manual as a site: `make docs`. The source folder is the repository, so its links hold here too."""

import re
from importlib.metadata import version as installed
from pathlib import Path

project = "GridMDP"
release = installed("gridmdp")
root_doc = "docs/index"
include_patterns = ["docs/**.md", "examples/README.md", "CHANGELOG.md"]
exclude_patterns = [".*", "build"]

extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "sphinx.ext.viewcode"]
myst_heading_anchors = 3
highlight_language = "text"
default_role = "literal"
toc_object_entries_show_parents = "hide"

autodoc_default_options = {"members": True, "exclude-members": "named_after"}
autodoc_inherit_docstrings = False
autodoc_member_order = "bysource"
autodoc_mock_imports = ["stable_baselines3"]
autodoc_typehints = "none"
napoleon_custom_sections = [("Attributes", "params_style")]
napoleon_use_param = False

html_theme = "furo"
html_title = "GridMDP"
html_show_copyright = False
html_copy_source = False
html_static_path = ["site.css"]
html_css_files = ["site.css"]

FIELD = re.compile(r"^    (\w+(?:, \w+)*): ", re.M)
GROUP = re.compile(r"^(\S.* .*:)\n((?:    \w+(?:, \w+)*: .*\n(?:        .*\n)*)+)", re.M)
EQUATION = re.compile(r"(?<=\n\n)(?=    \S)")
SYMBOL = re.compile(r"(`[^`]*`|^    .*)|([|*])", re.M)


def add_sidebar(app, name, source):
    """Each list of links in the index is a part of the sidebar."""
    if name == root_doc:
        for caption, part in re.findall(r"^## (.*)\n([^#]*)", source[0], re.M):
            pages = "\n".join(f"{title} <{page}>" for title, page in re.findall(r"\[(.*?)\]\((.*?)\)", part))
            source[0] += f"\n```{{toctree}}\n:hidden:\n:caption: {caption}\n\n{pages}\n```\n"


def as_list(group):
    fields = FIELD.sub(r"- **\1** -- ", group[2]).replace("\n        ", " ")
    return f"{group[1]}\n\n{fields}"


def mark_up(app, what, name, thing, options, lines):
    """Docstrings are plain text, with indented equations and with fields under headings of their own."""
    text = SYMBOL.sub(lambda found: found[1] or "\\" + found[2], "\n".join(lines) + "\n")
    lines[:] = EQUATION.sub("::\n\n", GROUP.sub(as_list, text)).split("\n")


def add_front_door(app, error):
    redirect = f'<meta http-equiv="refresh" content="0; url={root_doc}.html">'
    Path(app.outdir, "index.html").write_text(redirect, encoding="utf-8")


def setup(app):
    app.connect("source-read", add_sidebar)
    app.connect("autodoc-process-docstring", mark_up, priority=400)  # before napoleon
    app.connect("build-finished", add_front_door)
