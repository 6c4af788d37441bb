"""Single files and folders, by the rules of Hadoop's FileSystem."""

import os

import pytest

from firesteel import _native
from firesteel.errors import AnalysisException, IllegalArgumentException, SparkRuntimeException


@pytest.fixture
def files():
    def open_for(store):
        settings = {f"spark.hadoop.{key}": value for key, value in store.hadoop.items()}
        return _native.FileSystem(_native.Session(settings, None), [])

    return open_for


def names(statuses, store):
    return [url.partition(store.path)[2] + "/" * is_folder for url, is_folder, *_ in statuses]


def test_status_list_and_glob(files, store):
    fs = files(store)
    for name in ("_SUCCESS", "a b%", "sub/c"):
        store.put(name, b"123")

    assert fs.status(f"{store.path}/a b%")[:3] == (fs.qualify(f"{store.path}/./a b%"), False, 3)
    assert fs.status(f"{store.path}/a") is fs.status(f"{store.path}/a b%/x") is None
    assert names(fs.list(store.path), store) == ["/_SUCCESS", "/a b%", "/sub/"]
    assert names(fs.list(f"{store.path}/sub/c"), store) == ["/sub/c"]
    assert names(fs.glob(f"{store.path}/*"), store) == ["/_SUCCESS", "/a b%", "/sub/"]
    assert names(fs.glob(f"{store.path}/{{s*,x}}/?"), store) == ["/sub/c"]
    assert fs.glob(f"{store.path}/z*") == []
    with pytest.raises(AnalysisException, match="PATH_NOT_FOUND"):
        fs.list(f"{store.path}/z")


def test_an_empty_folder_exists_until_it_is_deleted(files, store):
    fs, path = files(store), f"{store.path}/a/b"

    fs.mkdirs(path)
    fs.mkdirs(path)

    assert (fs.status(path)[1], fs.list(path)) == (True, [])
    assert fs.delete(path, False)
    assert not fs.delete(path, False)


def test_a_full_folder_is_deleted_only_on_request(files, store):
    fs = files(store)
    for name in ("a/b/c", "ab"):
        store.put(name, b"x")

    with pytest.raises(IllegalArgumentException, match="not empty"):
        fs.delete(f"{store.path}/a", False)
    assert fs.delete(f"{store.path}/a", True)
    assert store.files() == ["ab"]


def test_rename(files, store):
    def rename(source, target):
        return files(store).rename(f"{store.path}/{source}", f"{store.path}/{target}")

    for name in ("a", "d/b", "e/c"):
        store.put(name, name.encode())

    assert [rename("a", "z"), rename("z", "d"), rename("d", "e"), rename("e", "f")] == [True] * 4
    assert [rename("a", "y"), rename("f", "f/d"), rename("f/d", "f/c")] == [False] * 3
    assert store.snapshot() == {"f/c": b"e/c", "f/d/b": b"d/b", "f/d/z": b"a"}


def test_write_and_read(files, store):
    fs, path = files(store), f"{store.path}/new/a"

    fs.write(path, b"", False)
    assert fs.read(path) == b""
    fs.write(path, b"second", True)
    for taken, overwrite in ((path, False), (f"{store.path}/new", True)):
        with pytest.raises(AnalysisException, match="PATH_ALREADY_EXISTS"):
            fs.write(taken, b"third", overwrite)

    assert fs.read(path) == b"second"
    assert store.snapshot() == {"new/a": b"second"}


def test_a_large_local_file_is_copied_whole_or_not_at_all(files, store, tmp_path):
    fs, content = files(store), os.urandom(33 << 20)
    (tmp_path / "source").write_bytes(content)

    fs.copy_from_local(tmp_path / "source", f"{store.path}/a", False)
    with pytest.raises(SparkRuntimeException, match="Cannot read"):
        fs.copy_from_local(tmp_path, f"{store.path}/a", True)

    assert store.files() == ["a"]
    assert store.read("a") == content
