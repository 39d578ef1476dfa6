//! Reading a table: from any format's rows of text to named, typed columns.

use std::path::Path;

use csv::StringRecord;

use super::columns::{Builder, Marks, Reading};
use super::delimited::Delimited;
use super::header::{self, Layout};
use super::{Column, Result, Table, cells, disk, json, workbook};
use crate::diagnostic::Diagnostic;

/// The most cells in one table.
pub(super) const MAX_CELLS: usize = 1 << 29;
/// How many rows the separator and the header are judged from.
const SAMPLE_ROWS: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Header {
    Find,
    Line(u64),
    Absent,
}

#[derive(Clone, Debug)]
pub struct ReadOptions {
    /// What stands for a missing value, besides an empty cell.
    pub missing: Vec<String>,
    pub header: Header,
    /// `.` or `,`, for a file that leaves it in doubt.
    pub decimal: Option<char>,
    pub sheet: Option<String>,
}

impl Default for ReadOptions {
    fn default() -> Self {
        let missing = cells::MISSING.map(String::from).to_vec();
        ReadOptions { missing, header: Header::Find, decimal: None, sheet: None }
    }
}

/// Takes a row's place and cells, and says whether to go on.
pub(super) type Visit<'a> = &'a mut dyn FnMut(u64, &StringRecord) -> Result<bool>;

/// Rows of text that can be gone through more than once. Places rise from row to row.
pub(super) trait Rows {
    fn each(&self, visit: Visit) -> Result<()>;
    fn line(&self, place: u64) -> u64;
    /// Such as `line 3 of trials.csv`.
    fn locate(&self, place: u64) -> String;

    /// The first rows that hold anything.
    fn sample(&self) -> Result<Vec<(u64, StringRecord)>> {
        let mut sample = Vec::new();
        self.each(&mut |place, row| {
            if !is_blank(row) {
                sample.push((place, row.clone()));
            }
            Ok(sample.len() < SAMPLE_ROWS)
        })?;
        Ok(sample)
    }
}

/// Numbered rows in memory.
pub(super) struct Held {
    pub rows: Vec<(u64, StringRecord)>,
    pub source: String,
}

impl Rows for Held {
    fn each(&self, visit: Visit) -> Result<()> {
        for (place, row) in &self.rows {
            if !visit(*place, row)? {
                break;
            }
        }
        Ok(())
    }

    fn line(&self, place: u64) -> u64 {
        place
    }

    fn locate(&self, place: u64) -> String {
        format!("row {place} of {}", self.source)
    }
}

fn is_blank(row: &StringRecord) -> bool {
    row.as_slice().trim_start().is_empty()
}

pub(super) fn too_large(path: &Path) -> Diagnostic {
    disk::unreadable(path, format!("it has more than the limit of {MAX_CELLS} cells"))
}

pub fn read_table(path: &Path, options: &ReadOptions) -> Result<Table> {
    let extension = disk::extension(path);
    if options.sheet.is_some() && extension != "xlsx" {
        return Err(Diagnostic::new("`sheet` is only for .xlsx files"));
    }
    let read = |rows: &dyn Rows, separator, header| {
        let layout = header::find(path, rows, separator, header)?;
        collect(path, rows, layout, &Reading::new(options, separator))
    };
    let mark = options.decimal.unwrap_or('.');
    match extension.as_str() {
        "xlsx" => read(&workbook::rows(path, options.sheet.as_deref(), mark)?, None, options.header),
        "json" => match json::rows(path, mark)? {
            held if held.rows[0].1.is_empty() => Ok(Table::new()),
            held => read(&held, None, Header::Line(0)),
        },
        "csv" | "tsv" | "txt" | "dat" => {
            let file = Delimited::open(path)?;
            read(&file, Some(file.separator), options.header)
        }
        _ => Err(disk::unreadable(path, "a table must be a .csv, .tsv, .txt, .dat, .xlsx or .json file")),
    }
}

fn collect(path: &Path, rows: &dyn Rows, layout: Layout, reading: &Reading) -> Result<Table> {
    let mut builders: Vec<Builder> = layout.names.iter().map(|_| Builder::default()).collect();
    let pass = |builders: &mut [Builder]| -> Result<()> {
        // Rows may end before the columns that have no name. Those are filled in only if they come to hold anything.
        let (mut count, mut width) = (0, 0);
        rows.each(&mut |place, row| {
            if place >= layout.start && !is_blank(row) {
                layout.check(rows, place, row)?;
                width = row.len().clamp(width, builders.len());
                if (count + 1) * width > MAX_CELLS {
                    return Err(too_large(path));
                }
                for (cell, builder) in row.iter().zip(builders.iter_mut()) {
                    builder.fill_to(count);
                    builder.push(cell, place, reading);
                }
                count += 1;
            }
            Ok(true)
        })?;
        builders[..width].iter_mut().for_each(|builder| builder.fill_to(count));
        Ok(())
    };
    pass(&mut builders)?;
    // Keeping every cell's text in case its column turns out to be text would triple the memory.
    let marks = builders.iter().map(Builder::marks).fold(Marks::default(), Marks::merge);
    if builders.iter_mut().fold(false, |again, builder| builder.settle(marks, reading) | again) {
        pass(&mut builders)?;
    }
    let mut table = Table::new();
    for (position, builder) in builders.into_iter().enumerate() {
        let name = layout.name(position);
        let column = builder.finish(&name, rows);
        let empty = matches!(&column, Column::Numbers(cells) if cells.iter().all(|cell| cell.is_nan()));
        if layout.names[position].is_empty() && empty {
            continue;
        }
        if table.first().is_some_and(|(_, first)| first.rows() != column.rows()) {
            return Err(disk::unreadable(path, "it changed while it was being read"));
        }
        table.push((name, column));
    }
    Ok(table)
}
