"""Seeded scenarios: a random tree of files, and one thing done to it, on Spark or on firesteel."""

import random
from dataclasses import dataclass, field

from tests.storage.removal.tree import EMPTY, LINK, Tree, is_within

# The folder of the write, or of the table `t` in a database that lies at `db`.
OUTPUT = "db/t"
SPELLINGS = ["db/t", "db/t/", "db//t//", "db/./t/.", "db/t2/../t", "db/t/a=x/.."]
COLUMNS = ["a", "b"]
# Partition values, and their folders' names.
VALUES = {"x": "x", "xy": "xy", "1:2/*": "1%3A2%2F%2A", None: "__HIVE_DEFAULT_PARTITION__"}
FILES = ["part-0.csv", "notes.txt", ".hidden", "_index", "_archive/old.csv", "more/deep/old.csv"]
MODES = ["error", "ignore", "append", "overwrite", "overwrite", "overwrite"]

PATH_ACTIONS = ["write"] * 6 + ["save_rdd", "delete", "delete", "rename", "rename", "rename"]
TABLE_ACTIONS = ["insert"] * 4 + ["save_as_table"] * 3 + ["truncate"] * 2 + ["drop", "create"]
# For each family of scenarios, its actions and its kinds of table.
FAMILIES = {
    "paths": (PATH_ACTIONS, [None]),
    "tables": (TABLE_ACTIONS, ["managed", "managed", "path", "location", "external"]),
    "hive": (["insert"] * 4 + ["truncate", "drop"], ["hive", "hive", "hive external"]),
}


@dataclass
class Scenario:
    action: str
    # The kind of table, and whether the catalog knows it before the action.
    table: str | None
    is_known: bool
    path: str
    mode: str
    is_dynamic: bool
    # How many of COLUMNS partition the output, and their values in each row.
    depth: int
    rows: list[tuple]
    # The values in a PARTITION clause.
    fixed: dict[str, str]
    # Whether the job fails at its last row.
    fails: bool
    is_recursive: bool
    target: str = ""
    tree: dict[str, str] = field(default_factory=dict)

    @property
    def is_managed(self):
        return self.table in ("managed", "hive")


def folder_name(column, value):
    return f"{column}={VALUES[value]}"


class _Planter:
    def __init__(self, rng, scenario, is_on_disk):
        self.rng, self.scenario, self.is_on_disk = rng, scenario, is_on_disk
        self.tree = scenario.tree

    def file(self, path):
        self.tree[path] = path

    def link(self, path):
        """Returns the path that it leads to, where nothing is yet."""
        target = f"elsewhere/{len(self.tree)}"
        self.tree[path] = LINK + target
        return target

    def oddity(self, path):
        """Anything but a folder."""
        match self.rng.choice(
            ["file", "linked", "dangling", "loop"] if self.is_on_disk else ["file"]
        ):
            case "file":
                self.file(path)
            case "linked":
                self.file(self.link(path))
            case "dangling":
                self.link(path)
            case "loop":
                self.tree[path] = LINK + path

    def place(self, path, level):
        """What stands where the output or a partition belongs."""
        draw = self.rng.random()
        # MinIO does not list the keys under an object's name, as a partition's new files would be.
        if draw < 0.12 and not self.scenario.is_known and (self.is_on_disk or level == 0):
            self.oddity(path)
        else:
            self.folder(self.link(path) if draw > 0.78 and self.is_on_disk else path, level)

    def folder(self, path, level):
        rng, before = self.rng, len(self.tree)
        for name in rng.sample(FILES, rng.randint(0, 2)):
            self.file(f"{path}/{name}")
        if rng.random() < 0.15:
            self.tree[f"{path}/empty"] = EMPTY
        if rng.random() < 0.15 and self.is_on_disk:
            self.file(self.link(f"{path}/shortcut") + "/kept.csv")
        if rng.random() < 0.1 and not self.scenario.is_known:
            self.oddity(f"{path}/odd")
        # A table's folders fit its columns, and a path's need not.
        if level < (self.scenario.depth if self.scenario.is_known else len(COLUMNS)):
            for value in rng.sample(list(VALUES), rng.randint(0, 3 - level)):
                self.place(f"{path}/{folder_name(COLUMNS[level], value)}", level + 1)
        if len(self.tree) == before:
            self.file(f"{path}/part-1.csv")

    def plant(self):
        rng = self.rng
        database = self.link("db") if rng.random() < 0.1 and self.is_on_disk else "db"
        for name in ("t2/part-0.csv", "t2/notes.txt", "t.csv"):
            self.file(f"{database}/{name}")
        self.tree[f"{database}/spare"] = EMPTY
        draw = rng.random()
        if draw < 0.1:
            self.tree[f"{database}/t"] = EMPTY
        elif draw > 0.2 or self.scenario.is_known:
            self.place(f"{database}/t", 0)


def _some_path(rng, tree):
    """A leaf, a folder above one, or a name that is free."""
    parts = rng.choice([path for path in tree if path.count("/")]).split("/")
    path = "/".join(parts[: rng.randint(2, len(parts))])
    return rng.choice([path] * 6 + [f"{path}/new", "db/new/deep", OUTPUT, "db/t2", "db/spare"])


def _is_plain_rename(tree, source, target):
    """Where the system cannot rename, Hadoop copies: through links, and into itself without end."""
    inside = tree.own_path(source)
    has_links = any(is_within(path, inside) and tree.is_link(path) for path in tree.leaves)
    if source == target or (has_links and not tree.is_folder(target.rpartition("/")[0])):
        return False
    if tree.is_link(source) and not tree.exists(source):
        return False
    return not tree.is_folder(source) or not (
        (has_links and tree.is_folder(target))
        or is_within(tree.real_path(target), tree.real_path(source))
    )


def generate(family, seed, is_on_disk=True):
    rng = random.Random(f"{family} {seed}")
    action, table = map(rng.choice, FAMILIES[family])
    if action == "create":
        table = "managed"
    depth = rng.choice([0, 1, 1, 2, 2])
    fixed = {}
    if action == "insert":
        fixed = dict.fromkeys(COLUMNS[: rng.randint(0, depth)])
    elif action == "truncate":
        fixed = dict.fromkeys(column for column in COLUMNS[:depth] if rng.random() < 0.3)
    fixed = {column: rng.choice([value for value in VALUES if value]) for column in fixed}
    rows = [
        tuple(fixed.get(column) or rng.choice(list(VALUES)) for column in COLUMNS[:depth])
        for _ in range(rng.choice([0, 1, 2, 3]))
    ]
    scenario = Scenario(
        action=action,
        table=table,
        is_known=action in ("insert", "truncate", "drop")
        or (action == "save_as_table" and rng.random() < 0.5),
        path=OUTPUT if table else rng.choice(SPELLINGS),
        mode=rng.choice(MODES[2:] if action == "insert" else MODES),
        is_dynamic=rng.random() < 0.5,
        depth=depth,
        rows=rows,
        fixed=fixed,
        fails=action == "write" and rng.random() < 0.1,
        is_recursive=rng.random() < 0.6,
    )
    # Spark may find the failure before it looks at the path.
    scenario.fails &= scenario.mode != "ignore"
    _Planter(rng, scenario, is_on_disk).plant()
    if action in ("delete", "rename"):
        scenario.path = scenario.target = _some_path(rng, scenario.tree)
        while not _is_plain_rename(Tree(scenario.tree), scenario.path, scenario.target):
            scenario.path, scenario.target = (_some_path(rng, scenario.tree) for _ in range(2))
    return scenario
