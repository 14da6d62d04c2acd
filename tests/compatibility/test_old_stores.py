"""A store of each released format version gives, in every later release, the answers that it gave then."""

import json
import shutil
from pathlib import Path

import pytest

from tests.compatibility.record import ask, night
from tests.support.profiles import write
from tfprof_etl import Store
from tfprof_etl.store.manifest import FORMAT_VERSION

FOLDERS = [Path(__file__).with_name(f"format{version}") for version in range(1, FORMAT_VERSION + 1)]


def assert_holds(old, new, where):
    """New keys may appear, and the notes of a report may be reworded."""
    if isinstance(old, dict):
        for key in old.keys() - ({"notes"} if "run_id" not in old else set()):
            assert_holds(old[key], new[key], f"{where}.{key}")
    elif isinstance(old, list):
        assert len(new) == len(old), where
        for place, pair in enumerate(zip(old, new, strict=True)):
            assert_holds(*pair, f"{where}[{place}]")
    else:
        assert new == (pytest.approx(old, rel=1e-5) if isinstance(old, float) else old), where


@pytest.fixture(params=FOLDERS, ids=lambda folder: folder.name)
def old(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "old")


def test_it_gives_its_answers(old):
    for answer in map(json.loads, (old / "answers.jsonl").read_text().splitlines()):
        words = answer.pop("words")
        assert_holds(answer, ask(old / "store", words), " ".join(words))


def test_it_is_whole_and_takes_new_runs(old, tmp_path):
    store = Store(old / "store")
    before = len(store.runs())
    store.ingest(write(tmp_path / "net/night9/profile_2", night(9)))
    store.compact(grace=0)
    checked = store.verify()
    assert (checked.runs, checked.damage) == (before + 1, [])
