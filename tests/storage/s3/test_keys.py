"""Folders' markers, keys that are no ordinary paths, and listings of several pages."""

import urllib.parse

import pytest

from firesteel.errors import PySparkException
from tests.support.s3_proxy import Reply

MARKERS = pytest.mark.parametrize("marker", ["{}/", "{}_$folder$", "{}/_firesteel_folder"])


def fill(s3, marker):
    """The table `t`, with two partitions that hold a row and one that is empty."""
    for folder in ("t", "t/day=1", "t/day=2", "t/day=3"):
        s3.put(marker.format(folder), b"")
    for day in (1, 2):
        s3.put(f"t/day={day}/rows.json", b'{"n":%d}\n' % day)
    return f"{s3.path}/t"


def rows(frame):
    return sorted(map(tuple, frame.collect()))


def names(statuses):
    return [url.rpartition("/")[2] + "/" * is_folder for url, is_folder, *_ in statuses]


@MARKERS
def test_a_marker_is_listed_as_its_folder(spark, s3, relay, marker):
    path = fill(s3, marker)

    assert names(relay.files.list(s3.path)) == ["t/"]
    assert names(relay.files.list(path)) == ["day=1/", "day=2/", "day=3/"]
    assert relay.files.status(f"{path}/day=3")[1]
    assert relay.files.list(f"{path}/day=3") == []
    assert rows(spark.read.json(path)) == [(1, 1), (2, 2)]
    for pattern in (path, f"{path}/*", f"{path}/*/*"):
        assert spark.read.format("binaryFile").load(pattern).count() == 2


@MARKERS
def test_a_marker_alone_makes_a_folder_exist(spark, s3, marker):
    s3.put(marker.format("t"), b"")

    with pytest.raises(PySparkException, match="PATH_ALREADY_EXISTS"):
        spark.range(1).write.csv(f"{s3.path}/t")
    spark.range(1).write.csv(f"{s3.path}/t", mode="ignore")

    assert s3.files() == [marker.format("t")]


@MARKERS
def test_an_overwrite_removes_the_markers_of_what_it_replaces(spark, s3, marker):
    path, new = fill(s3, marker), spark.sql("SELECT 9 n, 2 day").write.partitionBy("day")

    new.option("partitionOverwriteMode", "dynamic").json(path, mode="overwrite")
    assert rows(spark.read.json(path)) == [(1, 1), (9, 2)]
    assert {marker.format("t/day=1"), marker.format("t/day=3")} <= set(s3.files())

    new.option("partitionOverwriteMode", "static").json(path, mode="overwrite")
    assert rows(spark.read.json(path)) == [(9, 2)]
    assert [name for name in s3.files() if "day=1" in name or "day=3" in name] == []


@MARKERS
def test_rename_and_delete_take_markers_along(s3, relay, marker):
    path = fill(s3, marker)
    s3.put("t2", b"beside")
    before = s3.snapshot()

    assert relay.files.rename(path, f"{s3.path}/u")
    assert s3.snapshot() == {
        name if name == "t2" else "u" + name[1:]: content for name, content in before.items()
    }

    assert relay.files.delete(f"{s3.path}/u", True)
    assert s3.files() == ["t2"]


def test_an_object_at_the_path_is_never_replaced(spark, s3):
    s3.put("t", b"kept")

    spark.range(1).write.csv(f"{s3.path}/t", mode="ignore")
    for mode, message in ("error", "PATH_ALREADY_EXISTS"), ("overwrite", "is an object"):
        with pytest.raises(PySparkException, match=message):
            spark.range(1).write.csv(f"{s3.path}/t", mode=mode)

    assert s3.snapshot() == {"t": b"kept"}


def test_a_new_folder_is_marked_as_other_tools_expect(s3, relay):
    relay.files.mkdirs(f"{s3.path}/a/b")

    assert s3.files() == ["a/b/"]


@pytest.mark.parametrize(
    "name", ["a+b c", "100%", "%2F%41", "end ", " start", "x&<y>'\"", "é☃#?", "a\tb\rc", "bell\x07"]
)
def test_a_key_is_kept_exactly(spark, s3, relay, name):
    s3.put(f"in/{name}/{name}", b"row\n")

    assert rows(spark.read.text(f"{s3.path}/in", recursiveFileLookup=True)) == [("row",)]
    assert relay.files.rename(f"{s3.path}/in", f"{s3.path}/out")
    assert s3.snapshot() == {f"out/{name}/{name}": b"row\n"}

    spark.range(1).write.csv(f"{s3.path}/out", mode="overwrite")
    assert [each for each in s3.files() if each.count("/") > 1] == []


def hold_as_amazon(relay, objects):
    """MinIO stores no key with an empty or dotted part, and hides keys under an object's name.
    Returns what is left of these objects, which are listed beside MinIO's."""
    held = {relay.store.prefix + name: content for name, content in objects.items()}

    def answer(request):
        if request.kind == "listing" and "delimiter" not in request.query:
            entries = "".join(
                f"<Contents><Key>{urllib.parse.quote(key)}</Key><Size>{len(text)}</Size></Contents>"
                for key, text in held.items()
                if key.startswith(request.query["prefix"])
            )
            end = "</ListBucketResult>"
            return Reply.of(200, request.forward().body.decode().replace(end, entries + end))
        if request.key not in held:
            return None
        if request.command == "DELETE":
            del held[request.key]
            return Reply.of(204, "")
        reply = Reply.of(200, held[request.key])
        reply.headers.append(("Last-Modified", "Mon, 01 Jan 2024 00:00:00 GMT"))
        return reply

    relay.answer = answer
    return held


def test_a_key_with_two_slashes_is_read_and_overwritten(spark, s3, relay):
    s3.put("t/plain", b"one\n")
    held = hold_as_amazon(relay, {"t//doubled": "two\n"})

    assert rows(spark.read.text(f"{s3.path}/t", recursiveFileLookup=True)) == [("one",), ("two",)]

    spark.range(1).write.csv(f"{s3.path}/t", mode="overwrite")
    assert (rows(spark.read.text(f"{s3.path}/t")), held) == ([("0",)], {})


def test_a_key_with_dots_never_stands_for_another(spark, s3, relay):
    s3.put("t/plain", b"one\n")
    s3.put("outside", b"kept")
    hold_as_amazon(relay, {"t/../outside": "two\n"})
    path = f"{s3.path}/t"

    assert rows(spark.read.text(path)) == [("one",)]
    for remove in (
        lambda: relay.files.delete(path, True),
        lambda: relay.files.rename(path, f"{s3.path}/u"),
        lambda: spark.range(1).write.csv(path, mode="overwrite"),
    ):
        with pytest.raises(PySparkException, match=r"t/\.\./outside"):
            remove()

    assert s3.snapshot() == {"t/plain": b"one\n", "outside": b"kept"}


def test_an_empty_object_with_keys_under_it_is_read_as_a_folder(spark, s3, relay):
    s3.put("t/day=1/rows.json", b'{"n":1}\n')
    hold_as_amazon(relay, {"t": "", "t/day=1": ""})

    assert rows(spark.read.json(f"{s3.path}/t")) == [(1, 1)]


def paged(relay, prefix, keys, next_page):
    """Lists one key a page. `next_page` gives the XML that says how to go on after a key."""

    def answer(request):
        if request.kind != "listing" or request.query["prefix"] != relay.store.prefix + prefix:
            return None
        after = request.query.get("continuation-token") or request.query.get("marker", "")
        key, *rest = (key for key in (relay.store.prefix + key for key in keys) if key > after)
        # The versions of deleted objects can fill a page, which then comes empty.
        entry = "" if "deleted" in key else f"<Contents><Key>{key}</Key><Size>2</Size></Contents>"
        more = f"<IsTruncated>true</IsTruncated>{next_page(key)}" if rest else ""
        return Reply.of(200, f"<ListBucketResult>{entry}{more}</ListBucketResult>")

    relay.answer = answer


@pytest.mark.parametrize(
    ("next_page", "deleted"),
    [
        ("<NextContinuationToken>{}</NextContinuationToken>", ["t/0-deleted", "t/b-deleted"]),
        ("<NextMarker>{}</NextMarker>", ["t/0-deleted", "t/b-deleted"]),
        ("", []),
    ],
    ids=["token", "version 1", "version 1 without a marker"],
)
def test_a_listing_is_followed_to_its_end(spark, s3, relay, next_page, deleted):
    for name in "a", "b+", "c":
        s3.put(f"t/{name}", name[0].encode() + b"\n")
    paged(relay, "t/", sorted(["t/a", "t/b+", "t/c", *deleted]), next_page.format)

    assert rows(spark.read.text(f"{s3.path}/t")) == [("a",), ("b",), ("c",)]


def test_a_listing_that_goes_nowhere_is_an_error(spark, s3, relay):
    paged(relay, "t/", ["t/a", "t/b"], lambda _: "<NextContinuationToken>!</NextContinuationToken>")

    with pytest.raises(PySparkException, match="no valid next page"):
        spark.read.text(f"{s3.path}/t").collect()


def test_more_keys_than_a_request_takes_are_all_deleted(s3, relay):
    keys = [f"{s3.prefix}t/{number}" for number in range(1001)]
    entries = "".join(f"<Contents><Key>{key}</Key><Size>1</Size></Contents>" for key in keys)

    def answer(request):
        if request.kind == "listing" and request.query["prefix"] == f"{s3.prefix}t/":
            return Reply.of(200, f"<ListBucketResult>{entries}</ListBucketResult>")
        if request.kind == "bulk delete":
            done = request.body.decode().replace("Object>", "Deleted>")
            return Reply.of(
                200, done.replace("Delete ", "DeleteResult ").replace("/Delete>", "/DeleteResult>")
            )

    relay.answer = answer

    assert relay.files.delete(f"{s3.path}/t", True)

    assert sorted(each.body.count(b"<Key>") for each in relay.sent("bulk delete")) == [1, 1000]
    assert relay.sent("DELETE") == []
