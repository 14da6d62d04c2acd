import json
import os
import select
import signal
import subprocess
import sys
import time

import pytest
from prompt_toolkit.completion import CompleteEvent
from prompt_toolkit.document import Document

from tests.support.model import model, table
from tests.support.profiles import write
from tfprof_etl.cli.prompt import Words
from tfprof_etl.cli.session import HELP, Session


@pytest.fixture(autouse=True)
def two_nights(store, tmp_path, no_workers):
    for night in (1, 2):
        write(tmp_path / f"runs/job/night{night}/profile_1", model(scale=night))
    store.ingest(tmp_path / "runs", jobs=1)


@pytest.fixture
def shell(cli):
    def run(*lines, flags=()):
        result = cli("shell", *flags, input="\n".join(lines))
        assert result.exit_code == 0
        return result

    return run


def roots(result):
    return [line for line in result.stdout.splitlines() if line.startswith("_TFProfRoot")]


def test_a_view_is_what_the_command_prints(shell, cli):
    words = ["graph", "-select", "bytes,device", "-hide_name_regexes", r"\w+/w,x"]
    assert shell(" ".join(words)).stdout == cli(*words).stdout


def test_set_lasts_and_a_lines_flags_do_not(shell):
    result = shell(
        "scope", "set -select bytes", "scope -select float_ops", "scope -preset trainable-parameters",
        "scope", "unset select", "scope",
        flags=["-select", "cpu_micros"],
    )  # fmt: skip
    figures = ["703us", "19.40k flops", "1.20k params", "2.96KB", "3.50ms, --/2.80ms, --/703us"]
    assert roots(result) == [f"_TFProfRoot (--/{figure})" for figure in figures]


def test_set_lists_what_is_kept(shell):
    result = shell(
        "set -min_micros 2ms -account_displayed_op_only", "set -show_name_regexes a,b", "set", "unset", "set"
    )
    assert [line.split() for line in result.stdout.splitlines()] == [
        ["-min_micros", "2000"],
        ["-account_displayed_op_only", "true"],
        ["-show_name_regexes", "a,b"],
        ["No", "flags", "are", "set."],
    ]


def test_use_chooses_runs(shell):
    result = shell(
        "use *1", "scope", "use -all", "scope", "use", "scope", "runs", flags=["-select=accelerator_micros"]
    )
    assert roots(result) == [f"_TFProfRoot (--/{time})" for time in ("1.40ms", "2.10ms", "2.80ms")]
    assert result.stderr.splitlines()[0] == "Using job/night1."
    listed = [line.split()[0] for line in result.stdout.splitlines() if line.startswith("job/")]
    assert listed == ["job/night1", "job/night2"]


def test_sql(shell):
    result = shell("set -format json", "SELECT count(*) AS n FROM runs;", "sql VALUES ('it''s')")
    assert list(map(json.loads, result.stdout.splitlines())) == [
        {"rows": [{"n": 2}]},
        {"rows": [{"col0": "it's"}]},
    ]


def test_advise(shell, cli):
    result = shell("set -format csv", "advise -step 1")
    assert result.stdout == cli("advise").stdout
    assert "advise ignores -step" in result.stderr


def test_help_names_every_command_and_the_flags(shell):
    assert {line.split()[0] for line in shell("help").stdout.splitlines() if line} >= set(HELP)
    assert "--min-micros" in shell("op -h").stdout


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("scop", "did you mean scope"),
        ("op -step 9", "its steps are 0, 1"),
        ("op -max_depth", "requires an argument"),
        ("op -nonsense 1", "-nonsense"),
        ("op micros", "only flags"),
        ("op -select 'micros", "not closed"),
        ("set -hide_name_regexes (", "RE2"),
        ("set -order_by size", "choose from"),
        ("unset depth", "max_depth"),
        ("use job/night3", "did you mean"),
        ("sql SELECT nothing", "nothing"),
        ("sql", "takes a statement"),
        ("help me", "no command"),
    ],
)
def test_an_error_neither_ends_it_nor_changes_it(shell, line, message):
    result = shell(line, "set")
    assert message in result.stderr
    assert result.stdout == "No flags are set.\n"


def test_ctrl_c_stops_only_the_command(shell, monkeypatch):
    def interrupted(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr("tfprof_etl.cli.session.show", interrupted)
    result = shell("op", "set")
    assert (result.stderr, result.stdout) == ("note: interrupted\n", "No flags are set.\n")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_scripts_as_people_save_them(cli, encoding):
    result = cli(
        "shell", input="# sizes\r\n\r\nscope -max_depth 1 -select bytes\r\nquit\r\nop\r\n".encode(encoding)
    )
    assert (result.stderr, table(result.stdout)[1:]) == ("", ["_TFProfRoot (--/2.96KB)"])


def test_without_a_store_it_does_not_start(cli, tmp_path):
    result = cli("shell", "--store", tmp_path / "nowhere", input="op\n")
    assert result.exit_code == 1
    assert "there is no store" in result.stderr


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("s", ["scope", "set", "sql"]),
        ("op -min_p", ["-min_params", "-min_peak_bytes"]),
        ("op --max", ["--max-depth"]),
        ("op -select micros,pa", ["params"]),
        ("set --order-by=fl", ["float_ops"]),
        ("op -format j", ["json"]),
        ("use j", ["job/night1", "job/night2"]),
        ("op -series ", ["job"]),
        ("unset max", ["max_depth"]),
        ("select max(graph_en", ["graph_enter"]),
    ],
)
def test_completion(store, typed, offered):
    completions = Words(Session(store, {})).get_completions(Document(typed), CompleteEvent())
    assert [completion.text for completion in completions] == offered


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_in_a_terminal(store, tmp_path):
    ours, theirs = os.openpty()
    environment = os.environ | {
        "XDG_STATE_HOME": str(tmp_path),
        "TERM": "xterm",
        "PROMPT_TOOLKIT_NO_CPR": "1",
    }
    command = [sys.executable, "-m", "tfprof_etl", "shell", "--store", store.location, "-select", "bytes"]

    def press(keys, *awaited):
        os.write(ours, keys)
        seen = b""
        for text in awaited:
            while text not in seen:
                assert select.select([ours], [], [], 60)[0], seen
                seen += os.read(ours, 4096)
            seen = seen.partition(text)[2]

    prompt = b"\x1b[?2004h", b"tfprof>"  # a new prompt turns bracketed paste on
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, env=environment) as process:
        try:
            press(b"", b"Using job/night2", *prompt)
            press(b"dropped\x03", *prompt)
            press(b"sco\t", b"pe")
            press(b"\r", b"_TFProfRoot (--/2.96KB)", *prompt)
            press(b"\x1b[A", b"scope")
            press(b"\r", b"_TFProfRoot (--/2.96KB)", *prompt)
            press(b"FROM range(100000000000) SELECT sum(hash(range))\r", b"\x1b[?2004l")
            time.sleep(0.5)
            process.send_signal(signal.SIGINT)
            press(b"", b"interrupted", *prompt)
            press(b"\x04")
            assert process.wait(60) == 0
        finally:
            process.kill()
            os.close(ours)
            os.close(theirs)
    assert "+scope" in (tmp_path / "tfprof-etl/history").read_text()
