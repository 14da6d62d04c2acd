"""How findings are worded and written."""

import json

from tests.support.nights import judge, model, scaled
from tfprof_etl.render.changes import rounded
from tfprof_etl.render.compare import render_comparisons

USUAL = model()
SLOW = scaled(USUAL, "layer2", 2)


def test_an_old_change_stays_in_its_sparkline(tmp_path):
    comparison = judge(tmp_path, [USUAL] * 7 + [SLOW] * 20, noise=0)
    assert "▁▁▁▁████…███████" in render_comparisons([comparison], "markdown")


def test_json_drops_the_digits_that_differ_from_run_to_run(tmp_path):
    assert rounded({"a": [0.1 + 0.2, 490_123_456_789.0001, None, 7]}) == {
        "a": [0.3, 490_123_456_789, None, 7]
    }
    comparison = judge(tmp_path, [USUAL] * 7 + [SLOW])
    (written,) = json.loads(render_comparisons([comparison], "json"))["comparisons"]
    assert written["findings"][0]["noise"] == float(f"{comparison.findings[0].noise:.9g}")


def test_a_first_run_has_nothing_to_be_judged_by(tmp_path):
    assert judge(tmp_path, [USUAL]).notes[0].startswith("Too little history to judge anything")
