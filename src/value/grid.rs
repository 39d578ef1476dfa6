//! Columns of text that line up, within the room that there is.

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

const GAP: &str = "  ";

/// The characters across and the rows down that a value may take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Room {
    pub columns: usize,
    pub rows: usize,
}

impl Room {
    pub const UNLIMITED: Room = Room { columns: usize::MAX, rows: usize::MAX };
}

/// Ends the text with `…` if it is wider than `columns`.
pub fn cut(text: String, columns: usize) -> String {
    if text.len() <= columns || text.width() <= columns {
        return text;
    }
    let mut used = 0;
    let kept = text.chars().take_while(|character| {
        used += character.width().unwrap_or(1);
        used < columns
    });
    kept.chain(['…']).collect()
}

pub struct Grid {
    /// The rows that are shown. `None` stands for those in the middle that are not.
    rows: Vec<Option<usize>>,
    lines: Vec<String>,
    room: Room,
    width: usize,
    columns: usize,
    /// A column did not fit.
    full: bool,
}

impl Grid {
    pub fn new(rows: usize, room: Room) -> Grid {
        let end = (room.rows.saturating_sub(1) / 2).max(1);
        let rows = match rows <= room.rows.max(3) {
            true => (0..rows).map(Some).collect(),
            false => (0..end).map(Some).chain([None]).chain((rows - end..rows).map(Some)).collect(),
        };
        Grid { rows, lines: vec![], room, width: 0, columns: 0, full: false }
    }

    /// How many columns have fitted.
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// Adds a column, if it fits. Numbers line up at their points, and text at the left.
    pub fn add(&mut self, title: Option<&str>, numeric: bool, cell: impl Fn(usize) -> String) {
        if self.full {
            return;
        }
        let mut cells: Vec<String> = self.rows.iter().map(|row| row.map_or("…".into(), |i| visible(cell(i)))).collect();
        if numeric {
            let tail = |cell: &str| cell.find('.').or_else(|| exponent(cell)).map_or(0, |point| cell.len() - point);
            let longest = cells.iter().map(|cell| tail(cell)).max().unwrap_or(0);
            cells.iter_mut().for_each(|cell| *cell += &" ".repeat(longest - tail(cell)));
        }
        cells.splice(0..0, title.map(|title| cut(visible(title.into()), self.room.columns)));
        let width = cells.iter().map(|cell| cell.width()).max().unwrap_or(0);
        let gap = if self.columns == 0 { "" } else { GAP };
        self.width += gap.len() + width;
        self.full = self.columns > 0 && self.width > self.room.columns;
        if self.full {
            return;
        }
        self.columns += 1;
        self.lines.resize(cells.len(), String::new());
        for (line, cell) in self.lines.iter_mut().zip(cells) {
            let padding = " ".repeat(width - cell.width());
            line.extend(if numeric { [gap, &padding, &cell] } else { [gap, &cell, &padding] });
        }
    }

    /// `whole` describes all that there is, where some of it is left out.
    pub fn finish(self, whole: impl FnOnce() -> String) -> String {
        let note = (self.full || self.rows.contains(&None)).then(|| cut(format!("({})", whole()), self.room.columns));
        self.lines.iter().map(|line| line.trim_end()).chain(note.as_deref()).collect::<Vec<_>>().join("\n")
    }
}

/// Where the `e` of `1e-7` is.
fn exponent(cell: &str) -> Option<usize> {
    cell.find('e').filter(|_| !cell.ends_with('e'))
}

/// A line break or an escape code in a cell would break the grid, or act on the terminal.
fn visible(text: String) -> String {
    if !text.contains(char::is_control) {
        return text;
    }
    text.chars().map(|c| if c.is_control() { c.escape_debug().to_string() } else { c.to_string() }).collect()
}
