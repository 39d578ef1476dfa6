//! Runs a function on each group of a table's rows. Many small groups are recorded, as the cells of a sweep.

use arcstr::ArcStr;

use super::cells::Factor;
use super::{Interpreter, Res};
use crate::diagnostic::Span;
use crate::value::{Array, Record, Value};

/// Groups are recorded if there are at least so many, none with more than so many rows.
const MANY: usize = 256;
const SMALL: usize = 256;
/// Each then takes the room of the largest, which may come to so many times the table.
const MAX_PADDING: usize = 4;

/// The rows, from 1, group after group.
pub struct Groups {
    rows: Vec<f64>,
    /// Where each group starts, and then the end.
    starts: Vec<usize>,
}

impl Groups {
    /// From the group of each row. No group is empty.
    pub fn new(of_rows: &[u32], count: usize) -> Groups {
        let mut starts = vec![0; count + 1];
        of_rows.iter().for_each(|group| starts[*group as usize + 1] += 1);
        (1..=count).for_each(|group| starts[group] += starts[group - 1]);
        let (mut next, mut rows) = (starts.clone(), vec![0.0; of_rows.len()]);
        for (group, row) in of_rows.iter().zip(1..) {
            rows[next[*group as usize]] = f64::from(row);
            next[*group as usize] += 1;
        }
        Groups { rows, starts }
    }

    fn get(&self, group: usize) -> &[f64] {
        &self.rows[self.starts[group]..self.starts[group + 1]]
    }

    fn all(&self) -> impl ExactSizeIterator<Item = &[f64]> {
        (0..self.starts.len() - 1).map(|group| self.get(group))
    }
}

impl Interpreter {
    pub fn summarize(&mut self, table: &Record, by: &[ArcStr], groups: Groups, summary: &Value, site: Span) -> Res {
        let (count, firsts) = (groups.all().len(), Value::vector(groups.all().map(|rows| rows[0]).collect()));
        let level = |name: &ArcStr| Ok((name.clone(), self.rows_at(&table.values[table.find(name)?], firsts.clone())?));
        let conditions: Vec<_> = by.iter().map(level).collect::<Res<_>>()?;

        // A recording finds all that it depends on in slots: the function, the table's outline, and then the factors.
        let (outline, levels) = self.padded(table, &conditions, &groups)?.unwrap_or_default();
        let held = [summary.clone(), outline].into_iter().chain(vec![Value::None; levels.len()]);
        self.holding_all(held, |this, first| {
            let factors = levels.into_iter().zip(first + 2..).map(|(levels, slot)| Factor {
                slot,
                levels,
                len: count,
                stride: 1,
            });
            this.sweep_rows(conditions, (count, factors.collect()), site, &|this, group| {
                let rows = match this.is_recording() {
                    true => this.recorded_group(first + 1)?,
                    false => this.group(table, by, groups.get(group))?,
                };
                let summary = this.local(first);
                this.call(&summary, [rows], site)
            })
        })
    }

    fn group(&mut self, table: &Record, by: &[ArcStr], rows: &[f64]) -> Res {
        // A grouping column is one value throughout, so there is no need to fetch it from all over the table.
        let [all, first] = [rows.to_vec(), vec![rows[0]; rows.len()]].map(Value::vector);
        let pick = |(name, column)| self.rows_at(column, if by.contains(name) { &first } else { &all }.clone());
        Ok(table.with_values(table.fields().map(pick).collect::<Res<_>>()?).into())
    }

    /// If the groups are worth recording: the table's outline, and a row for each group of each column of numbers
    /// and, if they differ, of the groups' lengths. The outline has `true` for such a column, but for a grouping
    /// column the number of times that its one value must be repeated.
    fn padded(
        &mut self,
        table: &Record,
        conditions: &[(ArcStr, Value)],
        groups: &Groups,
    ) -> Res<Option<(Value, Vec<Value>)>> {
        let (count, room) = (groups.all().len(), groups.all().map(<[f64]>::len).max().unwrap_or(0));
        if count < MANY || room > SMALL || count * room > MAX_PADDING * groups.rows.len() || self.shared.options.eager {
            return Ok(None);
        }
        let mut positions = Vec::with_capacity(count * room);
        for rows in groups.all() {
            positions.extend(rows.iter().chain(std::iter::repeat_n(&rows[0], room - rows.len())));
        }
        let (positions, mut outline, mut levels) = (Array::vector(positions), vec![], vec![]);
        for (name, column) in table.fields() {
            let condition = conditions.iter().find(|(by, _)| by == name);
            let Some(numbers) = column.as_array().filter(|array| array.labels(0).is_none()) else {
                outline.push(Value::None);
                continue;
            };
            if let Some((_, level)) = condition {
                outline.push(room.into());
                levels.push(level.clone());
                continue;
            }
            let Ok(taken) = self.take(&numbers, 0, &positions) else { return Ok(None) };
            outline.push(true.into());
            levels.push(numbers.row_with(vec![]).stacked_with(room, vec![]).stacked_with(count, taken.data).into());
        }
        if count * room > groups.rows.len() {
            levels.push(Value::vector(groups.all().map(|rows| rows.len() as f64).collect()));
        }
        Ok(Some((table.with_values(outline).into(), levels)))
    }

    /// A group as a recording sees it, from the outline in this slot. Columns that are not numbers cannot be used.
    fn recorded_group(&mut self, slot: u32) -> Res {
        let outline = self.local(slot);
        let marks = outline.children().unwrap_or_default();
        let mut factors: Vec<Value> =
            (slot + 1..(self.stack.len() - self.frame.base) as u32).map(|slot| self.local(slot)).collect();
        let length = factors.split_off(marks.iter().filter(|mark| !mark.is_none()).count()).pop();
        let mut factors = factors.into_iter();
        let column = |mark: &Value| {
            let Some(mut rows) = (!mark.is_none()).then(|| factors.next()).flatten() else {
                return Ok(Value::Unsettled);
            };
            if !matches!(mark, Value::Bool(_)) {
                rows = self.count(mark).and_then(|room| self.repeated(&rows, room))?;
            }
            length.as_ref().map_or(Ok(rows.clone()), |length| self.as_prefix(self.array(&rows)?, length))
        };
        Ok(outline.with_children(marks.iter().map(column).collect::<Res<_>>()?))
    }
}
