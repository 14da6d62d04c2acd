"""The store keeps the findings: a morning judges only its new runs, and pruning ends no regression."""

import shutil
from datetime import timedelta
from pathlib import Path

import pytest

from tests.analysis.compare.histories import HISTORIES, SLOW_LAYER, USUAL, WEEK
from tests.support.nights import tables
from tests.support.pages import LAST_MORNING, clock_at, write_nights
from tests.support.sql import database
from tfprof_etl import Selection, StoreError
from tfprof_etl.analysis.compare import histories
from tfprof_etl.analysis.compare.judge import make_comparisons
from tfprof_etl.analysis.compare.kept import kept_progress
from tfprof_etl.analysis.compare.walk import Walk
from tfprof_etl.nightly.news import news_since
from tfprof_etl.render.compare import render_comparisons
from tfprof_etl.store.catalog import Acceptance
from tfprof_etl.store.commit import commit
from tfprof_etl.store.opening import open_backend

SLOW = ["net/dense/MatMul"]


@pytest.fixture(autouse=True)
def _morning(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with clock_at():
        yield


@pytest.fixture
def filled(store, tmp_path, no_workers):
    store.ingest(write_nights(tmp_path / "runs/net", 10, slow=SLOW).parent, jobs=1)
    return store


@pytest.fixture
def advanced(monkeypatch):
    """The names of the runs that have been judged."""
    names, advance = [], Walk.advance
    monkeypatch.setattr(
        Walk, "advance", lambda w, row: (names.append(w.data.figures.runs[row].name), advance(w, row))
    )
    return names


def add_night(store, night, slow):
    name = f"2026-03-{night:02}"
    shutil.move(write_nights(Path("later"), night, slow=slow) / name, f"runs/net/{name}")
    store.ingest("runs", jobs=1)


def test_judging_in_mornings_gives_what_judging_at_once_does(tmp_path):
    names = ["mended", "renamed-since", "comes-and-stays", "moved-and-mended", "steep-creep", "line"]
    names += ["older-one-reverted", "late-host", "worse-batch", "fixed-on-a-branch", "shuffled"]
    made, backend = tables({name: HISTORIES[name][0] for name in names}), open_backend(tmp_path / "store")
    for nights in (7, 8, 9, 17, 28, 56, 57):
        with database(tmp_path, **made | {"runs": [r for r in made["runs"] if r["ordinal"] <= nights]}) as db:
            with kept_progress(backend, {}) as kept:
                resumed = make_comparisons(db, Selection(), kept=kept)
            if nights in (9, 28, 57):
                fresh = make_comparisons(db, Selection())
                assert render_comparisons(resumed, "table") == render_comparisons(fresh, "table")


def test_a_morning_reads_as_many_runs_after_200_nights_as_after_50(tmp_path, monkeypatch):
    made = tables({"short": [USUAL] * 50, "long": WEEK + [SLOW_LAYER] * 193}, steps=2)
    read, reader, kept = [], histories.read_figures, {}
    with database(tmp_path, **made) as db:
        make_comparisons(db, Selection(), kept=kept)
        monkeypatch.setattr(
            histories, "read_figures", lambda db, runs, **more: read.extend(runs) or reader(db, runs, **more)
        )
        assert [c.verdict for c in make_comparisons(db, Selection(), kept=kept)] == ["regression", "ok"]
    assert [len(runs) for runs in read] == [43, 37]


def test_only_a_new_night_is_judged(filled, advanced):
    filled.compare()
    advanced.clear()
    filled.compare()
    add_night(filled, 11, SLOW)
    filled.site("site", run_pages=0)
    assert advanced == ["net/2026-03-11"]


def test_a_kept_verdict_follows_settings_labels_acceptances_and_the_clock(filled, tmp_path):
    def net(**labels):
        return filled.compare(Selection(labels=labels))[0]

    assert (net().verdict, net().overdue) == ("regression", False)
    assert net(commit="c09").verdict == "insufficient"
    with clock_at(LAST_MORNING + timedelta(9)):
        assert net().overdue
    (tmp_path / "tfprof-etl.toml").write_text('[compare]\nignore = ["net/dense"]')
    assert net().verdict == "ok"
    (tmp_path / "tfprof-etl.toml").unlink()
    filled.relabel(Selection(runs="net/2026-03-08"), {"commit": "other"})
    assert net().findings[0].since_commit == "other"
    filled.accept("net/dense", note="meant")
    assert net().verdict == "ok"
    filled.revoke()
    assert net().verdict == "regression"
    filled.prune(Selection(runs=["net/2026-03-0[89]", "net/2026-03-10"]), whole=True)
    assert net().verdict == "ok"


@pytest.mark.parametrize("pruned", ["net/2026-03-0[1-6]", "net/2026-03-0[2-7]", "net/2026-03-0*", "net/*"])
def test_a_regression_outlasts_its_baseline_until_it_is_measured_as_mended(filled, tmp_path, pruned):
    filled.prune(Selection(runs=pruned), whole=True)
    add_night(filled, 11, SLOW)
    (finding,) = filled.compare()[0].findings
    assert (finding.kind, finding.name, finding.last_good) == ("regression", "net/dense", "net/2026-03-07")

    (tmp_path / "other.toml").write_text('[compare]\nmin_change = "500%"')
    filled.compare(config="other.toml")
    filled.compare(Selection(runs="*"))
    filled.relabel(Selection(runs="net/2026-03-11"), {"a": "b"})
    assert filled.site("site")
    told = news_since({}, filled.compare())[1]
    assert list(told["net"]["findings"]) == [finding.id]

    add_night(filled, 12, [])
    assert [news.kind for news in news_since(told, filled.compare())[0]] == ["fixed"]


def test_an_acceptance_outlasts_the_runs_of_its_finding(filled):
    filled.accept(note="meant")
    filled.prune(Selection(runs="net/*"), whole=True)
    add_night(filled, 11, SLOW)
    assert [finding.kind for finding in filled.compare()[0].findings] == ["accepted"]


def test_an_acceptance_of_format_1_gains_its_findings_id_when_the_store_is_written(filled):
    (finding,) = filled.compare()[0].findings
    place = "scope", "net/dense/MatMul", "exec_micros"
    old = Acceptance("net", *place, finding.since_time, finding.since, "meant", LAST_MORNING)
    commit(open_backend(filled.location), lambda state: state.accepted.append(old))
    assert filled.query("SELECT finding FROM accepted").rows == [{"finding": finding.id}]
    assert filled.compare()[0].findings[0].kind == "accepted"


def test_findings_are_a_table(filled):
    sql = "SELECT id, kind, state, name, since, round(effect, 1) AS effect FROM findings"
    assert filled.query(sql).rows == []
    row = {"id": filled.compare()[0].findings[0].id, "kind": "regression", "name": "net/dense", "effect": 0.2}
    assert filled.query(sql).rows == [row | {"state": "open", "since": "net/2026-03-08"}]
    add_night(filled, 11, [])
    filled.compare()
    assert [row["state"] for row in filled.query(sql).rows] == ["mended"]


def test_a_store_that_cannot_be_written_gets_its_verdict(filled, monkeypatch):
    def refuse(*_):
        raise StoreError("it is read-only")

    monkeypatch.setattr(type(open_backend(filled.location)), "create", refuse)
    assert filled.compare()[0].verdict == "regression"
    assert not Path(filled.location, "findings").exists()


def test_damaged_findings_are_reported_with_the_remedy(filled):
    filled.compare()
    (path,) = Path(filled.location, "findings").iterdir()
    path.chmod(0o644)
    path.write_text(path.read_text().replace("slower calls", "faster calls"))
    with pytest.raises(StoreError, match="remove its folder"):
        filled.compare()
    shutil.rmtree(path.parent)
    assert filled.compare()[0].verdict == "regression"


def test_a_regression_outlasts_all_runs_of_its_setup(filled, tmp_path):
    (finding,) = filled.compare()[0].findings
    filled.relabel(Selection(series="net"), {"hardware": "old"})
    filled.ingest(write_nights(tmp_path / "runs/net", 11, slow=SLOW).parent, labels={"hardware": "new"})
    filled.prune(Selection(labels={"hardware": "old"}), whole=True)
    (comparison,) = filled.compare()
    assert (comparison.verdict, [each.id for each in comparison.findings]) == ("regression", [finding.id])
    filled.accept(finding.id, note="intended")
    assert filled.compare()[0].verdict == "insufficient"


def test_runs_that_a_label_moves_to_another_history_are_not_taken_for_pruned(filled, tmp_path):
    (finding,) = filled.compare()[0].findings
    filled.relabel(Selection(series="net"), {"hardware": "old"})
    filled.ingest(write_nights(tmp_path / "runs/net", 11, slow=SLOW).parent)
    assert [each.id for each in filled.compare()[0].findings] == [finding.id]
