"""A quick, seeded share of the fuzzing, and the inputs with which longer runs found faults."""

import random
from pathlib import Path

import pytest

from tests.fuzz.mutate import mutate
from tests.fuzz.targets import TARGETS

FOUND = sorted(Path(__file__).with_name("found").glob("*"))


@pytest.mark.parametrize("name", TARGETS)
def test_changed_seeds_are_read_or_refused(name):
    target, seeds = TARGETS[name]
    assert all(map(target, seeds))
    rng = random.Random(0)
    for _ in range(25):
        assert target(mutate(mutate(rng.choice(seeds), rng), rng)) in (True, False)


@pytest.mark.parametrize("path", FOUND, ids=lambda path: path.name)
def test_what_fuzzing_found(path):
    target, _ = TARGETS[path.name.partition("-")[0]]
    assert target(path.read_bytes()) in (True, False)
