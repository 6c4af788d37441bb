"""The application: its settings, its Hadoop configuration and its engine."""

import atexit
import contextlib
import copy
import functools
import sys
import threading
import time
import weakref
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

from firesteel import _config_files, _missing, _native, _workers, accumulators, files
from firesteel._alias import SPARK_VERSION
from firesteel._cluster.link import Link
from firesteel._jvm.configuration import Configuration
from firesteel._jvm.objects import JavaObject
from firesteel._rdd_methods import RDDMethods
from firesteel.broadcast import Broadcast, _create_broadcast
from firesteel.conf import SparkConf
from firesteel.errors import PySparkRuntimeError, PySparkValueError
from firesteel.status import StatusTracker

if TYPE_CHECKING:
    from firesteel._jvm.view import Gateway, View
    from firesteel._temporary import Folder

T = TypeVar("T")

TIME_ZONE = "spark.sql.session.timeZone"
_HADOOP_PREFIX = "spark.hadoop."
_JAVA_ZONE = "user.timezone"
_WORKER_MEMORY = "spark.python.worker.memory"


class _Settings:
    """The settings in force, kept in step with the engine."""

    def __init__(self, conf: dict[str, str], driver: _native.Driver | None) -> None:
        self.conf = dict(conf)
        self.hadoop = _config_files.hadoop_defaults() | self._hadoop_keys(conf)
        self.java_properties = _config_files.java_properties(conf)
        self.engine = _native.Session(self._for_engine(self.conf, self.hadoop), driver)
        self._lock = threading.Lock()
        # Hadoop's configuration belongs to the application, so its changes reach these too.
        self._others: weakref.WeakSet[_Settings] = weakref.WeakSet()

    def for_new_session(self, conf: dict[str, str]) -> "_Settings":
        other = copy.copy(self)
        other.conf, other._lock, other._others = dict(conf), threading.Lock(), weakref.WeakSet()
        other.engine = self.engine.new_session(other._for_engine(conf, other.hadoop))
        self._others.add(other)
        return other

    @property
    def local_zone(self) -> str:
        """The session's time zone while no setting names one."""
        return self.java_properties.get(_JAVA_ZONE) or self.engine.system_zone()

    def is_on(self, key: str) -> bool:
        """For a setting that is on by default."""
        return self.conf.get(key, "").strip().lower() != "false"

    @staticmethod
    def _hadoop_keys(conf: dict[str, Any]) -> dict[str, Any]:
        prefixed = (key for key in conf if key.startswith(_HADOOP_PREFIX))
        return {key.removeprefix(_HADOOP_PREFIX): conf[key] for key in prefixed}

    def _for_engine(self, conf: dict[str, str], hadoop: dict[str, str]) -> dict[str, str]:
        own = {key: value for key, value in conf.items() if not key.startswith(_HADOOP_PREFIX)}
        if zone := self.java_properties.get(_JAVA_ZONE):
            own.setdefault(TIME_ZONE, zone)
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
        for other in list(self._others) if hadoop else ():
            other.update({}, hadoop)


class _HadoopConfiguration(Configuration):
    """What `_jsc.hadoopConfiguration()` returns: the properties that the engine uses."""

    def __init__(self, settings: _Settings) -> None:
        self._settings, self._engine = settings, settings.engine

    def _properties(self) -> dict[str, str]:
        return self._settings.hadoop

    def _change(self, name: str, value: str | None) -> None:
        self._settings.update({}, {name: value})


class _JavaContext(JavaObject):
    _java_name = "_jsc"

    def __init__(self, settings: _Settings) -> None:
        self._hadoop = _HadoopConfiguration(settings)

    def hadoopConfiguration(self) -> _HadoopConfiguration:
        return self._hadoop


class SparkContext(RDDMethods):
    """One running application. `SparkSession.builder` makes it if there is none."""

    _active_spark_context: ClassVar["SparkContext | None"] = None
    _lock: ClassVar = threading.RLock()

    version = SPARK_VERSION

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
        self._conf.setAll((f"spark.executorEnv.{k}", v) for k, v in (environment or {}).items())
        self._conf.setIfMissing("spark.master", "local[*]")
        self._conf.setIfMissing("spark.app.name", "pyspark-shell")
        self._conf.setIfMissing("spark.app.id", self.applicationId)
        settings = dict(self._conf.getAll())
        self.master, self.appName = settings["spark.master"], settings["spark.app.name"]

        # If a step fails, those before it are undone.
        with self._lock, contextlib.ExitStack() as cleanup:
            if SparkContext._active_spark_context is not None:
                raise PySparkValueError(
                    "A SparkContext is already running. Use SparkContext.getOrCreate(), or stop it."
                )
            self._link = Link(settings)
            cleanup.callback(self._link.close)
            self.applicationId = settings["spark.app.id"]
            self._conf.set("spark.app.id", self.applicationId)
            self._settings = _Settings(settings, self._link.driver)
            self._jsc = _JavaContext(self._settings)
            self._workers = _workers.Workers(self._settings.engine, settings)
            self._checkpoint_dir = settings.get("spark.checkpoint.dir")
            # Those of firesteel-submit belong to the script, and outlast its applications.
            cleanup.callback(files._keep_only, set(files._added))
            files._add_from_settings(settings)
            self._workers.configure()
            for path in pyFiles or []:
                self.addPyFile(path)
            self._monitor = _native.Monitor(self._settings.engine, self._link.driver)
            atexit.register(self._monitor.stop)
            SparkContext._active_spark_context = self
            self._cleanup = cleanup.pop_all()
        if not self.master.startswith("local") and not self._link.driver:
            why = "has no yarn-site.xml" if self.master.startswith("yarn") else "is a JVM cluster"
            notice = f"the master {self.master} {why}, so the job runs in this process"
            print(f"firesteel: {notice}", file=sys.stderr)

    @classmethod
    def getOrCreate(cls, conf: SparkConf | None = None) -> "SparkContext":
        with cls._lock:
            return SparkContext._active_spark_context or cls(conf=conf)

    @property
    def defaultParallelism(self) -> int:
        return self._settings.engine.default_parallelism()

    @property
    def uiWebUrl(self) -> str | None:
        return self._monitor.url

    def statusTracker(self) -> StatusTracker:
        return StatusTracker(self._monitor)

    def cancelJobGroup(self, groupId: str) -> None:
        self._monitor.cancel(str(groupId))

    def cancelAllJobs(self) -> None:
        self._monitor.cancel(None)

    def getConf(self) -> SparkConf:
        return SparkConf(loadDefaults=False).setAll(self._conf.getAll())

    def setLogLevel(self, logLevel: str) -> None:
        """The level of the script's own Log4j loggers. firesteel itself writes no log."""
        from firesteel._jvm import log4j

        log4j.set_root_level(logLevel)

    @functools.cached_property
    def _gateway(self) -> "Gateway":
        from firesteel._jvm.view import Gateway

        return Gateway(self._settings.engine)

    @property
    def _jvm(self) -> "View":
        return self._gateway.jvm

    def addFile(self, path: str, recursive: bool = False) -> None:
        """Make a local file available through `SparkFiles.get`."""
        files._add_file(path)

    def addPyFile(self, path: str) -> None:
        """Make a local `.py` file or archive importable."""
        files._add_python_file(path)
        self._workers.configure()

    @property
    def listFiles(self) -> list[str]:
        return [f"file:{link.readlink()}" for link in files._added]

    def broadcast(self, value: T) -> Broadcast[T]:
        """A value that is pickled once, and that each worker loads once."""
        from firesteel import _pickling

        return _create_broadcast(value, self._scratch.path, _pickling.dump)

    @functools.cached_property
    def _scratch(self) -> "Folder":
        """For broadcasts and local data. It lasts until `stop`."""
        from firesteel import _temporary

        return self._cleanup.enter_context(_temporary.folder(self._settings.conf))

    def accumulator(
        self, value: T, accum_param: accumulators.AccumulatorParam[T] | None = None
    ) -> accumulators.Accumulator[T]:
        return accumulators._create(value, accum_param)

    def setLocalProperty(self, key: str, value: str | None) -> None:
        """For the functions that this thread hands over from now on. `None` removes it."""
        self._workers.properties.pop(key, None)
        if value is not None:
            self._workers.properties[key] = value

    def getLocalProperty(self, key: str) -> str | None:
        return self._workers.properties.get(key)

    def setJobDescription(self, value: str | None) -> None:
        self.setLocalProperty("spark.job.description", value)

    def setJobGroup(self, groupId: str, description: str, interruptOnCancel: bool = False) -> None:
        self.setLocalProperty("spark.jobGroup.id", groupId)
        self.setJobDescription(description)

    def setCheckpointDir(self, dirName: str) -> None:
        """It allows `RDD.checkpoint`, which keeps its data where the caches are."""
        self._checkpoint_dir = dirName

    def getCheckpointDir(self) -> str | None:
        return self._checkpoint_dir

    def sparkUser(self) -> str:
        import getpass

        return getpass.getuser()

    def _worker_bytes(self) -> int:
        """How much a worker holds of a shuffle before it spills."""
        return _native.parse_size(_WORKER_MEMORY, self._settings.conf.get(_WORKER_MEMORY, "128m"))

    def _check_barrier(self, partitions: int) -> None:
        if partitions > (slots := self._settings.engine.concurrency()):
            message = (
                f"A barrier runs all its {partitions} partitions at once, but only {slots} can run."
            )
            raise PySparkRuntimeError(message)

    def __reduce__(self) -> Any:
        return _workers.refuse_pickling(self)

    def stop(self) -> None:
        """End the application, so that another can start with other settings."""
        with self._lock:
            if SparkContext._active_spark_context is self:
                SparkContext._active_spark_context = None
        atexit.unregister(self._monitor.stop)
        self._monitor.stop()
        self._settings.engine.end_idle_workers()
        _native.clear_cache(self._settings.engine)
        self._cleanup.close()

    def __enter__(self) -> "SparkContext":
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def __repr__(self) -> str:
        return f"<SparkContext master={self.master} appName={self.appName}>"

    def _repr_html_(self) -> str:
        return self._card("SparkContext")

    def _card(self, title: str) -> str:
        from firesteel import _html

        engine = f"firesteel {_native.VERSION}, with the API of PySpark {self.version}"
        facts = {"Version": engine, "Master": self.master, "Name": self.appName}
        return _html.card(title, facts, self.uiWebUrl)


_missing.members(
    SparkContext,
    "PACKAGE_EXTENSIONS addArchive addJobTag cancelJobsWithTag"
    " clearJobTags dump_profiles getJobTags getSystemProperty listArchives removeJobTag resources"
    " setInterruptOnCancel setSystemProperty show_profiles",
)
