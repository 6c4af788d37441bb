//! The extension module. A binding converts its arguments, calls one engine function, and
//! converts the result.

mod callbacks;
mod check;
mod cluster;
mod codec;
mod console;
mod data_sources;
mod delta;
mod endings;
mod errors;
mod expr;
mod file_system;
mod frame;
mod functions;
mod io;
mod jdbc;
mod monitor;
mod rdd;
mod run;
mod session;
mod sql;
mod table_functions;
mod values;

use pyo3::prelude::*;

#[pymodule(name = "_native")]
mod native {
    #[pymodule_export]
    use super::check::{
        check_function, expression_calls, is_connector, registered_functions, statement_needs,
    };
    #[pymodule_export]
    use super::cluster::{PyDriver, PyExecutor, PyScheduler, create_certificates};
    #[pymodule_export]
    use super::codec::{
        decode_columns, decode_table, encode_column, encode_rows, encode_table, infer_schema,
        naive_arrow_schema,
    };
    #[pymodule_export]
    use super::data_sources::{data_source_to_write, register_data_source};
    #[pymodule_export]
    use super::delta::{
        change_rows, create_delta_table, delta_location, delta_name_of_path, delta_statement,
        merge_rows,
    };
    #[pymodule_export]
    use super::expr::PyExpr;
    #[pymodule_export]
    use super::file_system::PyFileSystem;
    #[pymodule_export]
    use super::frame::{PyFrame, PyRowBatches};
    #[pymodule_export]
    use super::functions::{PyFunction, PyUdf};
    #[pymodule_export]
    use super::io::{check_save_mode, read, write};
    #[pymodule_export]
    use super::jdbc::{
        PyJdbcConnection, PyJdbcRows, PyJdbcStatement, jdbc_instant, jdbc_local_text,
    };
    #[pymodule_export]
    use super::monitor::{PyHistoryServer, PyMonitor, hide_if_secret, hide_secrets};
    #[pymodule_export]
    use super::rdd::{PyChunks, collect_elements, count_elements, iterate_chunks, local_chunks};
    #[pymodule_export]
    use super::session::PySession;
    #[pymodule_export]
    use super::sql::{
        clear_cache, create_view, current_database, drop_view, insert_into, save_as_table, sql,
        table, table_details, table_exists, table_keys, table_layout, table_name, uncache_table,
    };
    #[pymodule_export]
    use super::table_functions::PyTableFunction;
    #[pymodule_export]
    use super::values::variants::{variant_from_json, variant_to_json, variant_to_python};
    use super::*;

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pymodule_init]
    fn init(_module: &Bound<PyModule>) -> PyResult<()> {
        // Two crypto backends are linked, and rustls will not choose between them.
        let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
        crate::monitor::Progress::redirect(console::show);
        crate::allocator::return_memory_soon();
        Ok(())
    }

    #[pyfunction]
    fn parse_size(key: &str, text: &str) -> PyResult<usize> {
        Ok(crate::settings::parse_size(key, text)?)
    }

    /// DDL text as schema JSON.
    #[pyfunction]
    fn parse_schema(text: &str) -> PyResult<String> {
        let (data_type, texts) = crate::sql::parse_declared_schema(text)?;
        Ok(data_type.to_json_declaring(&texts).to_string())
    }
}
