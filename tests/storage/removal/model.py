"""What a scenario removes and adds. `recorded/` holds Spark's own answers, which `Spark` must give."""

import itertools

from tests.storage.removal.play import changes
from tests.storage.removal.scenarios import COLUMNS, OUTPUT, VALUES, folder_name
from tests.storage.removal.tree import Refused, Tree


def _partition(values):
    return "/".join([OUTPUT, *map(folder_name, COLUMNS, values)])


class Spark:
    """Spark's rules on local disk, with a method for each action."""

    def __init__(self, scenario):
        self.scenario, self.tree = scenario, Tree(scenario.tree)

    def predict(self):
        before = self.scenario.tree
        try:
            getattr(self, self.scenario.action)()
        except Refused:
            self.tree = Tree(before)
            return changes(before, before, is_done=False)
        return changes(before, self.tree.leaves, is_done=True)

    def write(self):
        mode = self.scenario.mode
        if not self.tree.exists(OUTPUT) or mode in ("append", "overwrite"):
            self.write_rows(mode == "overwrite", self.scenario.is_dynamic)
        elif mode == "error":
            raise Refused

    def write_rows(self, overwrites, is_dynamic):
        scenario, tree = self.scenario, self.tree
        if scenario.fails:
            raise Refused
        written = sorted(map(_partition, scenario.rows)) if scenario.depth else [OUTPUT]
        if overwrites:
            is_dynamic = is_dynamic and len(scenario.fixed) < scenario.depth
            for folder in written if is_dynamic else [_partition(scenario.fixed.values())]:
                tree.remove(folder)
        tree.make_folder(OUTPUT)
        for folder in written:
            tree.add_rows(folder)

    def save_rdd(self):
        if self.tree.exists(OUTPUT):
            raise Refused
        self.tree.add_rows(OUTPUT)

    def insert(self):
        scenario = self.scenario
        is_dynamic = scenario.is_dynamic or scenario.table.startswith("hive")
        self.write_rows(scenario.mode == "overwrite", is_dynamic)

    def create(self):
        if self.tree.children(OUTPUT) or self.tree.is_file(OUTPUT):
            raise Refused
        self.tree.make_folder(OUTPUT)

    def save_as_table(self):
        scenario, mode = self.scenario, self.scenario.mode
        if not scenario.is_known:
            if scenario.is_managed:
                self.create()
            elif mode == "error" and self.tree.children(OUTPUT):
                raise Refused
            self.fill_new_table()
        elif mode == "error":
            raise Refused
        elif mode != "ignore":
            if mode == "overwrite":
                self.drop()
            self.write_rows(mode == "overwrite", scenario.is_dynamic)

    def fill_new_table(self):
        """Whatever the mode."""
        self.write_rows(True, self.scenario.is_dynamic)

    def partitions(self, fixed):
        columns = COLUMNS[: self.scenario.depth]
        choices = [[fixed[column]] if column in fixed else VALUES for column in columns]
        return list(filter(self.tree.exists, map(_partition, itertools.product(*choices))))

    def truncate(self):
        scenario = self.scenario
        folders = self.partitions(scenario.fixed)
        names_one = len(scenario.fixed) == scenario.depth
        if not scenario.is_managed or (names_one and not folders):
            raise Refused
        for folder in folders:
            self.tree.remove(folder)
            self.tree.make_folder(folder)

    def drop(self):
        if self.scenario.is_managed:
            self.drop_partitions()
            self.tree.remove(OUTPUT)

    def drop_partitions(self):
        """One by one, and so through the links above them. Hive's metastore does not."""
        if self.scenario.table == "managed":
            for folder in self.partitions({}):
                self.tree.remove(folder)

    def delete(self):
        path, tree = self.scenario.path, self.tree
        if not tree.exists(path) or (tree.children(path) and not self.scenario.is_recursive):
            raise Refused
        tree.remove(path)

    def rename(self):
        source, target, tree = self.scenario.path, self.scenario.target, self.tree
        if not tree.exists(source) or tree.is_file(target):
            raise Refused
        if not tree.is_folder(target):
            if tree.is_link(target) and tree.is_folder(source):
                raise Refused
            tree.move(source, target)
        elif tree.is_folder(source) and not tree.children(target) and not tree.is_link(target):
            tree.move(source, target)
        else:
            self.move_into(source, f"{target}/{source.rpartition('/')[2]}")

    def move_into(self, source, inside):
        """A file replaces a file there, and a folder is merged with a folder."""
        tree = self.tree
        if tree.exists(inside) and tree.is_folder(inside) != tree.is_folder(source):
            raise Refused
        if tree.is_folder(source) and tree.own_path(inside) == tree.own_path(source):
            raise Refused
        tree.move(source, inside)


class Firesteel(Spark):
    """Where firesteel differs, it keeps more."""

    def fill_new_table(self):
        mode = self.scenario.mode
        if mode in ("error", "ignore") and not self.scenario.is_managed:
            self.create()
        self.write_rows(mode != "append", self.scenario.is_dynamic)

    def drop_partitions(self):
        """What a link leads to stays."""

    def rename(self):
        """A link to itself is an error, and is not replaced."""
        target = self.scenario.target
        if self.tree.is_link(target) and self.tree.is_link(self.tree.real_path(target)):
            raise Refused
        super().rename()

    def move_into(self, source, inside):
        tree = self.tree
        is_taken = tree.exists(inside) and tree.own_path(inside) != tree.own_path(source)
        if is_taken and not self.may_replace(source):
            raise Refused
        super().move_into(source, inside)

    def may_replace(self, source):
        return self.tree.is_file(source) and not self.tree.is_link(source)


class FiresteelOnS3(Firesteel):
    def write_rows(self, overwrites, is_dynamic):
        if self.tree.is_file(OUTPUT):
            raise Refused
        super().write_rows(overwrites, is_dynamic)

    def may_replace(self, source):
        return False
