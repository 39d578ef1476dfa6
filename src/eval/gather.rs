//! Puts the results of cells together, in cell order.

use std::ops::Range;
use std::sync::Arc;

use arcstr::ArcStr;

use super::cache::Entry;
use super::table::same_fields;
use crate::diagnostic::Diagnostic;
use crate::value::{Form, Pile, Value, checked_size};

#[derive(Default)]
pub struct Gathered {
    /// `None` unless the cells give records or tables. Then there is a pile for each name.
    pub names: Option<Arc<[ArcStr]>>,
    pub piles: Vec<Pile>,
    /// If the cells give tables: how many rows each gave.
    pub rows: Option<Vec<usize>>,
    /// How many cells it holds.
    pub(super) cells: usize,
}

fn fields_of(value: &Value) -> Option<&crate::value::Record> {
    value.as_form(Form::Plain).or(value.as_form(Form::Table))
}

impl Entry {
    /// Whether its outputs can be stacked as they are, without making a value for each cell.
    pub(super) fn gives_columns(&self) -> bool {
        let unknown = |value: &Value| matches!(value, Value::Array(array) if array.known().is_none());
        let flat = |value: &Value| unknown(value) || !value.any(&unknown);
        fields_of(&self.result).map_or(flat(&self.result), |record| record.values.iter().all(flat))
    }

    /// Refuses so many cells beforehand if their results would make too large an array.
    pub(super) fn check_room(&self, cells: usize) -> Result<(), Diagnostic> {
        let fields = fields_of(&self.result).map_or(std::slice::from_ref(&self.result), |record| &record.values);
        fields
            .iter()
            .filter_map(Value::as_array)
            .try_for_each(|array| checked_size(&array.stacked_with(cells, vec![]).shape).map(drop))
    }
}

impl Gathered {
    /// Takes its layout from the first result, and holds the others to it.
    fn admit<'a>(&mut self, result: &'a Value) -> Result<Vec<&'a Value>, Diagnostic> {
        let (record, is_table) = (fields_of(result), result.form() == Some(Form::Table));
        if self.piles.is_empty() && self.names.is_none() {
            self.names = record.map(|record| record.names.clone());
            self.piles.resize_with(record.map_or(1, |record| record.values.len()), Pile::default);
            self.rows = is_table.then(Vec::new);
        }
        match (&self.names, record) {
            (Some(names), Some(record)) if is_table == self.rows.is_some() => same_fields(names, record),
            (None, None) => Ok(vec![result]),
            _ => Err(Diagnostic::new("the cells give results of different kinds")
                .label(format!("one gives {}, unlike the first", result.describe()))
                .help("does an `if` lack its `else`?")),
        }
    }

    pub(super) fn push(&mut self, result: &Value) -> Result<(), Diagnostic> {
        let fields = self.admit(result)?;
        let is_table = self.rows.as_mut().map(|rows| rows.push(result.rows().unwrap_or(0))).is_some();
        let mut pairs = self.piles.iter_mut().zip(fields);
        pairs
            .try_for_each(|(pile, field)| if is_table { pile.extend_rows(field) } else { pile.push(field.clone()) })?;
        self.cells += 1;
        Ok(())
    }

    /// Adds some of the cells of a run of a program that gives columns.
    pub(super) fn push_run(
        &mut self,
        entry: &Entry,
        outputs: &[Vec<f64>],
        cells: Range<usize>,
    ) -> Result<(), Diagnostic> {
        let (fields, count) = (self.admit(&entry.result)?, cells.len());
        let rows = self.rows.as_mut().map(|all| {
            let rows = entry.result.rows().unwrap_or(0);
            all.extend(std::iter::repeat_n(rows, count));
            rows
        });
        for (pile, field) in self.piles.iter_mut().zip(fields) {
            match (field, rows) {
                (Value::Array(array), _) if let Some(output) = array.data.var() => {
                    let numbers = &outputs[output.0 as usize][cells.start * array.size()..cells.end * array.size()];
                    match rows {
                        Some(rows) => pile.extend(&array.row_with(vec![]), count * rows, numbers)?,
                        None => pile.extend(array, count, numbers)?,
                    }
                }
                (_, Some(_)) => (0..count).try_for_each(|_| pile.extend_rows(field))?,
                (_, None) => (0..count).try_for_each(|_| pile.push(field.clone()))?,
            }
        }
        self.cells += count;
        Ok(())
    }
}
