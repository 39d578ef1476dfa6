//! Writing a table so that R, pandas, spreadsheets and `read_table` all see the same values.

use std::fmt::Write as _;
use std::io::{self, Write};
use std::path::Path;

use csv::{QuoteStyle, WriterBuilder};
use serde_json::Value;

use super::{Column, Result, Table, cells, disk};
use crate::diagnostic::Diagnostic;

/// Every whole number below this is exact.
const EXACT: f64 = (1u64 << 53) as f64;

pub fn write_table(table: &Table, path: &Path) -> Result<()> {
    match disk::extension(path).as_str() {
        "csv" => disk::write_whole(path, |out| delimited(table, b',', out)),
        "tsv" => disk::write_whole(path, |out| delimited(table, b'\t', out)),
        "json" => disk::write_whole(path, |out| json(table, out)),
        _ => Err(Diagnostic::new(format!("cannot save a table as {}", path.display()))
            .help("end the name with .csv, .tsv or .json")),
    }
}

fn rows(table: &Table) -> usize {
    table.first().map_or(0, |(_, column)| column.rows())
}

fn is_whole(number: f64) -> bool {
    number.fract() == 0.0 && number.abs() < EXACT && number.to_bits() != (-0.0f64).to_bits()
}

fn delimited(table: &Table, separator: u8, out: &mut dyn Write) -> io::Result<()> {
    let is_text = |(_, column): &(_, Column)| matches!(column, Column::Text { .. });
    // Readers guess the separator, and these are the tables in which a label could pass for several cells.
    let misleading = table.iter().any(|(name, _)| name.contains([',', ';', '\t']));
    let lone = table.len() == 1 && (is_text(&table[0]) || rows(table) == 0);
    let style = if misleading || lone { QuoteStyle::Always } else { QuoteStyle::Necessary };
    let mut writer = WriterBuilder::new().delimiter(separator).quote_style(style).from_writer(out);
    let names_are_values = table.iter().all(|(name, _)| cells::is_value(name));
    for (name, _) in table {
        writer.write_field(&*cells::guard(name, names_are_values || cells::is_fragile(name)))?;
    }
    writer.write_record(None::<&[u8]>)?;
    let reads_as_values = |(_, column): &(_, Column)| match column {
        Column::Text { cells, .. } => cells.iter().all(|cell| cell.is_empty() || cells::is_value(cell)),
        _ => false,
    };
    let reads_as_values: Vec<bool> = table.iter().map(reads_as_values).collect();
    let mut cell = String::new();
    for row in 0..rows(table) {
        for ((_, column), &as_values) in table.iter().zip(&reads_as_values) {
            cell.clear();
            let _ = match column {
                Column::Booleans(cells) => cell.write_str(if cells[row] { "TRUE" } else { "FALSE" }),
                Column::Numbers(cells) => match cells[row] {
                    number if number.is_nan() => cell.write_str("NA"),
                    f64::INFINITY => cell.write_str("Inf"),
                    f64::NEG_INFINITY => cell.write_str("-Inf"),
                    number if is_whole(number) => write!(cell, "{}", number as i64),
                    number => write!(cell, "{number:?}"),
                },
                Column::Text { cells, .. } => match cells[row].as_str() {
                    "" => cell.write_str("NA"),
                    label => cell.write_str(&cells::guard(label, as_values || cells::is_fragile(label))),
                },
            };
            writer.write_field(&cell)?;
        }
        writer.write_record(None::<&[u8]>)?;
    }
    writer.flush()
}

fn json(table: &Table, out: &mut dyn Write) -> io::Result<()> {
    out.write_all(b"[")?;
    for row in 0..rows(table) {
        let cell = |column: &Column| match column {
            Column::Booleans(cells) => Value::from(cells[row]),
            Column::Numbers(cells) if cells[row].is_infinite() => cells[row].to_string().into(),
            Column::Numbers(cells) if is_whole(cells[row]) => (cells[row] as i64).into(),
            Column::Numbers(cells) => cells[row].into(),
            Column::Text { cells, .. } if cells[row].is_empty() => Value::Null,
            Column::Text { cells, .. } => cells[row].as_str().into(),
        };
        let record: Value = table.iter().map(|(name, column)| (name.as_str(), cell(column))).collect();
        write!(out, "{}\n{record}", if row == 0 { "" } else { "," })?;
    }
    out.write_all(b"\n]\n")
}
