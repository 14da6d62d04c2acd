"""Names and labels from profiles stay text, in every format of every command."""

import copy
import csv
import io
import json
import re
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner
from markdown_it import MarkdownIt
from prometheus_client.parser import text_string_to_metric_families

from tests.support import snapshots
from tests.support.pages import NODES, Page, write_nights
from tfprof_etl import Store
from tfprof_etl.cli import COMMANDS, main

# A formula, HTML, an attribute's end, a CDATA end, Markdown, rich markup, a template, terminal escapes,
# a reversal of direction and a line break. The word EVIL shows that the text reached an output at all.
EVIL = (
    "=EVIL(1)<img src=x onerror=alert(1)>\"' onfocus='alert(1)<!--]]>&lt;|`*em*[a](javascript:x)"
    "[blink]{{7*7}}\x1b[35m\x1b]0;title\x07\x9b2J\u202e\n# x"
)
NODE = f"{EVIL}</script><script>alert(1)</script>[/oops]"
ACCEPTED = "train/ApplyAdam"
CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e]")
OWN_STYLE = re.compile(r"\x1b\[(?!35m)[0-9;]*m")

FIRST, LAST = "*2026-03-01", "*2026-03-10"
VIEWS = [("--view", view) for view in ("op", "scope", "graph", "code")]
# The ways in which each command is called. Each is tried in every format that the command has.
CALLS = {
    "runs": [()],
    "report": [*VIEWS, ("--view", "scope", "--select", "micros,device,op_types,input_shapes")],
    "op": [()],
    "scope": [()],
    "graph": [()],
    "code": [()],
    "steps": [(), ("--each-step",)],
    "critical-path": [()],
    "what-if": [("--scale", "compute=0.5")],
    "advise": [()],
    "savings": [()],
    "compare": [()],
    "check": [(FIRST, LAST)],
    "history": [(), (NODE,)],
    "diff": [(FIRST, LAST, *view) for view in VIEWS[:2]],
    "accept": [("--list",)],
    "query": [("SELECT series, labels, nodes.name, op FROM runs JOIN nodes USING (graph_id)",)],
}
# These have no formats, and a test of their own below.
OTHERS = {
    "memory",
    "ingest",
    "relabel",
    "site",
    "nightly",
    "shell",
    "export",
    "derive",
    "compact",
    "prune",
    "verify",
}
SHARED = (
    "report", "steps", "critical_path", "what_if", "advise", "savings", "costs", "compare", "check",
    "history", "diff",
)  # fmt: skip
ANSWERS = {}


def formats(command):
    (flag,) = (flag for flag in main.get_command(None, command).params if flag.name == "format")
    return list(flag.type.choices)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hostile")
    nodes = {**NODES, NODE: (EVIL, 3000)}
    labels = {"series": EVIL, "commit": EVIL, "hardware": EVIL, EVIL.replace("=", "+"): EVIL}
    write_nights(folder / "runs" / EVIL, nodes=nodes, slow=[NODE, ACCEPTED], labels=labels)
    write_nights(folder / "runs" / EVIL, 7, nodes, slow=[ACCEPTED], since=7, labels=labels)  # a night earlier
    for night, file in enumerate(sorted(folder.rglob("profile-labels.json"))):
        file.write_text(json.dumps(labels | {"commit": f"{EVIL}{night}"}))  # one commit has no regression
    return folder


@pytest.fixture(scope="module")
def run(folder):
    def run(*words, input=None):
        environment = {"TFPROF_ETL_STORE": str(folder / "store"), "NO_COLOR": None}
        result = CliRunner().invoke(main, list(map(str, words)), input, environment, False, color=True)
        check_terminal(result.stderr)
        return result

    assert run("ingest", folder / "runs").exit_code == 0
    (comparison,) = json.loads(run("compare", "--format", "json").stdout)["comparisons"]
    earlier = min(comparison["findings"], key=lambda finding: finding["since"])
    assert run("accept", earlier["id"], "--note", EVIL).exit_code == 0
    return run


@pytest.fixture
def shared_answers(monkeypatch):
    """Formats that ask `Store` the same share its answer."""

    def shared(method):
        def answer(store, *arguments, **keywords):
            key = repr((method.__name__, store, arguments, keywords))
            if key not in ANSWERS:
                ANSWERS[key] = method(store, *arguments, **keywords)
            return copy.deepcopy(ANSWERS[key])

        return answer

    for name in SHARED:
        monkeypatch.setattr(Store, name, shared(getattr(Store, name)))


def check_terminal(text):
    assert not CONTROL.search(OWN_STYLE.sub("", text))
    assert not re.search("^# x", text, re.MULTILINE)


def check_table(text):
    check_terminal(text)
    assert "[blink]" in text or "…" in text


def check_json(text):
    check_terminal(text)
    assert json.dumps(EVIL)[1:-1] in json.dumps(json.loads(text))


def check_csv(text):
    assert not CONTROL.search(text)
    cells = [cell for row in csv.reader(io.StringIO(text)) for cell in row]
    assert not [cell for cell in cells if re.match(r"\s*[=+@]", cell)]


def check_markdown(text):
    check_terminal(text)
    html = MarkdownIt("commonmark").enable("table").render(text)
    page = Page(html)
    assert not {tag for tag, _ in page.elements} & {"a", "img", "script", "h1"}
    assert "<em>em" not in html
    assert "<!--" not in html
    assert "<img src=x onerror=alert(1)>" in page.text


def check_junit(text):
    check_terminal(text)
    elements = list(ElementTree.fromstring(text).iter())
    assert not {element.tag for element in elements} & {"img", "script"}
    assert not any("onfocus" in element.attrib for element in elements)


def check_html(text):
    page = Page(text)
    assert not CONTROL.search(page.text + json.dumps(page.charts, ensure_ascii=False))
    assert "<img src=x onerror=alert(1)>" in page.text
    assert "img" not in {tag for tag, _ in page.elements}
    assert not [name for _, attributes in page.elements for name in attributes if name.startswith("on")]
    assert not any("alert(1)" in script for script in page.scripts)
    assert "<!--]]" not in text
    for target in page.values("id") + page.values("src") + page.values("href"):
        assert re.fullmatch(r"[a-z0-9./#-]+|data:image/svg.*", target)


CHECKS = {
    "table": check_table,
    "tfprof": check_table,
    "json": check_json,
    "csv": check_csv,
    "markdown": check_markdown,
    "junit": check_junit,
    "html": check_html,
}


def test_every_command_is_tried():
    assert set(COMMANDS) == set(CALLS) | OTHERS


@pytest.mark.parametrize(
    ("command", "call", "format"),
    [
        pytest.param(command, call, format, id=f"{command}-{number}-{format}")
        for command, calls in CALLS.items()
        for number, call in enumerate(calls)
        for format in formats(command)
        if command not in ("op", "scope", "graph", "code") or format == "tfprof"  # the rest is `report`'s
        if format != "html" or not number  # a page holds all views
    ],
)
def test_results(run, shared_answers, command, call, format):
    result = run(command, *call, "--format", format)
    assert result.exit_code in (0, 3), result.stderr
    assert "EVIL" in result.stdout
    CHECKS[format](result.stdout)


@pytest.mark.parametrize("format", formats("savings"))
def test_costs(run, shared_answers, format):
    result = run("report", "--across-series", "--format", format)
    assert "EVIL" in result.stdout
    CHECKS[format](result.stdout)


@pytest.mark.parametrize("format", [*formats("memory"), "html"])
def test_memory(cli, tmp_path, format):
    job = snapshots.Snapshot()
    job.alloc(100, [snapshots.frame(EVIL, 1, EVIL)])
    job.write(tmp_path / "job" / EVIL)
    result = cli("report" if format == "html" else "memory", tmp_path / "job", "--format", format)
    assert "EVIL" in result.stdout
    CHECKS[format](result.stdout)


def test_site(run, folder):
    assert run("site", folder / "site", "--run-pages", 1).exit_code == 0
    pages = list((folder / "site").rglob("*.html"))
    assert {page.parent.name for page in pages} == {"site", "series", "runs", "diffs"}
    for page in pages:
        assert re.fullmatch(r"[a-z0-9-]+\.html", page.name)
        check_html(page.read_text(encoding="utf-8"))


def test_nightly(run, folder):
    result = run("nightly", folder / "runs", folder / "morning", "--run-pages", 0)
    assert result.exit_code == 3
    check_markdown(result.stdout)
    for name, check in (("md", check_markdown), ("xml", check_junit), ("json", check_json)):
        check((folder / f"morning/compare.{name}").read_text(encoding="utf-8"))
    families = text_string_to_metric_families((folder / "morning/metrics.prom").read_text(encoding="utf-8"))
    (series,) = {s.labels["series"] for family in families for s in family.samples if "series" in s.labels}
    assert series.startswith("=EVIL(1)")


def test_messages(run, folder):
    broken = folder / "broken" / EVIL
    broken.mkdir(parents=True)
    (broken / "profile_1").write_bytes(b"\x0a\xff\xff")
    for words in (
        ("ingest", folder / "runs", "--dry-run"),
        ("ingest", folder / "broken"),
        ("report", "--run", "nothing like it"),
        ("report", "--step", 99),
        ("query", "SELECT series::INTEGER FROM runs"),
        ("prune", "--whole", "--run", FIRST, "--dry-run"),
    ):
        result = run(*words)
        assert "EVIL" in result.output, result.output
        check_terminal(result.stdout)


def test_commands_that_name_nothing(run, folder):
    for words in (
        ("relabel", FIRST, "--label", f"note={EVIL}"),
        ("compact",),
        ("verify",),
        ("export", "--format", "timeline", "-o", folder / "trace"),
    ):
        result = run(*words)
        assert result.exit_code == 0, result.output
        check_terminal(result.stdout)


def test_shell(run):
    result = run("shell", input="scope\nadvise\nruns\nSELECT series FROM runs;\n")
    assert "EVIL" in result.stdout
    check_terminal(result.stdout)
