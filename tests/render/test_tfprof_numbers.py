import pytest

from tfprof_etl.render import tfprof_numbers as spell


@pytest.mark.parametrize(
    ("value", "time", "memory", "number"),
    [
        (None, "0us", "0B", "0"),
        (999.9, "999us", "999B", "999"),
        (1000, "1.00ms", "1.00KB", "1.00k"),
        (999_999, "1000.00ms", "1000.00KB", "1000.00k"),
        (10**6, "1.00sec", "1.00MB", "1.00m"),
        (25 * 10**11, "2500000.00sec", "2500000.00MB", "2500.00b"),
    ],
)
def test_units(value, time, memory, number):
    assert (spell.time(value), spell.memory(value), spell.number(value)) == (time, memory, number)


@pytest.mark.parametrize(
    ("shape", "values", "text"),
    [
        ([], [7], "[7 ],\n"),
        ([0], [], "[],\n"),
        ([2, 2], [0.5, -0.001, 123456.789, float("nan")], "[[0.50 -0.00 ],\n[123457.00 nan ],\n],\n"),
    ],
)
def test_tensors(shape, values, text):
    assert spell.tensor(shape, values) == text


def test_a_long_tensor_is_cut_and_needs_only_its_first_values():
    assert spell.tensor([10**9], [1] * 10_000) == f"[{'1 ' * 4999}1],\n...omitted from display\n\n"
