"""Hadoop's Path and FileSystem, and Log4j, as scripts reach them through py4j."""

from pathlib import Path

from py4j.java_gateway import java_import
from py4j.protocol import Py4JJavaError
from run import raises


def hadoop(spark, tmp):
    """The file system, and a maker of paths in a folder that holds a few files."""
    for name in ("a/1.txt", "a/2.csv", "a/_SUCCESS", "b/3.txt", "top.txt"):
        Path(tmp, name).parent.mkdir(exist_ok=True)
        Path(tmp, name).write_text(name)
    package = spark._jvm.org.apache.hadoop.fs
    fs = package.FileSystem.get(spark._jsc.hadoopConfiguration())
    return fs, lambda name: package.Path(f"{tmp}/{name}")


def files(tmp):
    return sorted(str(path.relative_to(tmp)) for path in Path(tmp).rglob("[!.]*"))


def names(statuses):
    return statuses and sorted(status.getPath().getName() for status in statuses)


def thrown(call, *arguments):
    try:
        return call(*arguments)
    except Py4JJavaError as error:
        cause = error.java_exception
        return [cause.getClass().getName(), cause.getClass().getName() in str(error)]


def case_parts_of_paths(spark):
    make = spark._jvm.org.apache.hadoop.fs.Path
    texts = ["s3a://bucket/a//b/", "s3a://bucket", "s3a://bucket/", "/", "/a", "a", "a/b", "./a"]
    texts += ["file:///tmp/x y", "file:/tmp/100%", "hdfs://host:8020/a/../b/./c", "../a", "/a?b#c"]
    return [
        [
            str(path),
            path.getName(),
            str(path.getParent()),
            path.isAbsolute(),
            path.depth(),
            path.toUri().toString(),
            path.toUri().getScheme(),
            path.toUri().getAuthority(),
            path.toUri().getPath(),
        ]
        for path in map(make, texts)
    ]


def case_joined_paths(spark):
    make = spark._jvm.org.apache.hadoop.fs.Path
    pairs = [("s3a://b/a", "c"), ("s3a://b/a/", "/c"), ("s3a://b", "c"), ("a", "../c"), ("/", "c")]
    joined = [make(parent, child).toString() for parent, child in [*pairs, ("/a", "hdfs://h/c")]]
    return [
        joined,
        make(make("/a"), make("b")).suffix(".tmp").toString(),
        make(spark._jvm.java.net.URI("s3a://b/x%20y")).toString(),
        make("/a/").equals(make("/a")),
        make("/a") == make("/b"),
    ]


@raises
def case_an_empty_path(spark):
    return spark._jvm.org.apache.hadoop.fs.Path("")


def case_statuses(spark, tmp):
    fs, path = hadoop(spark, tmp)
    status = fs.getFileStatus(path("top.txt"))
    return [
        [fs.exists(path(name)) for name in ("a", "top.txt", "none")],
        [fs.isDirectory(path(name)) for name in ("a", "top.txt", "none")],
        [fs.isFile(path(name)) for name in ("a", "top.txt", "none")],
        [status.getLen(), status.isFile(), status.isDirectory(), status.isDir()],
        status.getPath().toString().replace(str(tmp), "TMP"),
        status.getModificationTime() // 1000 == int(Path(tmp, "top.txt").stat().st_mtime),
        [fs.getUri().toString(), fs.getScheme(), fs.makeQualified(path("a")).toString()[:6]],
        thrown(fs.getFileStatus, path("none")),
    ]


def case_listings(spark, tmp):
    fs, path = hadoop(spark, tmp)
    found, iterator = [], fs.listFiles(path(""), True)
    while iterator.hasNext():
        found.append(iterator.next())
    summary = fs.getContentSummary(path(""))
    return [
        [names(fs.listStatus(path(name))) for name in ("", "a", "top.txt")],
        thrown(fs.listStatus, path("none")),
        names(found),
        [summary.getLength(), summary.getFileCount(), summary.getDirectoryCount()],
    ]


def case_globs(spark, tmp):
    fs, path = hadoop(spark, tmp)
    patterns = ["*/*.txt", "a/*", "{a,b}/[12].*", "top.txt", "*.none", "none/*", "none"]
    found = [fs.globStatus(path(pattern)) for pattern in patterns]
    return [None if statuses is None else names(list(statuses)) for statuses in found]


def case_changes(spark, tmp):
    fs, path = hadoop(spark, tmp)
    return [
        [fs.mkdirs(path("c/d")), fs.mkdirs(path("a")), thrown(fs.mkdirs, path("top.txt"))],
        [fs.rename(path("a/1.txt"), path("one.txt")), fs.rename(path("a/2.csv"), path("c"))],
        [fs.delete(path("none"), True), thrown(fs.delete, path("b"), False)],
        [fs.delete(path("b"), True), fs.delete(path("a"))],
        [fs.createNewFile(path("flag")), fs.createNewFile(path("flag"))],
        files(tmp),
    ]


def case_renaming_nothing(spark, tmp):
    fs, path = hadoop(spark, tmp)
    return thrown(fs.rename, path("none"), path("other"))


def case_writing_a_file(spark, tmp):
    fs, path = hadoop(spark, tmp)
    stream = fs.create(path("new/note"))
    stream.write(bytearray("é,", "utf-8"))
    stream.writeBytes("text")
    stream.write(10)
    stream.close()
    fs.copyFromLocalFile(path("top.txt"), path("b"))
    refused = thrown(fs.create, path("top.txt"), False)
    return [Path(tmp, "new/note").read_text("utf-8"), refused, files(tmp)]


def case_one_file_with_a_fixed_name(spark, tmp):
    spark.range(3).coalesce(1).write.csv(f"{tmp}/out")
    jvm = spark.sparkContext._gateway.jvm
    java_import(jvm, "org.apache.hadoop.fs.*")
    java_import(jvm, "java.net.URI")
    fs = jvm.FileSystem.get(jvm.URI("file:///"), jvm.org.apache.hadoop.conf.Configuration())
    part = fs.globStatus(jvm.Path(f"{tmp}/out/part*"))[0].getPath()
    same = part.getFileSystem(spark._jsc.hadoopConfiguration())
    return [same.rename(part, jvm.Path(f"{tmp}/all.csv")), Path(tmp, "all.csv").read_text()]


def case_log_levels(spark):
    log4j = spark._jvm.org.apache.log4j
    logger = log4j.LogManager.getLogger("cases.levels")
    logger.setLevel(log4j.Level.WARN)
    child = log4j.Logger.getLogger("cases.levels.child")
    return [
        [logger.getName(), str(logger.getLevel()), child.getEffectiveLevel().toString()],
        [child.isInfoEnabled(), child.isEnabledFor(log4j.Level.ERROR)],
        [str(log4j.Level.toLevel(name)) for name in ("info", "OFF", "other")],
    ]
