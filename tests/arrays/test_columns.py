import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tfprof_etl.arrays import ABSENT, distinct, pick
from tfprof_etl.arrays.trees import among

# Near and far apart, so that some columns are digits of one key and others must be numbered first.
VALUES = st.sampled_from([ABSENT, -1, 0, 1, 2**30, 2**31, 2**63 - 2, 2**63 - 1])


@settings(derandomize=True, database=None, deadline=None, max_examples=200)
@given(st.lists(st.tuples(VALUES, st.booleans(), *[st.sampled_from([0, 2**30])] * 3, VALUES), max_size=40))
def test_distinct_numbers_rows_as_a_dictionary_does(rows):
    kinds = (np.int64, bool, np.int32, np.int32, np.int64, np.int64)
    codes, first = distinct(*(np.array([row[at] for row in rows], kind) for at, kind in enumerate(kinds)))
    numbers = {}
    assert codes.tolist() == [numbers.setdefault(row, len(numbers)) for row in rows]
    assert first.tolist() == list(map(rows.index, numbers))


@pytest.mark.parametrize("missing", [-1, 2**31, ABSENT])
@pytest.mark.parametrize("count", [2, 20])
def test_a_missing_value_need_not_fit_the_others_type(missing, count):
    assert pick(np.arange(count, dtype=np.int16), np.array([1, -1]), missing).tolist() == [1, missing]


def test_parents_among_some_rows():
    assert among(np.array([1, 2, 4]), np.array([-1, 0, 1, 1, 2])).tolist() == [-1, 0, 1]
