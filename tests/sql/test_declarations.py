"""Holds each file of sql/ to what it declares, and the runner to what sql/README.md says of it."""

import re
from collections import Counter

import pytest

from tests.support.declarations import LAYERS, code, found_in, header
from tests.support.sql import database, run
from tfprof_etl.analysis.options import Selection
from tfprof_etl.analysis.runs import choose_runs
from tfprof_etl.analysis.scripts import Script, scripts


@pytest.mark.parametrize("name", scripts())
def test_a_file_declares_what_it_uses_and_no_more(name):
    script = scripts()[name]
    declared = {word: sorted(getattr(script, word)) for word in ("includes", "reads", "makes", "changes")}
    assert not any(scripts()[included].makes for included in script.includes), "only macros are included"
    assert declared == found_in(name), f"sql/{name}.sql should say:\n{header(name)}"


@pytest.mark.parametrize("name", scripts())
def test_a_file_uses_only_its_own_folder_and_the_shared_layers(name):
    script, folders = scripts()[name], {name.split("/")[0], *LAYERS}
    used = {*script.reads, *script.changes}
    sources = [*script.includes, *(other for other, its in scripts().items() if used & {*its.makes})]
    assert [source for source in sources if source.split("/")[0] not in folders] == []


def test_a_private_relation_stands_in_one_file():
    texts = [code(name) for name in scripts()]
    private = Counter(name for text in texts for name in set(re.findall(r"\b(?:FROM|JOIN) (_\w+)", text)))
    assert private
    assert [name for name, files in private.items() if files > 1] == []


def test_declarations_may_take_several_lines():
    script = Script.parse("-- Why.\n--\n-- Reads: a, b\n-- Reads: c\n-- Makes: d\nSELECT 1;")
    assert (script.reads, script.makes, script.changes) == (("a", "b", "c"), ("d",), ())


def test_what_a_file_reads_is_made_for_it_and_made_again_once_stale(tmp_path):
    db = database(tmp_path, runs=[run(1), run(2)])
    for name in ("job/night1", "job/night2"):
        choose_runs(db, Selection(runs=[name]))
        db.run("staging/reports", flops="auto", sort_metric=None, prefer_accelerator=False)
        made = db.connection.execute("SELECT name FROM report_runs JOIN runs USING (run_id)")
        assert made.fetchall() == [(name,)]


def test_a_relation_with_several_makers_is_the_callers_choice(tmp_path):
    with pytest.raises(LookupError, match="run_figures has not been made"):
        database(tmp_path).rows("staging/devices_matched", device="cpu")


def test_all_that_is_created_is_private_to_its_connection():
    shared = [name for name in scripts() if re.search(r"\bCREATE (?!(OR REPLACE )?TEMP )", code(name))]
    assert shared == []
