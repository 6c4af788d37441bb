"""Functions that work on a whole column's bytes at once, against Python's for each value."""

import random
import re

import pytest

from firesteel.sql import functions as F

ALPHABETS = ["ab ", "ab é", "abÉßΣ😀 "]
PATTERNS = ["%ab%", "a%b%", "%a%ab%b", "ab%%ab", "%é%a%", "%%", "% %"]


def like(text, pattern):
    return bool(re.fullmatch(pattern.replace("%", ".*"), text))


CASES = {
    "length(s)": len,
    "upper(s)": str.upper,
    "lower(s)": str.lower,
    "trim(s)": lambda text: text.strip(" "),
    "substring(s, 2, 3)": lambda text: text[1:4],
    "replace(s, 'aa', 'é')": lambda text: text.replace("aa", "é"),
    "replace(s, 'b', '')": lambda text: text.replace("b", ""),
    "contains(s, 'ba')": lambda text: "ba" in text,
    "contains(s, '')": lambda _: True,
    **{f"s LIKE '{each}'": lambda text, each=each: like(text, each) for each in PATTERNS},
}


@pytest.mark.parametrize("alphabet", ALPHABETS)
def test_a_value_does_not_run_into_its_neighbours(spark, alphabet):
    generator = random.Random(alphabet)
    texts = ["".join(generator.choices(alphabet, k=generator.randint(0, 9))) for _ in range(400)]
    texts[::7] = [None] * len(texts[::7])
    frame = spark.createDataFrame([(text,) for text in texts], "s string")
    # The offset leaves a slice of a batch, whose bytes start further on.
    found = frame.offset(3).select(*map(F.expr, CASES)).collect()
    for at, (name, function) in enumerate(CASES.items()):
        expected = [None if text is None else function(text) for text in texts[3:]]
        assert [row[at] for row in found] == expected, name
