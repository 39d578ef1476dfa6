//! Rows of one sheet of an Excel workbook.

use std::borrow::Cow;
use std::io::BufReader;
use std::path::Path;

use calamine::{Data, DataRef, Reader, SheetType, SheetVisible, Xlsx};
use csv::StringRecord;

use super::read::{Held, MAX_CELLS, too_large};
use super::{Result, cells, disk};
use crate::diagnostic::Diagnostic;

/// The named sheet, or the only visible one that holds anything. Numbers are spelled with `mark`.
pub(super) fn rows(path: &Path, sheet: Option<&str>, mark: char) -> Result<Held> {
    let broken = |error| disk::unreadable(path, format!("it is not a whole .xlsx workbook ({error})"));
    let mut book = Xlsx::new(BufReader::new(disk::open(path)?)).map_err(broken)?;
    let names: Vec<String> = match sheet {
        Some(name) if book.sheet_names().iter().any(|known| known == name) => vec![name.to_owned()],
        Some(name) => {
            let error = Diagnostic::new(format!("{} has no sheet `{name}`", path.display()));
            return Err(error.suggest(name, book.sheet_names()));
        }
        None => (book.sheets_metadata().iter())
            .filter(|sheet| sheet.visible == SheetVisible::Visible && sheet.typ == SheetType::WorkSheet)
            .map(|sheet| sheet.name.clone())
            .collect(),
    };
    let mut found: Option<Held> = None;
    for name in &names {
        // Cell by cell, since one stray cell in a far corner makes the sheet's rectangle enormous.
        let mut reader = book.worksheet_cells_reader(name).map_err(broken)?;
        let (mut cells, mut bytes) = (Vec::new(), 0);
        while let Some(cell) = reader.next_cell().map_err(broken)? {
            // Any number of cells can share one long text, so a small file can hold more than a large one may.
            let text = match cell.get_value() {
                DataRef::SharedString(text) => Cow::Borrowed(*text),
                other => spell(other.clone().into(), mark).into(),
            };
            bytes += text.len() as u64;
            if bytes > disk::MAX_FILE_BYTES {
                return Err(disk::too_long(path));
            }
            if !text.is_empty() {
                if found.is_some() {
                    return Err(Diagnostic::new(format!(
                        "{} has several sheets: {}",
                        path.display(),
                        names.join(", ")
                    ))
                    .help(format!("choose one, as in `sheet: {name:?}`")));
                }
                cells.push((cell.get_position(), text));
            }
        }
        cells.sort_by_key(|(position, _)| *position);
        let mut columns: Vec<u32> = cells.iter().map(|((_, column), _)| *column).collect();
        columns.sort_unstable();
        columns.dedup();
        let lines = cells.chunk_by(|a, b| a.0.0 == b.0.0);
        if lines.clone().count() * columns.len() > MAX_CELLS {
            return Err(too_large(path));
        }
        let rows: Vec<(u64, StringRecord)> = lines
            .map(|line| {
                let cell = |column| line.binary_search_by_key(column, |cell| cell.0.1).map_or("", |at| &line[at].1);
                (u64::from(line[0].0.0) + 1, columns.iter().map(cell).collect())
            })
            .collect();
        if !rows.is_empty() {
            found = Some(Held { rows, source: format!("sheet `{name}` of {}", path.display()) });
        }
    }
    found.ok_or_else(|| disk::unreadable(path, "it is empty"))
}

fn spell(cell: Data, mark: char) -> String {
    const SECONDS_A_DAY: f64 = 86_400.0;
    /// The days up to the end of the year 9999. Excel shows no date for any other number.
    const DATES: std::ops::Range<f64> = 0.0..2_958_466.0;
    match cell {
        Data::Float(number) => cells::spell(number, mark),
        Data::DateTime(time) if time.is_duration() => cells::spell(time.as_f64() * SECONDS_A_DAY, mark),
        Data::DateTime(time) if !DATES.contains(&time.as_f64()) => cells::spell(time.as_f64(), mark),
        Data::DateTime(time) => {
            let (year, month, day, hour, minute, second, milli) = time.to_ymd_hms_milli();
            let date = format!("{year}-{month:02}-{day:02}");
            let fraction = if milli == 0 { String::new() } else { format!(".{milli:03}") };
            let clock = format!("{hour:02}:{minute:02}:{second:02}{fraction}");
            match time.as_f64() {
                ..1.0 => clock,
                days if days.fract() == 0.0 => date,
                _ => format!("{date} {clock}"),
            }
        }
        other => other.to_string(),
    }
}
