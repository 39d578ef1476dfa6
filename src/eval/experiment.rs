//! `replicate`, `sweep` and `seeded`.

use arcstr::ArcStr;

use super::cells::{Cells, Factor, MAX_CELLS};
use super::gather::Gathered;
use super::loops::slots_of;
use super::recording::obstacle;
use super::{Interpreter, Res, fail};
use crate::diagnostic::Span;
use crate::kernels::{Binary, Op, Stream};
use crate::syntax::ast::{Expr, Place, Variable};
use crate::value::{Array, Data, Form, Pile, Record, Value, checked_items, checked_size, display};

/// An inner experiment with this many cells fills lanes better than the one around it would.
const WIDE: usize = 128;
/// Fewer cells than this do not fill lanes.
const NARROW: usize = 16;

impl Interpreter {
    pub(super) fn replicate(&mut self, count: &Expr, body: &Expr, site: Span) -> Res {
        let count = self.eval(count).and_then(|n| self.count(&n)).map_err(|unwind| unwind.at(count.span))?;
        let (fence, describe) = (slots_of(body).start, |cell| format!("replication {}", cell + 1));
        let body = |this: &mut Self, _| this.eval_to_cases(body);
        let cells = Cells {
            site,
            count: cell_count([count])?,
            factors: vec![],
            fence,
            body: &body,
            recordable: true,
            divisible: true,
            describe: &describe,
        };
        let (names, mut columns, rows) = self.results(&cells)?;
        let Some(names) = names else { return Ok(columns.pop().unwrap_or_else(|| Value::vector(vec![]))) };
        // The outer of two replicates is `replicate`, and the one inside it `replicate_2`.
        let nested = |name: &ArcStr| match name.strip_prefix("replicate")? {
            "" => Some(1),
            depth => depth.strip_prefix('_')?.parse::<u32>().ok(),
        };
        let rename = |name: &ArcStr| match nested(name) {
            Some(depth) if rows.is_some() => arcstr::format!("replicate_{}", depth + 1),
            _ => name.clone(),
        };
        let results = names.iter().map(rename).zip(columns).collect();
        self.experiment_table(vec![("replicate".into(), Array::positions(count).into())], results, rows)
    }

    pub(super) fn sweep(&mut self, declared: &[(Variable, Expr)], body: &Expr, site: Span) -> Res {
        let mut factors = vec![];
        for (variable, expr) in declared {
            let Place::Local(slot) = variable.place else { unreachable!("factors are locals") };
            let levels =
                self.eval(expr).and_then(|levels| self.levels(levels)).map_err(|unwind| unwind.at(expr.span))?;
            factors.push(Factor { slot, len: levels.rows().unwrap_or(0), levels, stride: 1 });
        }
        let count = cell_count(factors.iter().map(|factor| factor.len))?;
        for i in (1..factors.len()).rev() {
            factors[i - 1].stride = factors[i].stride * factors[i].len.max(1);
        }
        let mut conditions = vec![];
        for ((variable, _), factor) in declared.iter().zip(&factors) {
            let runs = (0..factor.len).cycle().map(|level| (level, factor.stride)).take(count / factor.stride);
            conditions.push((variable.name.text.clone(), self.repeat_rows(&factor.levels, runs, count)?));
        }
        let describe = |cell| describe_cell(&conditions, cell);
        let fence = factors.iter().map(|factor| factor.slot).min().unwrap_or(0);
        let body = |this: &mut Self, _| this.eval_to_cases(body);
        let cells =
            Cells { site, count, factors, fence, body: &body, recordable: true, divisible: true, describe: &describe };
        let results = self.results(&cells)?;
        self.conditions_table(conditions, results)
    }

    /// A factor's levels, as an array without row labels or a list.
    fn levels(&mut self, levels: Value) -> Res {
        match &levels {
            Value::Array(array) if array.rank() > 0 => {
                Ok(array.row_with(vec![]).stacked_with(array.shape[0], array.data.clone()).into())
            }
            Value::List(_) => Ok(levels),
            _ => self.items(&levels).map(Value::list),
        }
    }

    /// Runs `body` once for each row of `conditions`, as `sweep` would. It is recorded only if it has `factors`,
    /// each with a level for each row.
    pub fn sweep_rows(
        &mut self,
        conditions: Vec<(ArcStr, Value)>,
        (count, factors): (usize, Vec<Factor>),
        site: Span,
        body: &(dyn Fn(&mut Self, usize) -> Res + Sync),
    ) -> Res {
        let (describe, recordable) = (|cell| describe_cell(&conditions, cell), !factors.is_empty());
        let cells =
            Cells { site, count, factors, fence: u32::MAX, body, recordable, divisible: false, describe: &describe };
        let results = self.results(&cells)?;
        self.conditions_table(conditions, results)
    }

    fn conditions_table(&mut self, conditions: Vec<(ArcStr, Value)>, (names, columns, rows): Results) -> Res {
        let names = names.map_or_else(|| vec!["value".into()], |names| names.to_vec());
        self.experiment_table(conditions, names.into_iter().zip(columns).collect(), rows)
    }

    /// `conditions` have a row a cell; they are repeated where cells gave several `rows`.
    fn experiment_table(
        &mut self,
        mut conditions: Vec<(ArcStr, Value)>,
        results: Vec<(ArcStr, Value)>,
        rows: Option<Vec<usize>>,
    ) -> Res {
        if let Some(rows) = rows {
            for (_, column) in &mut conditions {
                *column = self.repeat_rows(column, rows.iter().copied().enumerate(), rows.iter().sum())?;
            }
        }
        conditions.extend(results);
        Ok(Record::table(conditions)?.into())
    }

    /// Each `(row, times)` of `runs` adds that row of `column` so many times, for `count` rows in all. There may be
    /// a hundred million, so it looks for Ctrl-C on the way.
    fn repeat_rows(&mut self, column: &Value, runs: impl Iterator<Item = (usize, usize)>, count: usize) -> Res {
        let rows = runs.flat_map(|(row, times)| std::iter::repeat_n(row, times));
        let mut rows = rows.enumerate().map(|(i, row)| self.check_interrupt_at(i).map(|()| row));
        match column {
            Value::Array(array) if let (Some(numbers), None) = (array.known(), array.labels(0)) => {
                let like = array.row_with(vec![]);
                let size = like.size();
                let mut all = Vec::with_capacity(checked_size(&like.stacked_with(count, vec![]).shape)?);
                rows.try_for_each(|row| {
                    row.map(
                        |row| {
                            if size == 1 { all.push(numbers[row]) } else { all.extend(&numbers[row * size..][..size]) }
                        },
                    )
                })?;
                Ok(like.stacked_with(count, all).into())
            }
            // Items that are all numbers would become an array.
            Value::List(list) if count > 0 && !list.items.iter().any(|item| item.as_array().is_some()) => {
                let mut all = Vec::with_capacity(checked_items(count)?);
                rows.try_for_each(|row| row.map(|row| all.push(list.items[row].clone())))?;
                Ok(Value::blamed_list(all, list.blame.clone()))
            }
            _ => {
                let positions = rows.map(|row| row.map(|row| (row + 1) as f64)).collect::<Res<_>>()?;
                self.rows_at(column, Value::vector(positions))
            }
        }
    }

    fn results(&mut self, cells: &Cells) -> Res<Results> {
        if self.is_recording() {
            return self.record_cells(cells);
        }
        let Gathered { names, piles, rows, .. } = self.run_cells(cells)?;
        Ok((names, piles.into_iter().map(Pile::finish).collect(), rows))
    }

    /// Records an experiment inside another as a loop, so that the outer one keeps its lanes.
    fn record_cells(&mut self, cells: &Cells) -> Res<Results> {
        let outer = self.recording().cells;
        let limit = if outer < NARROW { NARROW.min(outer + 1) } else { WIDE };
        // A checkpoint counts the outermost experiments, so it must see each one, however the code around it runs.
        if self.stores_cells() {
            return Err(obstacle("the experiment inside it is checkpointed", vec![], true));
        }
        if !cells.recordable || !(1..limit.max(2)).contains(&cells.count) || self.no_draws.is_some() {
            return Err(obstacle("the lanes go to the experiment inside it", vec![], true));
        }
        self.recording().nested = true;
        let key = self.emit(Op::Key, &[])?;
        let outer_fence = self.frame.fence.replace(cells.fence);
        let stacked = self.on_other_streams(|this| {
            this.collect(cells.site, cells.count, Value::None, true, &|this, _, i| {
                let cell = this.binary(Binary::Subtract, &i, &1.0.into())?;
                this.emit(Op::DeriveStream, &[&key, &this.array(&cell)?.data])?;
                for factor in &cells.factors {
                    let levels = Value::vector((0..cells.count).map(|cell| (factor.level(cell) + 1) as f64).collect());
                    let level = this.item(&levels, &i).and_then(|level| this.item(&factor.levels, &level))?;
                    this.set_local(factor.slot, level);
                }
                let heap = this.heap.clone();
                let result = (cells.body)(this, 0).and_then(|result| this.ordinary(result))?;
                this.heap = heap;
                cells.factors.iter().for_each(|factor| this.set_local(factor.slot, Value::None));
                Ok(result)
            })
        });
        self.frame.fence = outer_fence;
        let stacked = stacked.map_err(|unwind| match unwind {
            super::Unwind::Fault(_) => obstacle("the lanes go to the experiment inside it", vec![], true),
            other => other,
        })?;
        Ok(match stacked.as_form(Form::Plain) {
            Some(record) => (Some(record.names.clone()), record.values.clone(), None),
            None => (None, vec![stacked], None),
        })
    }

    /// Runs `body`, which may move to other streams, and comes back to this one.
    pub fn on_other_streams(&mut self, body: impl FnOnce(&mut Self) -> Res) -> Res {
        let saved = self.emit(Op::SaveStream, &[])?;
        let result = body(self)?;
        self.emit(Op::RestoreStream, &[&saved])?;
        Ok(result)
    }

    /// Takes one key from the random stream, as an experiment does.
    pub fn take_key(&mut self) -> Res<u64> {
        self.no_draws.map_or_else(|| Ok(self.stream.next()), fail)
    }

    /// Runs `body` on the stream of this key, and undoes what it did to networks. Its result must hold none.
    pub fn in_isolation<T>(&mut self, key: u64, body: impl FnOnce(&mut Self) -> T) -> T {
        let outer = (self.heap.clone(), std::mem::replace(&mut self.stream, Stream::derive(key, 0.0)));
        let isolated = std::mem::replace(&mut self.isolated, true);
        let result = body(self);
        ((self.heap, self.stream), self.isolated) = (outer, isolated);
        result
    }

    /// Runs `body`, which may report how much of `total` is done. Only the outermost piece of work is heard.
    pub fn with_progress<T>(
        &mut self,
        total: usize,
        body: impl FnOnce(&mut Self, &(dyn Fn(&Self, usize) + Sync)) -> T,
    ) -> T {
        let watched = std::mem::replace(&mut self.watched, true);
        let report = |this: &Self, done| {
            if !watched {
                this.host().progress(done, total);
            }
        };
        let result = body(self, &report);
        report(self, total);
        self.watched = watched;
        result
    }

    /// Moves to the stream that depends only on the run's seed and these keys.
    pub fn enter_seeded(&mut self, keys: &[Data]) -> Res<()> {
        // A cached program must not outlive the seed that it was recorded with.
        let mut key = self.seed_key();
        for (i, number) in keys.iter().enumerate() {
            if i > 0 {
                key = self.emit(Op::Key, &[])?;
            }
            self.emit(Op::DeriveStream, &[&key, number])?;
        }
        Ok(())
    }

    fn seed_key(&mut self) -> Data {
        self.touch(super::location::Location::Seed);
        Data::One(f64::from_bits(self.seed))
    }
}

/// The names of the results' fields, if they have any; a column for each; and the rows a cell, if they are tables.
type Results = (Option<std::sync::Arc<[ArcStr]>>, Vec<Value>, Option<Vec<usize>>);

fn cell_count(lengths: impl IntoIterator<Item = usize>) -> Res<usize> {
    let count = lengths.into_iter().try_fold(1usize, |count, len| count.checked_mul(len).filter(|n| *n <= MAX_CELLS));
    count.map_or_else(|| fail(format!("an experiment has at most {MAX_CELLS} cells")), Ok)
}

fn describe_cell(conditions: &[(ArcStr, Value)], cell: usize) -> String {
    let level = |(name, column): &(ArcStr, Value)| {
        let shown = display::line(&column.row(cell), None);
        format!("{name} = {}", if shown.len() > 60 { column.row(cell).describe() } else { shown })
    };
    format!("the cell where {}", conditions.iter().map(level).collect::<Vec<_>>().join(", "))
}
