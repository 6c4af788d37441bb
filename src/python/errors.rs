//! Engine errors as the classes of `firesteel.errors`.

use pyo3::prelude::*;

use crate::error::{Class, Error};

impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        let class = match &error {
            Error::User { class, .. } => match class {
                Class::Analysis => "AnalysisException",
                Class::Parse => "ParseException",
                Class::IllegalArgument => "IllegalArgumentException",
                Class::Arithmetic => "ArithmeticException",
                Class::ArrayIndex => "ArrayIndexOutOfBoundsException",
                Class::DateTime => "DateTimeException",
                Class::NumberFormat => "NumberFormatException",
                Class::Runtime => "SparkRuntimeException",
                Class::UnsupportedOperation => "UnsupportedOperationException",
                Class::Python => "PythonException",
                Class::Upgrade => "SparkUpgradeException",
                Class::Conflict => "_of_conflict",
                Class::Type => "PySparkTypeError",
                Class::Value => "PySparkValueError",
            },
            Error::Unsupported(_) => "PySparkNotImplementedError",
            Error::DataLoss(_) | Error::SchemaMiss(_) => "DataLossError",
            Error::External(_) | Error::Restart(_) | Error::Cancelled => "SparkRuntimeException",
            Error::Internal(_) => "UnknownException",
        };
        let is_conflict = matches!(error, Error::User { class: Class::Conflict, .. });
        let module = if is_conflict { "firesteel._delta.exceptions" } else { "firesteel.errors" };
        Python::attach(|py| {
            let raised = py.import(module).and_then(|errors| {
                errors.call_method1(class, (error.to_string(), error.condition()))
            });
            raised.map_or_else(|failure| failure, PyErr::from_value)
        })
    }
}
