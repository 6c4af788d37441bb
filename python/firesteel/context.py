"""The application: its settings, its Hadoop configuration and its engine."""

import sys
import threading
import time
from collections.abc import Iterable
from typing import Any, ClassVar

from firesteel import _config_files, _missing, _native, files
from firesteel._alias import SPARK_VERSION
from firesteel.conf import SparkConf, _as_text
from firesteel.errors import PySparkValueError

_HADOOP_PREFIX = "spark.hadoop."


class _Settings:
    """The settings in force, kept in step with the engine."""

    def __init__(self, conf: dict[str, str]) -> None:
        self.conf = dict(conf)
        self.hadoop = _config_files.hadoop_defaults() | self._hadoop_keys(conf)
        self.engine = _native.Session(self._for_engine(self.conf, self.hadoop))
        self._lock = threading.Lock()

    @staticmethod
    def _hadoop_keys(conf: dict[str, Any]) -> dict[str, Any]:
        prefixed = (key for key in conf if key.startswith(_HADOOP_PREFIX))
        return {key.removeprefix(_HADOOP_PREFIX): conf[key] for key in prefixed}

    @staticmethod
    def _for_engine(conf: dict[str, str], hadoop: dict[str, str]) -> dict[str, str]:
        own = {key: value for key, value in conf.items() if not key.startswith(_HADOOP_PREFIX)}
        return own | {_HADOOP_PREFIX + key: value for key, value in hadoop.items()}

    def update(
        self, conf: dict[str, str | None], hadoop: dict[str, str | None] | None = None
    ) -> None:
        """Apply changes, in which `None` unsets a key. If the engine refuses one, none is made."""

        def changed(old: dict[str, str], changes: dict[str, str | None]) -> dict[str, str]:
            return {key: value for key, value in {**old, **changes}.items() if value is not None}

        with self._lock:
            new = changed(self.conf, conf), changed(self.hadoop, hadoop or self._hadoop_keys(conf))
            self.engine.configure(self._for_engine(*new))
            self.conf, self.hadoop = new


class _HadoopConfiguration:
    """What `_jsc.hadoopConfiguration()` returns."""

    def __init__(self, settings: _Settings) -> None:
        self._settings = settings

    def set(self, name: str, value: Any) -> None:
        if value is None:
            raise PySparkValueError(f"The value of the Hadoop property {name} cannot be None.")
        self._settings.update({}, {name: _as_text(value)})

    setBoolean = setInt = setLong = set

    def unset(self, name: str) -> None:
        self._settings.update({}, {name: None})

    def get(self, name: str, defaultValue: str | None = None) -> str | None:
        return self._settings.hadoop.get(name, defaultValue)


class _JavaContext:
    def __init__(self, settings: _Settings) -> None:
        self._hadoop = _HadoopConfiguration(settings)

    def hadoopConfiguration(self) -> _HadoopConfiguration:
        return self._hadoop

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        _missing.refuse(f"the JVM call _jsc.{name}")


class SparkContext:
    """One running application. `SparkSession.builder` makes it if there is none."""

    _active_spark_context: ClassVar["SparkContext | None"] = None
    _lock: ClassVar = threading.RLock()

    version = SPARK_VERSION
    uiWebUrl: str | None = None

    def __init__(
        self,
        master: str | None = None,
        appName: str | None = None,
        sparkHome: str | None = None,
        pyFiles: Iterable[str] | None = None,
        environment: dict[str, Any] | None = None,
        batchSize: int = 0,
        serializer: Any = None,
        conf: SparkConf | None = None,
    ) -> None:
        self.startTime = int(time.time() * 1000)
        self.applicationId = f"local-{self.startTime}"
        self._conf = SparkConf().setAll(conf.getAll() if conf else [])
        given = {"spark.master": master, "spark.app.name": appName}
        self._conf.setAll((key, value) for key, value in given.items() if value)
        self._conf.setIfMissing("spark.master", "local[*]")
        self._conf.setIfMissing("spark.app.name", "pyspark-shell")
        self._conf.setIfMissing("spark.app.id", self.applicationId)
        settings = dict(self._conf.getAll())
        self.master, self.appName = settings["spark.master"], settings["spark.app.name"]

        with self._lock:
            if SparkContext._active_spark_context is not None:
                raise PySparkValueError(
                    "A SparkContext is already running. Use SparkContext.getOrCreate(), or stop it."
                )
            self._settings = _Settings(settings)
            self._jsc = _JavaContext(self._settings)
            files._add_from_settings(settings)
            for path in pyFiles or []:
                self.addPyFile(path)
            SparkContext._active_spark_context = self
        if not self.master.startswith("local"):
            notice = f"the master {self.master} is a JVM cluster, so the job runs in this process"
            print(f"firesteel: {notice}", file=sys.stderr)

    @classmethod
    def getOrCreate(cls, conf: SparkConf | None = None) -> "SparkContext":
        with cls._lock:
            return SparkContext._active_spark_context or cls(conf=conf)

    @property
    def defaultParallelism(self) -> int:
        return self._settings.engine.default_parallelism()

    def getConf(self) -> SparkConf:
        return SparkConf(loadDefaults=False).setAll(self._conf.getAll())

    def setLogLevel(self, logLevel: str) -> None:
        """Accepted for Spark's sake: firesteel writes no log."""

    def addFile(self, path: str, recursive: bool = False) -> None:
        """Make a local file available through `SparkFiles.get`."""
        files._add_file(path)

    def addPyFile(self, path: str) -> None:
        """Make a local `.py` file or archive importable."""
        files._add_python_file(path)

    def stop(self) -> None:
        """End the application, so that another can start with other settings."""
        with self._lock:
            if SparkContext._active_spark_context is self:
                SparkContext._active_spark_context = None

    def __enter__(self) -> "SparkContext":
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def __repr__(self) -> str:
        return f"<SparkContext master={self.master} appName={self.appName}>"


_missing.members(
    SparkContext,
    "_gateway _jvm accumulator addArchive binaryFiles broadcast cancelAllJobs cancelJobGroup"
    " emptyRDD hadoopFile newAPIHadoopRDD parallelize pickleFile range runJob sequenceFile"
    " setCheckpointDir setJobDescription setJobGroup setLocalProperty statusTracker textFile union"
    " wholeTextFiles",
)
