"""Reads the table of known keys, whose format src/settings/known.rs describes."""

import re
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).parents[2]
FOLDER = ROOT / "src/settings/known"


@dataclass
class Group:
    treatment: str
    reason: str
    # Each key's values.
    rows: dict[str, list[str]] = field(default_factory=dict)


def groups(scope):
    found = []
    for line in (FOLDER / f"{scope}.txt").read_text().splitlines():
        if heading := re.fullmatch(r"\[(\w+)\] (.+)", line):
            found.append(Group(*heading.groups()))
        elif line.strip() and not line.startswith("#"):
            key, _, values = line.strip().partition(" ")
            found[-1].rows[key] = [value.strip() for value in values.split("|") if value.strip()]
    return found


def rows(scope, treatment):
    chosen = (group for group in groups(scope) if group.treatment == treatment)
    return {key: values for group in chosen for key, values in group.rows.items()}
