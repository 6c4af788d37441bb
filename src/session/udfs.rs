//! The Python functions and data sources that a session knows by name.

use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::RwLock;

use super::Session;
use crate::connectors::{Connector, PythonFormat};
use crate::error::{Class, Result};
use crate::plan::{Batching, Expr, ExprRef, Step, TableFunction, TableFunctionCall, Udf};
use crate::settings::{ARROW_BATCH_ROWS, DEFAULT_FORMAT};

const BUILT_IN_FORMATS: [&str; 9] =
    ["avro", "binaryfile", "csv", "delta", "json", "orc", "parquet", "text", "xml"];

/// Names ignore case, and a later entry replaces an earlier one.
pub struct Registry<T>(RwLock<HashMap<String, T>>);

impl<T> Default for Registry<T> {
    fn default() -> Self {
        Self(RwLock::default())
    }
}

impl<T: Clone> Registry<T> {
    pub fn register(&self, name: &str, entry: T) {
        self.0.write().insert(name.to_lowercase(), entry);
    }

    pub fn get(&self, name: &str) -> Option<T> {
        self.0.read().get(&name.to_lowercase()).cloned()
    }

    /// Says whether there was one.
    pub fn remove(&self, name: &str) -> bool {
        self.0.write().remove(&name.to_lowercase()).is_some()
    }

    pub fn names(&self) -> Vec<String> {
        self.0.read().keys().cloned().collect()
    }

    pub fn is_empty(&self) -> bool {
        self.0.read().is_empty()
    }
}

impl Session {
    pub fn register_format(&self, name: &str, format: Arc<dyn PythonFormat>) -> Result<()> {
        let lower = name.to_lowercase();
        if BUILT_IN_FORMATS.contains(&lower.as_str()) || Connector::of_format(name).is_some() {
            let message =
                format!("The format {name} is built in. Give the data source another name.");
            return Err(Class::Analysis.error("DATA_SOURCE_ALREADY_EXISTS", message));
        }
        self.python_formats.register(name, format);
        Ok(())
    }

    /// The registered data source that a reader's or a writer's format names, and that name.
    pub fn python_format(&self, format: Option<&str>) -> Option<(String, Arc<dyn PythonFormat>)> {
        let settings = self.configuration().settings;
        let name = format.or(settings.get(DEFAULT_FORMAT))?;
        Some((name.to_owned(), self.python_formats.get(name)?))
    }

    pub fn python_batching(&self) -> Result<Batching> {
        let configuration = self.configuration();
        let rows = configuration.settings.parsed::<i64>(ARROW_BATCH_ROWS)?;
        Ok(Batching {
            rows: rows.and_then(|rows| usize::try_from(rows).ok()?.try_into().ok()),
            zone: configuration.context.rules.zone.id().to_owned(),
        })
    }

    /// A step keeps the functions that the names meant when it was taken. A `Column` belongs to no
    /// session, so its UDFs only now get their settings.
    pub(super) fn bind_python(&self, step: Step) -> Result<Step> {
        let mut step = self.as_table_function(&step).map_or(step, Step::TableFunction);
        if let Step::MapPython { function, .. } = &mut step {
            function.set_batching(&self.python_batching()?);
        }
        let (udfs, exprs) = (self.udfs.0.read(), step.exprs_mut());
        if !udfs.is_empty() || exprs.iter().any(|expr| expr.any(&calls_udf)) {
            let binder = Binder { udfs: &udfs, batching: self.python_batching()? };
            exprs.into_iter().for_each(|expr| *expr = binder.bind(expr));
        }
        Ok(step)
    }

    /// SQL text has a call in FROM as that of a generator.
    fn as_table_function(&self, step: &Step) -> Option<TableFunctionCall> {
        let Step::Generate { generator, outer, qualifier } = step else { return None };
        let (call, names) = generator.without_names();
        let (name, args) = call.as_call()?;
        let function: Arc<TableFunction> = self.table_functions.get(name)?;
        let with_keyword = |arg: &ExprRef| match arg.as_named_argument() {
            Some((keyword, value)) => (Some(keyword.to_owned()), value.clone()),
            None => (None, arg.clone()),
        };
        let args = args.iter().map(with_keyword).collect();
        Some(TableFunctionCall {
            function,
            args,
            names: names.to_vec(),
            qualifier: qualifier.clone(),
            outer: *outer,
        })
    }
}

fn calls_udf(expr: &Expr) -> bool {
    match expr {
        Expr::Window { function, .. } => calls_udf(function),
        other => matches!(other, Expr::Udf { .. }),
    }
}

struct Binder<'a> {
    udfs: &'a HashMap<String, Udf>,
    batching: Batching,
}

impl Binder<'_> {
    /// The UDF and its arguments, if the expression is a call that must change.
    fn unbound<'e>(&'e self, expr: &'e Expr) -> Option<(&'e Udf, &'e [ExprRef])> {
        match expr {
            Expr::Call { name, args } => Some((self.udfs.get(name)?, args)),
            Expr::Udf { udf, args } if udf.function.batching != self.batching => Some((udf, args)),
            _ => None,
        }
    }

    fn bind(&self, expr: &ExprRef) -> ExprRef {
        let all = |exprs: &[ExprRef]| exprs.iter().map(|expr| self.bind(expr)).collect();
        expr.replace(&mut |part| match &**part {
            Expr::Window { function, spec } if self.unbound(function).is_some() => {
                let mut spec = spec.clone();
                (spec.partition, spec.order) = (all(&spec.partition), all(&spec.order));
                Some(Arc::new(Expr::Window { function: self.bind(function), spec }))
            }
            other => {
                let (udf, args) = self.unbound(other)?;
                let mut udf = udf.clone();
                udf.function.set_batching(&self.batching);
                Some(Arc::new(Expr::Udf { udf, args: all(args) }))
            }
        })
    }
}
