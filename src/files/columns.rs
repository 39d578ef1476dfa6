//! Deciding from its cells whether a column holds numbers, booleans or text.

use arcstr::ArcStr;
use rustc_hash::FxHashSet;

use super::read::{ReadOptions, Rows};
use super::{Column, cells};
use crate::diagnostic::Diagnostic;

/// A column with more distinct texts than this holds identifiers, which gain nothing from being shared.
const MAX_SHARED_TEXTS: usize = 1 << 16;

/// How one file's cells are to be understood.
pub(super) struct Reading<'a> {
    options: &'a ReadOptions,
    /// A code such as -999 is missing however it is spelled.
    missing_numbers: Vec<f64>,
    separator: Option<u8>,
}

impl<'a> Reading<'a> {
    pub fn new(options: &'a ReadOptions, separator: Option<u8>) -> Self {
        let missing_numbers = options.missing.iter().filter_map(|code| cells::number(code)).collect();
        Reading { options, missing_numbers, separator }
    }

    fn is_missing(&self, cell: &str) -> bool {
        cell.is_empty() || cell == cells::NULL || self.options.missing.iter().any(|code| code == cell)
    }

    fn number(&self, cell: &str) -> Option<f64> {
        match self.options.decimal {
            Some(mark) => cells::marked_number(cell, mark),
            None => cells::number(cell).or_else(|| cell.contains(',').then(|| cells::marked_number(cell, ','))?),
        }
    }
}

/// Which decimal marks were seen where they could not stand between thousands.
#[derive(Clone, Copy, Default)]
pub(super) struct Marks {
    point: bool,
    comma: bool,
}

impl Marks {
    pub fn merge(self, other: Marks) -> Marks {
        Marks { point: self.point || other.point, comma: self.comma || other.comma }
    }
}

/// A cell's place and text.
type Cell = (u64, String);

#[derive(Default, PartialEq)]
enum State {
    #[default]
    Values,
    Text,
    /// Text was met after values whose spelling is gone, so the column must be read again.
    Spoiled,
    Done,
}

#[derive(Default)]
pub(super) struct Builder {
    state: State,
    values: Vec<f64>,
    texts: Vec<ArcStr>,
    shared: FxHashSet<ArcStr>,
    numbers: usize,
    booleans: usize,
    words: usize,
    marks: Marks,
    first_point: Option<Cell>,
    first_comma: Option<Cell>,
    first_word: Option<Cell>,
    /// A number whose decimal mark is in doubt.
    doubt: Option<Cell>,
}

impl Builder {
    pub fn push(&mut self, raw: &str, place: u64, reading: &Reading) {
        match self.state {
            State::Values => self.push_value(raw, place, reading),
            State::Text => self.push_text(raw, place, reading),
            State::Spoiled | State::Done => {}
        }
    }

    /// Adds missing values until it has so many rows.
    pub fn fill_to(&mut self, rows: usize) {
        match self.state {
            State::Values if self.values.len() < rows => self.values.resize(rows, f64::NAN),
            State::Text if self.texts.len() < rows => self.texts.resize(rows, ArcStr::new()),
            _ => {}
        }
    }

    fn push_value(&mut self, raw: &str, place: u64, reading: &Reading) {
        let cell = cells::trim(raw);
        if reading.is_missing(cell) {
            self.values.push(f64::NAN);
        } else if let (0, Some(number)) = (self.booleans, reading.number(cell)) {
            self.numbers += 1;
            self.note_mark(cell, place);
            self.values.push(if reading.missing_numbers.contains(&number) { f64::NAN } else { number });
        } else if let (0, Some(boolean)) = (self.numbers, cells::boolean(cell)) {
            self.booleans += 1;
            self.values.push(f64::from(boolean));
        } else if self.numbers + self.booleans == 0 {
            self.texts = vec![ArcStr::new(); std::mem::take(&mut self.values).len()];
            self.state = State::Text;
            self.push_text(raw, place, reading);
        } else {
            self.state = State::Spoiled;
        }
    }

    fn note_mark(&mut self, cell: &str, place: u64) {
        let (mark, sure, first) = match cell.bytes().rfind(|byte| matches!(byte, b'.' | b',')) {
            Some(b'.') => ('.', &mut self.marks.point, &mut self.first_point),
            Some(_) => (',', &mut self.marks.comma, &mut self.first_comma),
            None => return,
        };
        *sure = *sure || !cells::could_be_thousands(cell, mark);
        first.get_or_insert_with(|| (place, cell.to_owned()));
    }

    fn push_text(&mut self, raw: &str, place: u64, reading: &Reading) {
        let cell = cells::trim(raw);
        if reading.is_missing(cell) {
            return self.texts.push(ArcStr::new());
        }
        let label = cells::label(raw);
        if reading.number(cell).is_some() {
            self.numbers += 1;
        } else if cells::boolean(cell).is_some() && self.numbers == 0 {
            self.booleans += 1;
        } else {
            self.words += 1;
            self.first_word.get_or_insert_with(|| (place, cell.to_owned()));
        }
        let text = self.shared.get(&*label).cloned().unwrap_or_else(|| {
            let text = ArcStr::from(label);
            if self.shared.len() < MAX_SHARED_TEXTS {
                self.shared.insert(text.clone());
            }
            text
        });
        self.texts.push(text);
    }

    pub fn marks(&self) -> Marks {
        if self.state == State::Values { self.marks } else { Marks::default() }
    }

    /// The first number that might be misread, given the marks of the whole file.
    fn doubtful(&self, file: Marks, reading: &Reading) -> Option<Cell> {
        let commas_are_decimal = match reading.separator {
            Some(b';') => self.marks.comma || !file.point,
            Some(b',') | None => false,
            Some(_) => file.comma && !file.point,
        };
        match (&self.first_comma, &self.first_point) {
            (Some(comma), None) if !commas_are_decimal => Some(comma.clone()),
            (Some(comma), Some(point)) => Some(if commas_are_decimal { point } else { comma }.clone()),
            (None, Some(point)) if file.comma && !self.marks.point && (commas_are_decimal || !file.point) => {
                Some(point.clone())
            }
            _ => None,
        }
    }

    /// Ends the first pass, and says whether the column must be read again as text.
    pub fn settle(&mut self, file: Marks, reading: &Reading) -> bool {
        let undecided = self.state == State::Values && reading.options.decimal.is_none();
        let doubt = undecided.then(|| self.doubtful(file, reading)).flatten();
        let again = self.state == State::Spoiled || doubt.is_some();
        if again {
            *self = Builder { state: State::Text, doubt, ..Builder::default() };
        } else {
            self.state = State::Done;
        }
        again
    }

    pub fn finish(self, name: &str, rows: &dyn Rows) -> Column {
        if !self.texts.is_empty() {
            let fault = self.fault(name, rows).map(Box::new);
            Column::Text { cells: self.texts, fault }
        } else if self.booleans > 0 && self.booleans == self.values.len() {
            Column::Booleans(self.values.iter().map(|value| *value == 1.0).collect())
        } else {
            Column::Numbers(self.values)
        }
    }

    fn fault(&self, name: &str, rows: &dyn Rows) -> Option<Diagnostic> {
        let describe = |(place, cell): &Cell, why: &str| {
            let (place, cell) = (rows.locate(*place), cells::quoted(cell));
            Diagnostic::new(format!("column `{name}` was read as text: {cell}, on {place}, {why}"))
        };
        let decimal = "say which mark is the decimal one: `read_table(path, decimal: \",\")` or `decimal: \".\"`";
        if let Some(cell) = &self.doubt {
            return Some(describe(cell, "could be read as two different numbers").help(decimal));
        }
        let cell = self.first_word.as_ref()?;
        if let Some(label) = cells::unguard(&cell.1).filter(|label| cells::number(label).is_some()) {
            return Some(describe(&(cell.0, label.into()), "is marked as text in the file"));
        }
        if cell.1.contains(['.', ',', ' ', '\u{a0}', '\u{202f}'])
            && ['.', ','].iter().any(|mark| cells::marked_number(&cell.1, *mark).is_some())
        {
            return Some(describe(cell, "has marks between its digits").help(decimal));
        }
        let why = if self.booleans > self.numbers { "is neither true nor false" } else { "is not a number" };
        (self.numbers + self.booleans >= self.words).then(|| {
            let code = cells::quoted(&cell.1);
            describe(cell, why)
                .help(format!("correct the cell, or read it as missing: `read_table(path, missing: [\"NA\", {code}])`"))
        })
    }
}
