"""Text from a grammar, and damage to it."""

import re
from random import Random

EDGES = [
    *"0 -1 127 128 255 32768 2147483647 2147483648 4294967296 9223372036854775807".split(),
    *"-9223372036854775808 18446744073709551616 1e309 1e-400 1e2147483648 0.0 .5 5. 007".split(),
    "9" * 38,
    "9" * 39,
]
ODD = [*"\0\t\n\r \"'`\\/%,:;.()[]{}<>*?$#@&=+-_éİß한😀\u0301\u2028\ufeff\uffff", "\r\n"]
TOKEN = re.compile(r"\w+|\s+|.", re.DOTALL)


class Grammar:
    """Rules such as `sum="«number»|«sum» + «sum»"`. A rule's first choice must lead to an end."""

    def __init__(self, **rules: str | list[str]):
        self.rules = {
            name: choices.split("|") if isinstance(choices, str) else choices
            for name, choices in ({"edge": EDGES} | rules).items()
        }
        everything = " ".join(choice for choices in self.rules.values() for choice in choices)
        self.words = sorted(set(TOKEN.findall(re.sub(r"«\w+»", "", everything))))

    def make(self, random: Random, rule: str, depth: int = 5) -> str:
        choice = random.choice(self.rules[rule]) if depth > 0 else self.rules[rule][0]
        return re.sub(r"«(\w+)»", lambda part: self.make(random, part[1], depth - 1), choice)

    def fuzz(self, random: Random, rule: str, depth: int = 5) -> str:
        """Every other text is damaged."""
        text = self.make(random, rule, depth)
        return mutate(random, text, self.words) if random.random() < 0.5 else text


def mutate(random: Random, text: str, words=ODD) -> str:
    tokens = TOKEN.findall(text)
    for _ in range(random.choice([1, 1, 2, 4])):
        start = random.randint(0, len(tokens))
        end = start + random.choice([0, 1, 1, 2, 5])
        other = random.randint(0, len(tokens))
        match random.randrange(12):
            case 0 | 1:
                tokens[start:end] = []
            case 2 | 3:
                tokens[start:end] = [random.choice(ODD)]
            case 4 | 5:
                tokens[start:end] = [random.choice(words)]
            case 6:
                tokens[start:end] = [random.choice(EDGES)]
            case 7 | 8:
                tokens[start:end] = tokens[other : other + random.randint(1, 8)]
            case 9:
                tokens[start:end] *= random.choice([2, 3, 40, 300, 3000])
            case 10:
                tokens[start:end] = [token[: len(token) // 2] for token in tokens[start:end]]
            case _:
                tokens[start:] = []
    return "".join(tokens)[:50_000]


def mutate_bytes(random: Random, data: bytes) -> bytes:
    start = random.randint(0, len(data))
    end = random.choice([start, start + 1, start + 4, len(data)])
    return data[:start] + random.randbytes(random.choice([0, 1, 4])) + data[end:]


def some_options(random: Random, choices: dict[str, list[str]], most: int = 4) -> dict[str, str]:
    names = random.sample(sorted(choices), random.randint(0, most))
    return {name: random.choice(choices[name]) for name in names}
