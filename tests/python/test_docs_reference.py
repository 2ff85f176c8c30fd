"""The manual against the product: it has every public name, and names nothing that is not there."""

import functools
import inspect
import re
import subprocess
import sys

import lanefold as lf
import pytest
from helpers.capi import ROOT
from helpers.manual import PAGES, prose_of

DOCS = ROOT / "docs"
CLASSES = [name for name in lf.__all__ if inspect.isclass(getattr(lf, name))]
MADE_BY_CALLS = {"Batches", "FileJoin", "Join", "Tensor", "Vocabulary"}  # Users call no __init__.

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def spans_of(page):
    return {" ".join(span.split()) for span in re.findall(r"`([^`]+)`", prose_of(page))}


def entry(name, item):
    """As the reference spells it: with no annotations, no self, and double quotes."""
    if not callable(item):
        return name
    parameters = inspect.signature(item).parameters.values()
    plain = [p.replace(annotation=p.empty) for p in parameters if p.name != "self"]
    return name + str(inspect.Signature(plain)).replace("'", '"')


def members_of(cls):
    for name in dir(cls):
        if not name.startswith("_"):
            yield name, getattr(cls, name)


def test_the_python_reference_has_every_name_and_signature():
    wanted = []  # Sets of spellings, one of each of which must be there.
    for name in lf.__all__:
        item = getattr(lf, name)
        if name in CLASSES and issubclass(item, Exception):
            wanted.append({f"lf.{name}"})
            continue
        wanted.append({f"lf.{name}" if name in MADE_BY_CALLS else entry(f"lf.{name}", item)})
        for member, value in members_of(item) if name in CLASSES else []:
            # What several classes share is described once, under any of them.
            owners = [c for c in CLASSES if getattr(getattr(lf, c), member, None) == value]
            owners += [base.__name__ for base in item.__bases__ if hasattr(base, member)]
            wanted.append({entry(f"{owner}.{member}", value) for owner in owners})
    spans = spans_of(DOCS / "python.md")
    assert [sorted(spellings) for spellings in wanted if not spellings & spans] == []


def test_the_python_reference_has_dask():
    pytest.importorskip("dask.dataframe")
    import lanefold.dask

    for name, item in members_of(lanefold.dask):
        if getattr(item, "__module__", None) == "lanefold.dask":
            assert entry(f"lanefold.dask.{name}", item) in spans_of(DOCS / "python.md")


@each_page
def test_python_names_exist(page):
    for span in spans_of(page):
        if name := re.match(rf"(?:lf\.|(?=(?:{'|'.join(CLASSES)})\.\w))([\w.]+)", span):
            assert name[1] == "FileJoin.file" or functools.reduce(getattr, name[1].split("."), lf)


@functools.cache
def words_of_the_source():
    paths = [p for top in ("include", "src", "tests") for p in (ROOT / top).rglob("*.[chp]*")]
    texts = (p.read_text() for p in paths if p.suffix in (".c", ".h", ".cuh", ".py"))
    return {word for text in texts for word in re.findall(r"\b(?:lf|LF|LANEFOLD)_\w+", text)}


@each_page
def test_c_names_and_paths_exist(page):
    for span in spans_of(page):
        if re.fullmatch(r"(lf|LF|LANEFOLD)_\w*[^_\W]", span):
            assert span in words_of_the_source()
        if re.fullmatch(r"(src|include|tests|bench|examples|docs|python|\.ci)/[\w./*]+", span):
            assert any(ROOT.glob(span.rstrip("/"))), span


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose_of(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors_of(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in DOCS.glob("*.md") if f"(docs/{page.name})" not in readme] == []


def test_the_readme_rounds_the_measured_figures():
    measured = (DOCS / "performance.md").read_text()
    rows = "pyarrow's Snappy Parquet to the GPU", "All"
    times = [re.search(rf"\| {row} \| ([\d.]+) \|", measured)[1] for row in rows]
    quoted = re.findall(r"(\d+)\sms\b", (ROOT / "README.md").read_text())
    assert quoted == [f"{float(time):.0f}" for time in times]


def test_every_command_has_its_flags():
    def usage(*command):
        arguments = [sys.executable, "-m", "lanefold", *command, "--help"]
        return subprocess.check_output(arguments, text=True)

    page = (DOCS / "command.md").read_text()
    for command in re.findall(r"^  (\w+) ", usage(), re.MULTILINE):
        assert f"`lanefold {command}" in page
        flags = re.findall(r"^  (--[\w-]+)", usage(command), re.MULTILINE)
        assert [flag for flag in flags if flag not in page] == []


def test_every_function_of_expressions_is_described():
    with pytest.raises(lf.Error, match="coalesce") as unknown:
        lf.load(ROOT / "examples/data/flights.vortex", ["month"]).eval("no_such_function(month)")
    functions = re.search(r"abs(, \w+)+", str(unknown.value))[0].split(", ")
    page = (DOCS / "expressions.md").read_text()
    assert [name for name in functions if not re.search(rf"`(s )?{name}\b", page)] == []
