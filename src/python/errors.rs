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
                Class::Python => "PythonException",
                Class::Upgrade => "SparkUpgradeException",
                Class::Type => "PySparkTypeError",
                Class::Value => "PySparkValueError",
            },
            Error::Unsupported(_) => "PySparkNotImplementedError",
            Error::DataLoss(_) | Error::SchemaMiss(_) => "DataLossError",
            Error::External(_) | Error::Restart(_) | Error::Cancelled => "SparkRuntimeException",
            Error::Internal(_) => "UnknownException",
        };
        Python::attach(|py| {
            let raised = py.import("firesteel.errors").and_then(|errors| {
                errors.call_method1(class, (error.to_string(), error.condition()))
            });
            raised.map_or_else(|failure| failure, PyErr::from_value)
        })
    }
}
