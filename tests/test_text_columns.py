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
    "split(s, ' ')": lambda text: text.split(" "),
    "length(upper(trim(s)))": lambda text: len(text.strip(" ").upper()),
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


@pytest.mark.parametrize("values", [3, 200, 5000])
def test_a_function_of_text_with_few_values_or_many(spark, values):
    text = f"nullif(concat('n', id * 7919 % {values}), 'n1') s"
    frame = spark.range(3000, numPartitions=1).selectExpr("id", text)
    found = frame.selectExpr(
        "nvl(upper(trim(s)), 'none')",
        "if(id % 2 = 0, int(substring(s, 2)), -1)",
        "if(s = 'n0', array(), split(concat(s, ',x'), ','))",
    )
    numbers = [(at, at * 7919 % values) for at in range(3000)]
    assert found.collect() == [
        ("none", -(at % 2) or None, None)
        if n == 1
        else (f"N{n}", -1 if at % 2 else n, [f"n{n}", "x"] if n else [])
        for at, n in numbers
    ]
