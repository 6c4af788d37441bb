"""A file system with links, small enough to reason about."""

from pathlib import PurePosixPath

# A tree maps each leaf's path to a file's text, to EMPTY, or to LINK and the path that it leads to.
EMPTY, LINK = "<empty folder>", "-> "


class Refused(Exception):
    """The action fails, or returns false."""


def folders_above(path):
    return [str(parent) for parent in PurePosixPath(path).parents][:-1]


def is_within(path, folder):
    return f"{path}/".startswith(f"{folder}/")


class Tree:
    def __init__(self, leaves):
        self.leaves = dict(leaves)
        # What was removed whole.
        self.cleared = []

    def own_path(self, path):
        """Follows the links above a name, but not the name itself."""
        above, _, name = path.rpartition("/")
        return f"{self.real_path(above)}/{name}" if above else name

    def real_path(self, path):
        path = self.own_path(path)
        return self.leaves[path].removeprefix(LINK) if self.is_link(path) else path

    def is_link(self, path):
        return self.leaves.get(self.own_path(path), "").startswith(LINK)

    def children(self, path):
        path = self.real_path(path)
        inside = (leaf[len(path) + 1 :] for leaf in self.leaves if leaf.startswith(f"{path}/"))
        return sorted({name.split("/")[0] for name in inside})

    def is_folder(self, path):
        return bool(self.children(path)) or self.leaves.get(self.real_path(path)) == EMPTY

    def is_file(self, path):
        return not self.leaves.get(self.real_path(path), EMPTY).startswith((EMPTY, LINK))

    def exists(self, path):
        return self.is_folder(path) or self.is_file(path)

    def remove(self, path):
        """Of a link only the link goes, and one that leads nowhere is not even seen."""
        if self.exists(path):
            path = self.own_path(path)
            self.cleared.append(path)
            self.leaves = {k: v for k, v in self.leaves.items() if not is_within(k, path)}
            above = path.rpartition("/")[0]
            if not self.children(above):
                self.leaves[above] = EMPTY

    def make_folder(self, path):
        for folder in [*folders_above(path), path]:
            if self.own_path(folder) in self.leaves and not self.is_folder(folder):
                raise Refused
        if not self.is_folder(path):
            self.leaves[self.real_path(path)] = EMPTY

    def add_rows(self, folder):
        self.make_folder(folder)
        self.leaves[f"{self.real_path(folder)}/part-00000"] = "rows"

    def move(self, source, target):
        self.make_folder(target.rpartition("/")[0])
        source, target = self.own_path(source), self.own_path(target)
        if is_within(target, source) and target != source:
            raise Refused
        moved = {k: v for k, v in self.leaves.items() if is_within(k, source)}
        self.remove(source)
        self.leaves |= {target + path[len(source) :]: content for path, content in moved.items()}
