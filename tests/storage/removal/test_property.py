"""In seeded scenarios firesteel removes what the model does, and the model what Spark did.

REMOVAL_SEEDS=2000 runs that many scenarios of each family in each store.
"""

import json
import os
import random
from pathlib import Path

import pytest
from py4j.protocol import Py4JJavaError

from firesteel.errors import PySparkException
from tests.storage.removal import model
from tests.storage.removal.play import Bucket, Disk, play
from tests.storage.removal.scenarios import FAMILIES, OUTPUT, generate
from tests.storage.removal.tree import is_within

SEEDS = int(os.environ.get("REMOVAL_SEEDS", 0))
BATCH = 20
ERRORS = (PySparkException, Py4JJavaError)


def batches(**counts):
    return [
        pytest.param(family, range(start, start + BATCH), id=f"{family}-{start}")
        for family, count in counts.items()
        for start in range(0, SEEDS or count, BATCH)
    ]


def recorded(family):
    lines = (Path(__file__).parent / f"recorded/{family}.jsonl").read_text().splitlines()
    return enumerate(map(json.loads, lines))


@pytest.mark.parametrize("family", FAMILIES)
def test_the_model_gives_sparks_answers(family):
    for seed, answer in recorded(family):
        predicted = model.Spark(generate(family, seed)).predict()

        # What a failure leaves behind in Spark is no rule to follow.
        assert predicted == answer if answer["done"] else not predicted["done"], seed


@pytest.mark.parametrize("family", FAMILIES)
def test_the_model_of_firesteel_keeps_what_spark_kept(family):
    for seed, answer in recorded(family):
        predicted = model.Firesteel(generate(family, seed)).predict()

        assert set(predicted["removed"]) <= set(answer["removed"]), seed


@pytest.mark.parametrize(("family", "seeds"), batches(paths=240, tables=140, hive=40))
def test_on_disk(spark, tmp_path, family, seeds):
    for seed in seeds:
        scenario = generate(family, seed)

        changes, error = play(spark, scenario, Disk(tmp_path / str(seed)), ERRORS)

        assert changes == model.Firesteel(scenario).predict(), (seed, error, scenario)


@pytest.mark.parametrize(("family", "seeds"), batches(paths=40, tables=20, hive=20))
def test_on_s3(spark, s3, family, seeds):
    for seed in seeds:
        scenario = generate(family, seed, is_on_disk=False)
        bucket, rules = Bucket(s3, random.Random(seed)), model.FiresteelOnS3(scenario)

        changes, error = play(spark, scenario, bucket, ERRORS)

        assert changes == rules.predict(), (seed, error, scenario)
        assert s3.open_uploads() == [], seed
        for marker in set(bucket.markers()) - {OUTPUT}:
            assert not any(is_within(marker, gone) for gone in rules.tree.cleared), (seed, marker)
