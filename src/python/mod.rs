//! `netrig._native`, on which the Python package in `python/netrig` is built.
#![forbid(unsafe_code)]

mod inward;
mod outward;
mod session;
mod worker;

use std::ffi::OsString;
use std::io::Write;

use pyo3::prelude::*;

#[global_allocator]
static ALLOCATOR: crate::kernels::Allocator = crate::cli::ALLOCATOR;

pyo3::create_exception!(
    netrig,
    Error,
    pyo3::exceptions::PyException,
    "A fault in a script or its data. Its text is what the command line would show."
);

/// Runs a command line, and gives its exit status.
#[pyfunction]
fn main(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
    py.detach(|| {
        let status = crate::cli::main(arguments);
        // Rust does this itself only at the end of a program of its own.
        let _ = std::io::stdout().flush();
        status
    })
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{Error, inward::Given, main, outward::Figure, session::Session};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
