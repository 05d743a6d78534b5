"""Every link between pages, and every page that the code names, leads somewhere."""

import re

import pytest

from conftest import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
FENCED = re.compile(r"^ *```.*?^ *```", re.MULTILINE | re.DOTALL)
LINK = re.compile(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)")
CODE = "base batch bench cli devices examples graph include jobs kernels python sched scripts"


def prose(page):
    return FENCED.sub("", page.read_text())


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(page, path, anchor):
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_the_links_of_a_page(page):
    links = LINK.findall(re.sub("`[^`]*`", "", prose(page)))
    assert [link for link in links if not leads_somewhere(page, *link)] == []


def test_the_pages_that_the_code_names():
    files = (file for folder in CODE.split() for file in (ROOT / folder).rglob("*.*"))
    sources = (file for file in files if file.suffix in (".c", ".h", ".hpp", ".py"))
    named = {name for file in sources for name in re.findall(r"docs/[\w/]+\.md", file.read_text())}
    assert named and [name for name in named if not (ROOT / name).exists()] == []
