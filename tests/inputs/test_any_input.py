"""Seeded, quick runs of what the fuzzers check at length."""

import json
import random

import pytest

from tests.inputs.helpers import PAYLOADS, check_file, check_record
from tests.inputs.mutations import mutate_bytes, mutate_json, seed_files, seed_records


def test_there_are_seeds():
    assert len(seed_records()) > len(list(PAYLOADS.glob("*.json"))) > 5


@pytest.mark.parametrize("seed", range(3))
def test_records_of_any_shape(seed):
    generator = random.Random(seed)
    records = seed_records()
    for _ in range(500):
        value = json.dumps(mutate_json(json.loads(generator.choice(records)), generator)).encode()
        check_record(value)
        check_record(mutate_bytes(value, generator))


@pytest.mark.parametrize("seed", range(3))
def test_files_with_any_damage(seed):
    generator = random.Random(seed)
    files = seed_files()
    for _ in range(500):
        check_file(mutate_bytes(generator.choice(files), generator))
