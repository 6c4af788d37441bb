//! The extension module. A binding converts its arguments, calls one engine function, and
//! converts the result.

mod errors;
mod expr;
mod frame;
mod io;
mod run;
mod session;
mod sql;
mod values;

use pyo3::prelude::*;

#[pymodule(name = "_native")]
mod native {
    #[pymodule_export]
    use super::expr::PyExpr;
    #[pymodule_export]
    use super::frame::{PyFrame, PyRowBatches};
    #[pymodule_export]
    use super::io::{check_save_mode, read, write};
    #[pymodule_export]
    use super::session::PySession;
    #[pymodule_export]
    use super::sql::{
        create_view, current_database, drop_view, insert_into, is_managed, save_as_table, sql,
        table, table_name,
    };
    use super::*;

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pymodule_init]
    fn init(_module: &Bound<PyModule>) -> PyResult<()> {
        // Two crypto backends are linked, and rustls will not choose between them.
        let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
        Ok(())
    }

    /// DDL text as schema JSON.
    #[pyfunction]
    fn parse_schema(text: &str) -> PyResult<String> {
        Ok(crate::sql::parse_schema(text)?.to_json().to_string())
    }
}
