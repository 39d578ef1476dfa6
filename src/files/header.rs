//! Finding the row of column names, below any titles.

use std::path::Path;

use arcstr::ArcStr;
use csv::StringRecord;
use rustc_hash::FxHashSet;

use super::read::{Header, Rows};
use super::{Result, cells, disk};
use crate::diagnostic::Diagnostic;

const NAME_THE_LINE: &str = "say which line holds the column names, as in `header: 3`, or pass `header: false`";

pub(super) struct Layout {
    /// Empty for a column without a name.
    pub names: Vec<ArcStr>,
    /// The place at which the data begin.
    pub start: u64,
    /// The fewest cells that a row may have.
    least: usize,
}

impl Layout {
    pub fn name(&self, position: usize) -> ArcStr {
        match &self.names[position] {
            name if !name.is_empty() => name.clone(),
            _ if position == 0 && !self.names.iter().any(|name| name == "row") => "row".into(),
            _ => unnamed(position),
        }
    }

    pub fn check(&self, rows: &dyn Rows, place: u64, row: &StringRecord) -> Result<()> {
        let help = match row.len() {
            cells if cells < self.least => "write an empty cell or NA for a missing value, and remove any notes",
            cells if cells > self.names.len() && extent(row) > self.names.len() => {
                "put quotes around a cell that holds the separator, such as a number with a decimal comma"
            }
            _ => return Ok(()),
        };
        let (place, cells, columns) = (rows.locate(place), row.len(), self.names.len());
        let plural = |count| if count == 1 { "" } else { "s" };
        Err(Diagnostic::new(format!(
            "{place} has {cells} cell{}, but the table has {columns} column{}",
            plural(cells),
            plural(columns)
        ))
        .help(help)
        .note(format!("the first column is `{}`; if that is wrong, {NAME_THE_LINE}", self.name(0))))
    }
}

fn unnamed(position: usize) -> ArcStr {
    arcstr::format!("column_{}", position + 1)
}

fn filled(row: &StringRecord) -> usize {
    row.iter().filter(|cell| !cell.trim().is_empty()).count()
}

/// The number of cells up to the last that holds anything.
fn extent(row: &StringRecord) -> usize {
    row.len() - row.iter().rev().take_while(|cell| cell.trim().is_empty()).count()
}

fn values(row: &StringRecord) -> usize {
    row.iter().filter(|cell| cells::is_value(cells::trim(cell))).count()
}

/// The header is the first row, unless only comments and much shorter rows stand above a row of words.
fn below_titles(sample: &[(u64, StringRecord)], spaces: bool) -> usize {
    let is_comment = |row: &StringRecord| row[0].starts_with('#') && (row[0].len() > 1 || spaces);
    let is_title = |row: &StringRecord, header: &StringRecord| {
        let (cells, columns) = (filled(row), filled(header));
        let lacks_only_first_name = row[0].trim().is_empty() && cells + 1 == columns;
        let shorter = cells < columns && (cells <= 2 || cells * 2 <= columns);
        (is_comment(row) && cells != columns) || (shorter && !lacks_only_first_name)
    };
    let is_header = |at: &usize| {
        let row = &sample[*at].1;
        values(row) == 0 && !is_comment(row) && sample[..*at].iter().all(|(_, above)| is_title(above, row))
    };
    (0..sample.len()).rev().find(is_header).unwrap_or(0)
}

pub(super) fn find(path: &Path, rows: &dyn Rows, separator: Option<u8>, header: Header) -> Result<Layout> {
    let sample = rows.sample()?;
    if sample.is_empty() {
        return Err(disk::unreadable(path, "it is empty"));
    }
    let at = match header {
        Header::Absent => {
            let least = extent(&sample[0].1);
            return Ok(Layout { names: (0..sample[0].1.len()).map(unnamed).collect(), start: 0, least });
        }
        Header::Find => below_titles(&sample, separator == Some(b' ')),
        Header::Line(line) => sample.iter().position(|(place, _)| rows.line(*place) == line).ok_or_else(|| {
            Diagnostic::new(format!("there are no column names on line {line} of {}", path.display()))
        })?,
    };
    let ((place, row), body) = (&sample[at], &sample[at + 1..]);
    let mut names: Vec<ArcStr> = row.iter().map(|cell| cells::label(cell).into()).collect();
    let mut least = extent(row);
    // R's `write.table` leaves out the cell above its row names. With commas, a row that is one cell
    // too long is more likely to hold a decimal comma.
    let mut firsts = FxHashSet::default();
    let has_row_name =
        |(_, below): &(u64, StringRecord)| below.len() == row.len() + 1 && firsts.insert(below[0].to_owned());
    if separator != Some(b',')
        && body.iter().any(|(_, below)| extent(below) > row.len())
        && body.iter().all(has_row_name)
    {
        names.insert(0, ArcStr::new());
        least += 1;
    }
    let refuse = |why: &str| Diagnostic::new(format!("{} {why}", rows.locate(*place)));
    if header == Header::Find {
        if values(row) == extent(row) {
            return Err(refuse("holds values where the column names should be").help(NAME_THE_LINE));
        }
        let widest = body.iter().map(|(_, below)| filled(below).min(names.len())).max().unwrap_or(0);
        let is_title = filled(row) == 1 && widest == 2 && !names[0].is_empty();
        if filled(row) * 2 < widest || is_title {
            return Err(refuse("names too few of the columns").help(NAME_THE_LINE));
        }
    }
    let layout = Layout { names, start: place + 1, least };
    let mut seen = FxHashSet::default();
    match (0..layout.names.len()).map(|position| layout.name(position)).find(|name| !seen.insert(name.clone())) {
        Some(name) => Err(refuse(&format!("names two columns {}", cells::quoted(&name)))
            .help(format!("rename one of them; or, if these are not the names, {NAME_THE_LINE}"))),
        None => Ok(layout),
    }
}
