//! Tables, patterns and saved networks, in and out, as plain data.

mod cells;
mod columns;
mod delimited;
pub mod disk;
mod header;
mod json;
mod lens;
pub mod network;
pub mod patterns;
mod read;
#[cfg(test)]
mod tests;
mod workbook;
mod write;

use arcstr::ArcStr;

use crate::diagnostic::Diagnostic;
pub use cells::number;
pub use read::{Header, ReadOptions, read_table};
pub use write::write_table;

type Result<T> = std::result::Result<T, Diagnostic>;

/// Named columns of one length.
pub type Table = Vec<(ArcStr, Column)>;

#[derive(Clone, Debug, PartialEq)]
pub enum Column {
    /// NaN is a missing value.
    Numbers(Vec<f64>),
    Booleans(Vec<bool>),
    /// An empty text is a missing value. `fault` is set when the column looks as if it was meant to be
    /// numbers, and names the cell that is not one.
    Text {
        cells: Vec<ArcStr>,
        fault: Option<Box<Diagnostic>>,
    },
}

impl Column {
    pub fn text(cells: Vec<ArcStr>) -> Column {
        Column::Text { cells, fault: None }
    }

    pub fn rows(&self) -> usize {
        match self {
            Column::Numbers(cells) => cells.len(),
            Column::Booleans(cells) => cells.len(),
            Column::Text { cells, .. } => cells.len(),
        }
    }
}
