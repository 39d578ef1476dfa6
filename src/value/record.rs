//! Bundles of fields: records, tables, and the values that are built like them.

use std::sync::Arc;

use arcstr::ArcStr;
use serde::{Deserialize, Serialize};

use super::{Measured, Value};
use crate::diagnostic::{Diagnostic, Span};

/// What a bundle of fields is. One representation serves them all, so that merging branches,
/// copying networks and saving results each need one walk.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Form {
    Plain,
    /// Its fields are columns: arrays or lists with equal numbers of rows.
    Table,
    /// `input`, `target`, `inputs`, `outputs`, `names`.
    Patterns,
    /// `name`, `join`, `aggregate`, `on`, `off`, `prefer`.
    Semiring,
    /// The family's name, then its parameters.
    Distribution,
    /// The rule's closure, then its arguments.
    Rule,
    /// An option or report that is evaluated when used: a closure without parameters.
    Setting,
    /// While a slope is taken: a value and its derivative.
    Dual,

    // The parts of networks, which live in the heap. The span is the declaration's.
    Network(Span),
    Layer(Span),
    Connection(Span),
    Weights,
    /// All the parts.
    Heap,

    // Only while recording.
    /// An array, and a boolean for each row that says whether the row is there.
    Selection,
    /// An array, and how many of its first rows are there.
    Prefix,
    /// The position of a text among those that the recording has met.
    Choice,
    /// A list of like items: an item of zeros, the length, and then an array for each of an item's leaves.
    Columns,
    /// Alternatives, each after a boolean that says whether it is the one.
    Either,
}

impl Form {
    pub fn describe(self) -> &'static str {
        match self {
            Form::Plain => "a record",
            Form::Table => "a table",
            Form::Patterns => "a set of patterns",
            Form::Semiring => "a semiring",
            Form::Distribution => "a distribution",
            Form::Rule => "a rule",
            Form::Setting => "an option",
            Form::Dual => "a net input whose slope is wanted",
            Form::Network(_) => "a network",
            Form::Layer(_) => "a layer",
            Form::Connection(_) => "a connection",
            Form::Weights | Form::Heap => "a part of a network",
            Form::Selection | Form::Prefix => "an array whose length varies",
            Form::Choice => "text that varies",
            Form::Columns => "a list that varies",
            Form::Either => "a value whose kind or shape depends on the path taken",
        }
    }

    /// Whether a script may read its fields by name.
    pub fn has_fields(self) -> bool {
        matches!(self, Form::Plain | Form::Table | Form::Patterns | Form::Semiring | Form::Distribution)
    }
}

#[derive(Clone, Debug)]
pub struct Record {
    pub form: Form,
    /// Empty where the fields go by position.
    pub names: Arc<[ArcStr]>,
    pub values: Vec<Value>,
    pub(super) measured: Measured,
}

impl Record {
    pub fn new<N: Into<ArcStr>>(form: Form, fields: impl IntoIterator<Item = (N, Value)>) -> Record {
        let (names, values): (Vec<ArcStr>, _) = fields.into_iter().map(|(name, value)| (name.into(), value)).unzip();
        Record::named(form, names.into(), values)
    }

    pub fn named(form: Form, names: Arc<[ArcStr]>, values: Vec<Value>) -> Record {
        Record { form, names, values, measured: Measured::default() }
    }

    pub fn positional(form: Form, values: Vec<Value>) -> Record {
        Record::named(form, Arc::default(), values)
    }

    /// Checks that the names differ. The columns must have equal numbers of rows.
    pub fn table(columns: Vec<(ArcStr, Value)>) -> Result<Record, Diagnostic> {
        let mut seen = rustc_hash::FxHashSet::default();
        if let Some((name, _)) = columns.iter().find(|(name, _)| !seen.insert(name)) {
            return Err(Diagnostic::new(format!("this table would have two columns named `{name}`")));
        }
        Ok(Record::new(Form::Table, columns))
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        self.names.iter().position(|known| known == name)
    }

    /// The position of a field that must be there.
    pub fn find(&self, name: &str) -> Result<usize, Diagnostic> {
        self.position(name).ok_or_else(|| {
            let noun = if self.form == Form::Table { "column" } else { "field" };
            let owner = self.form.describe().trim_start_matches("a ");
            Diagnostic::new(format!("this {owner} has no {noun} `{name}`")).suggest(name, self.names.iter())
        })
    }

    pub fn get(&self, name: &str) -> Option<&Value> {
        self.position(name).map(|position| &self.values[position])
    }

    /// Replaces the field, or adds it.
    pub fn set(&mut self, name: &ArcStr, value: Value) {
        self.measured.forget();
        match self.position(name) {
            Some(position) => self.values[position] = value,
            None => {
                self.names = self.names.iter().chain([name]).cloned().collect();
                self.values.push(value);
            }
        }
    }

    pub fn fields(&self) -> impl Iterator<Item = (&ArcStr, &Value)> {
        self.names.iter().zip(&self.values)
    }

    pub fn with_values(&self, values: Vec<Value>) -> Record {
        Record::named(self.form, self.names.clone(), values)
    }
}
