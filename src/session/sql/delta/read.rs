//! Reading a Delta table: as it is, as it was, or its changes.

use std::sync::Arc;

use datafusion::common::ScalarValue;

use super::{DeltaTable, frame_of};
use crate::connectors::delta::{
    CHANGE_TYPE, DeltaSource, FeedRange, IMPLIED_CHANGE_TYPE, Log, Travel,
};
use crate::error::{Class, Error, Result};
use crate::events::Job;
use crate::plan::{AsOf, DataType, Expr, ExprRef, Name, ReadRequest, Step, Target};
use crate::resolve::constant;
use crate::session::sql::Builder;
use crate::session::{Frame, Session};
use crate::settings::Options;

impl Session {
    pub(in crate::session) async fn read_delta(
        self: &Arc<Self>,
        request: &ReadRequest,
        job: &Job,
    ) -> Result<Frame> {
        if request.schema.is_some() {
            let message = "A Delta table has its own schema, so a reader cannot give one.";
            return Err(Class::Analysis.error("_LEGACY_ERROR_TEMP_2242", message));
        }
        let path = match (&request.paths[..], request.options.get("path")) {
            ([path], _) => path,
            ([], Some(path)) => path,
            _ => return Err(Error::argument("A Delta table is read from one path, its folder's.")),
        };
        let builder = Builder::new(self, job);
        let mut log = builder.log_at(path, &request.options).await?;
        let mut travel = builder.travel_in(&log.options, "versionAsOf", "timestampAsOf")?;
        if let Some((folder, suffix)) = path.rsplit_once('@')
            && let (None, Some(named)) = (travel, builder.travel_named(suffix)?)
            && log.find(job).await?.is_none()
        {
            (log, travel) = (builder.log_at(folder, &request.options).await?, Some(named));
        }
        builder.rows_of_log(&log, travel).await
    }
}

impl Builder<'_> {
    pub(in crate::session::sql) async fn read_delta_table(
        &self,
        table: &DeltaTable,
    ) -> Result<Frame> {
        if table.log.options.get("path").is_some() {
            return Err(Error::unsupported("the option path in reading a table"));
        }
        let travel = self.travel_in(&table.log.options, "versionAsOf", "timestampAsOf")?;
        self.rows_of_log(&table.log, travel).await
    }

    pub(in crate::session::sql) async fn table_as_of(
        &self,
        name: &Name,
        as_of: &AsOf,
    ) -> Result<Frame> {
        let table = self.delta_target(&Target { name: name.clone(), ..Target::default() }).await?;
        let rows = self.rows_of_log(&table.log, Some(self.travel(as_of)?)).await?;
        self.steps(rows, [Step::Alias(table.qualifier)]).await
    }

    /// A number is a version, and anything else a time.
    pub(in crate::session::sql) async fn table_changes(
        &self,
        name: &Name,
        start: &ExprRef,
        end: Option<&ExprRef>,
    ) -> Result<Frame> {
        let table = self.delta_target(&Target { name: name.clone(), ..Target::default() }).await?;
        let bound = |value: &ExprRef| match constant(value, &self.context())? {
            Some(literal) if literal.data_type.is_integral() => {
                self.travel(&AsOf::Version(value.clone()))
            }
            _ => self.travel(&AsOf::Time(value.clone())),
        };
        self.feed(&table.log, FeedRange { start: bound(start)?, end: end.map(bound).transpose()? })
            .await
    }

    async fn rows_of_log(&self, log: &Log, travel: Option<Travel>) -> Result<Frame> {
        let options = &log.options;
        let is_feed = options.flag("readChangeFeed", options.flag("readChangeData", false)?)?;
        let start = self.travel_in(options, "startingVersion", "startingTimestamp")?;
        let end = self.travel_in(options, "endingVersion", "endingTimestamp")?;
        let source = match (is_feed, start, travel) {
            (true, Some(start), None) => return self.feed(log, FeedRange { start, end }).await,
            (true, ..) => {
                let message = "readChangeFeed needs startingVersion or startingTimestamp, and takes no other version.";
                return Err(Class::Analysis.error("DELTA_NO_START_FOR_CDC_READ", message));
            }
            _ if start.or(end).is_some() => {
                return Err(Error::argument(
                    "A starting or an ending version needs the option readChangeFeed.",
                ));
            }
            (.., Some(travel)) => DeltaSource::at(log, &log.travel(travel, self.job).await?),
            (.., None) => DeltaSource::latest(log, &*log.current(self.job).await?),
        };
        self.with_chars_padded(frame_of(self.session, source)?).await
    }

    async fn feed(&self, log: &Log, range: FeedRange) -> Result<Frame> {
        let latest = log.current(self.job).await?;
        let (table, parts) =
            self.job.unless_cancelled(log.run(move |log| log.feed(&range, &latest))).await?;
        let kind = Expr::call("coalesce", [IMPLIED_CHANGE_TYPE, CHANGE_TYPE].map(Expr::named));
        let steps = [
            Step::WithColumns(vec![(CHANGE_TYPE.to_owned(), kind)]),
            Step::DropNamed(vec![IMPLIED_CHANGE_TYPE.to_owned()]),
        ];
        self.steps(frame_of(self.session, DeltaSource::of_parts(log, &table, parts))?, steps).await
    }

    pub(super) fn travel(&self, as_of: &AsOf) -> Result<Travel> {
        let (value, to, condition) = match as_of {
            AsOf::Version(value) => (value, DataType::Long, "DELTA_VERSION_INVALID"),
            AsOf::Time(value) => (value, DataType::Timestamp, "DELTA_TIMESTAMP_INVALID"),
        };
        let cast = Expr::Cast { value: value.clone(), to, null_on_error: true };
        match constant(&cast, &self.context())?.map(|literal| literal.value) {
            Some(ScalarValue::Int64(Some(version))) => Ok(Travel::Version(version)),
            Some(ScalarValue::TimestampMicrosecond(Some(micros), _)) => {
                Ok(Travel::Time(micros.div_euclid(1000)))
            }
            _ => Err(Class::Analysis
                .error(condition, format!("{value} is no constant version or time."))),
        }
    }

    fn travel_in(&self, options: &Options, version: &str, time: &str) -> Result<Option<Travel>> {
        let text = |key| options.get(key).map(|text| Expr::literal(text, DataType::String));
        match (text(version), text(time)) {
            (Some(_), Some(_)) => Err(Class::IllegalArgument.error(
                "DELTA_ONEOF_IN_TIMETRAVEL",
                format!("Give {version} or {time}, not both."),
            )),
            (version, time) => version
                .map(AsOf::Version)
                .or(time.map(AsOf::Time))
                .map(|it| self.travel(&it))
                .transpose(),
        }
    }

    /// What follows the `@` of a path: `v12`, or a time as `yyyyMMddHHmmssSSS`.
    fn travel_named(&self, suffix: &str) -> Result<Option<Travel>> {
        if let Some(version) = suffix.strip_prefix(['v', 'V']).and_then(|it| it.parse().ok()) {
            return Ok(Some(Travel::Version(version)));
        }
        let time = jiff::civil::DateTime::strptime("%Y%m%d%H%M%S%f", suffix)
            .ok()
            .filter(|_| suffix.len() == 17);
        time.map(|time| {
            self.travel(&AsOf::Time(Expr::literal(time.to_string().as_str(), DataType::String)))
        })
        .transpose()
    }
}
