//! Puts the results of cells together, in cell order.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;
use std::sync::Arc;

use arcstr::ArcStr;

use super::cache::Entry;
use super::cells::{Cells, Plan};
use super::table::same_fields;
use super::tasks::Done;
use super::{Interpreter, Res};
use crate::checkpoint::{Results, Single};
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
    cells: usize,
    /// How many it will hold.
    expected: usize,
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

impl Interpreter {
    pub(super) fn gather(&mut self, cells: &Cells, plan: &Plan, done: Vec<Done>) -> Res<Gathered> {
        let mut gathered = Gathered { expected: cells.count, ..Default::default() };
        self.gather_into(&mut gathered, plan, done).map_err(|unwind| cells.blame(gathered.cells, unwind))?;
        assert_eq!(gathered.cells, cells.count, "every cell has a result");
        Ok(gathered)
    }

    /// Groups interleave, and stored ones may overlap. Each step takes the longest stretch of neighbouring cells from
    /// one task, whose results are freed once they have all been taken.
    fn gather_into(&mut self, gathered: &mut Gathered, plan: &Plan, done: Vec<Done>) -> Res<()> {
        let mut done: Vec<(Done, usize)> = done.into_iter().map(|done| (done, 0)).collect();
        let first_cell = |done: &Done| plan.cell(done.group, done.members.start);
        let mut heads: BinaryHeap<_> =
            done.iter().enumerate().map(|(i, (done, _))| Reverse((first_cell(done), i))).collect();
        while let Some(Reverse((cell, i))) = heads.pop() {
            self.check_interrupt()?;
            let (Done { group, members, results }, taken) = &mut done[i];
            let cell_at = |position: usize| plan.cell(*group, members.start + position);
            // Cells ascend, so if the last is where it would be without gaps, there are none.
            let in_stretch = |position: &usize| cell_at(*position) == cell + position - *taken;
            let end = match in_stretch(&(members.len() - 1)) {
                true => members.len(),
                false => (*taken..).take_while(in_stretch).count() + *taken,
            };
            if cell > gathered.cells {
                break;
            }
            self.gather_stretch(gathered, results, end.min(*taken + gathered.cells - cell)..end)?;
            *taken = end;
            if end < members.len() {
                heads.push(Reverse((cell_at(end), i)));
            } else {
                *results = Results::default();
            }
        }
        Ok(())
    }

    fn gather_stretch(&mut self, gathered: &mut Gathered, results: &Results, positions: Range<usize>) -> Res<()> {
        let mut next = positions.start;
        let singles = &results.singles[results.singles.partition_point(|single| single.position < next)..];
        for Single { position, value, heap } in singles.iter().take_while(|single| single.position < positions.end) {
            gathered.push_run(results, next..*position)?;
            gathered.push(&heap.as_ref().map_or_else(|| value.clone(), |heap| self.adopt(heap, value)))?;
            next = position + 1;
        }
        Ok(gathered.push_run(results, next..positions.end)?)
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

    fn push(&mut self, result: &Value) -> Result<(), Diagnostic> {
        let fields = self.admit(result)?;
        let is_table = self.rows.as_mut().map(|rows| rows.push(result.rows().unwrap_or(0))).is_some();
        let mut pairs = self.piles.iter_mut().zip(fields);
        pairs
            .try_for_each(|(pile, field)| if is_table { pile.extend_rows(field) } else { pile.push(field.clone()) })?;
        self.cells += 1;
        Ok(())
    }

    /// Adds some of the cells of a run of a program that gives columns.
    fn push_run(&mut self, Results { layout, outputs, .. }: &Results, cells: Range<usize>) -> Result<(), Diagnostic> {
        if cells.is_empty() {
            return Ok(());
        }
        let (fields, count) = (self.admit(layout)?, cells.len());
        let rows = self.rows.as_mut().map(|all| {
            let rows = layout.rows().unwrap_or(0);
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
                    pile.reserve(self.expected * rows.unwrap_or(1));
                }
                (_, Some(_)) => (0..count).try_for_each(|_| pile.extend_rows(field))?,
                (_, None) => (0..count).try_for_each(|_| pile.push(field.clone()))?,
            }
        }
        self.cells += count;
        Ok(())
    }
}
