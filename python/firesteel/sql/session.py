"""The entry point."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, cast

from firesteel import _missing, _native, _workers
from firesteel._contracts import BaseRDD
from firesteel._jvm.objects import Unknown
from firesteel.conf import SparkConf, _as_text
from firesteel.context import SparkContext, _Settings
from firesteel.errors import PySparkRuntimeError
from firesteel.sql import _local_data, _sql_text
from firesteel.sql._lengths import refuse_lengths
from firesteel.sql.catalog import Catalog
from firesteel.sql.conf import RuntimeConfig
from firesteel.sql.dataframe import DataFrame
from firesteel.sql.readwriter import DataFrameReader
from firesteel.sql.tvf import TableValuedFunction
from firesteel.sql.types import DataType, _as_type
from firesteel.sql.udf import UDFRegistration

if TYPE_CHECKING:
    from firesteel._jvm.view import View
    from firesteel.rdd import RDD
    from firesteel.sql._data_sources import DataSourceRegistration
    from firesteel.sql.udtf import UDTFRegistration


class _NewBuilder:
    def __get__(self, instance: object, owner: type) -> "SparkSession.Builder":
        return SparkSession.Builder()


class SparkSession:
    """Made by `SparkSession.builder.getOrCreate()`."""

    class Builder:
        def __init__(self) -> None:
            self._options: dict[str, str] = {}

        def config(
            self,
            key: str | None = None,
            value: Any = None,
            conf: SparkConf | None = None,
            *,
            map: Mapping[str, Any] | None = None,
        ) -> "SparkSession.Builder":
            pairs = conf.getAll() if conf else map.items() if map else [(key, value)]
            self._options |= {k: _as_text(v) for k, v in pairs if k and v is not None}
            return self

        def master(self, master: str) -> "SparkSession.Builder":
            return self.config("spark.master", master)

        def appName(self, name: str) -> "SparkSession.Builder":
            return self.config("spark.app.name", name)

        def enableHiveSupport(self) -> "SparkSession.Builder":
            return self.config("spark.sql.catalogImplementation", "hive")

        def getOrCreate(self) -> "SparkSession":
            """The running session, with these settings added, or else a new one."""
            with SparkContext._lock:
                context = SparkContext.getOrCreate(SparkConf().setAll(self._options.items()))
                session = SparkSession.getActiveSession()
                options = session.conf._without_static(self._options) if session else self._options
                context._settings.update(dict(options))
                return session or SparkSession(context)

    builder = _NewBuilder()
    version = SparkContext.version

    _active: ClassVar["SparkSession | None"] = None
    _jsparkSession = Unknown("_jsparkSession")

    def __init__(self, sparkContext: SparkContext, *, _settings: _Settings | None = None) -> None:
        self.sparkContext = self._sc = sparkContext
        self.conf = RuntimeConfig(_settings or sparkContext._settings)
        self._first_settings = self.conf.getAll
        self._jsc = sparkContext._jsc
        self._engine = self.conf._settings.engine
        SparkSession._active = SparkSession.getActiveSession() or self

    def newSession(self) -> "SparkSession":
        """One with its own settings, temporary views and functions. Tables and caches are shared."""
        context = self.sparkContext
        first = SparkSession._of(context)._first_settings
        return SparkSession(context, _settings=context._settings.for_new_session(first))

    @classmethod
    def getActiveSession(cls) -> "SparkSession | None":
        session = SparkSession._active
        is_running = session and session.sparkContext is SparkContext._active_spark_context
        return session if is_running else None

    @classmethod
    def active(cls) -> "SparkSession":
        if session := cls.getActiveSession():
            return session
        raise PySparkRuntimeError("No session is running.", "NO_ACTIVE_OR_DEFAULT_SESSION")

    @staticmethod
    def _of(context: SparkContext) -> "SparkSession":
        """The context's session, made if there is none."""
        active = SparkSession.getActiveSession()
        return active if active and active.sparkContext is context else SparkSession(context)

    @property
    def read(self) -> DataFrameReader:
        return DataFrameReader(self)

    @property
    def tvf(self) -> TableValuedFunction:
        return TableValuedFunction(self)

    def range(
        self, start: int, end: int | None = None, step: int = 1, numPartitions: int | None = None
    ) -> DataFrame:
        """One column, `id`, with the numbers of Python's `range`."""
        start, end = (0, start) if end is None else (start, end)
        return self._data_frame(self._engine.range(int(start), int(end), int(step), numPartitions))

    def createDataFrame(
        self,
        data: Any,
        schema: DataType | str | Sequence[str] | None = None,
        samplingRatio: float | None = None,
        verifySchema: bool = True,
    ) -> DataFrame:
        """A DataFrame from rows, an RDD, a pandas DataFrame, or whatever has Arrow's C stream.

        Types that `schema` does not give are inferred from every local row, and every value is checked.

        >>> spark.createDataFrame([(1, "a")], "id int, name string")
        DataFrame[id: int, name: string]
        """
        if isinstance(schema, DataType | str):
            refuse_lengths(self._engine, _as_type(schema))
        if isinstance(data, BaseRDD):
            from firesteel.sql import _from_rdd

            return _from_rdd.data_frame(self, cast("RDD[Any]", data), schema, samplingRatio)
        if _local_data.is_stream(data):
            from firesteel.sql import _arrow_stream

            return self._data_frame(_arrow_stream.frame(self, data, schema))
        return self._data_frame(_local_data.frame(self._engine, data, schema))

    def sql(
        self,
        sqlQuery: str,
        args: Mapping[str, Any] | Sequence[Any] | None = None,
        **kwargs: Any,
    ) -> DataFrame:
        """Run a statement. `args` fill `:name` or `?`, and `kwargs` fill `{name}`, as values.

        >>> spark.sql("SELECT id FROM range(5) WHERE id > :least", {"least": 3}).collect()
        [Row(id=4)]
        """
        return _sql_text.run(self, sqlQuery, args, kwargs)

    def table(self, tableName: str) -> DataFrame:
        return self.read.table(tableName)

    @property
    def catalog(self) -> Catalog:
        return Catalog(self)

    @property
    def udf(self) -> UDFRegistration:
        return UDFRegistration(self)

    @property
    def udtf(self) -> "UDTFRegistration":
        from firesteel.sql.udtf import UDTFRegistration

        return UDTFRegistration(self)

    @property
    def dataSource(self) -> "DataSourceRegistration":
        from firesteel.sql._data_sources import DataSourceRegistration

        return DataSourceRegistration(self)

    @property
    def _jvm(self) -> "View":
        return self.sparkContext._jvm

    def _repr_html_(self) -> str:
        return self.sparkContext._card("SparkSession")

    def __reduce__(self) -> Any:
        return _workers.refuse_pickling(self)

    def _data_frame(self, frame: _native.Frame) -> DataFrame:
        return DataFrame(frame, self)

    def stop(self) -> None:
        self.sparkContext.stop()

    def __enter__(self) -> "SparkSession":
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()


_missing.members(
    SparkSession,
    "addArtifact addArtifacts addTag clearProgressHandlers clearTags client copyFromLocalToFs"
    " emptyDataFrame getTags interruptAll interruptOperation interruptTag"
    " profile readStream registerProgressHandler removeProgressHandler removeTag streams",
)
_missing.members(SparkSession.Builder, "create remote")
