//! Building arrays and lists from items.

use std::sync::Arc;

use super::columns::Columns;
use super::loops::{Loop, is_numeric, slots_with};
use super::ragged::Ragged;
use super::{Interpreter, Res, Subscript, Unwind};
use crate::diagnostic::Span;
use crate::kernels::Binary;
use crate::syntax::ast::{Expr, Variable};
use crate::value::{Array, Form, Value, checked_items, checked_size};

/// Up to this many items are computed one by one, without a loop.
const FEW: usize = 4;
/// A recording writes out up to this many items whose filter it does not know.
const MAX_FILTERED: usize = 256;

impl Interpreter {
    /// An array if the items are numbers, booleans or arrays of one shape, and otherwise a list.
    pub fn stack_rows(&mut self, items: Vec<Value>) -> Res {
        items.iter().try_for_each(|item| self.need_shape(item))?;
        if !self.is_recording() || !Value::have_one_shape(&items) {
            return Ok(Value::stack(items)?);
        }
        let rows: Vec<Array> = items.iter().filter_map(Value::as_array).collect();
        let Some(first) = rows.first() else { return Ok(Value::vector(vec![])) };
        let like = rows.iter().try_fold(first.clone(), |like, row| like.in_common_with(row))?;
        let flat = self.join_flat(&rows, &[rows.len() * like.size()])?;
        Ok(like.stacked_with(rows.len(), flat.data).into())
    }

    /// Whether items make an array or a list depends on their shapes.
    fn need_shape(&self, item: &Value) -> Res<()> {
        match item {
            Value::Unsettled => Err(self.expected("an item", item)),
            _ if matches!(item.form(), Some(Form::Selection | Form::Prefix | Form::Columns)) => {
                Err(self.expected("an item", item))
            }
            _ => Ok(()),
        }
    }

    /// One more row. Known rows that nothing else holds grow in place.
    pub fn append(&mut self, rows: Value, item: Value) -> Res {
        match (rows, item.as_array()) {
            (mut list @ Value::List(_), _) => {
                list.change_child(list.rows().unwrap_or(0), |_| Ok::<_, Unwind>(item))?;
                Ok(list)
            }
            (Value::Array(array), _) if array.shape[..] == [0] => self.stack_rows(vec![item]),
            (Value::Array(array), Some(row)) if array.rank() > 0 && array.shape[1..] == row.shape[..] => {
                let (like, count) = (array.row_with(vec![]).in_common_with(&row)?, array.shape[0] + 1);
                let size = checked_size(&[count, row.size()])?;
                let mut array = Arc::unwrap_or_clone(array);
                let data = match (row.known(), array.known().is_some()) {
                    (Some(new), true) => {
                        array.numbers_mut().into_iter().for_each(|numbers| numbers.extend_from_slice(new));
                        array.data
                    }
                    _ => self.join_flat(&[array, row], &[size])?.data,
                };
                Ok(like.stacked_with(count, data).into())
            }
            (rows, Some(row)) if Ragged::of(&rows).is_some() => {
                let ragged = self.packed(&rows)?;
                if !ragged.rows.row_with(vec![]).is_like(&row) {
                    return Err(self.expected("rows like this item", &rows));
                }
                // Past the room there is, the position faults, and the cell runs at once.
                let kept = self.binary(Binary::Add, &ragged.kept, &1.0.into())?;
                let rows = self.put(ragged.rows.clone(), &[Subscript::At(kept.clone())], &item)?;
                Ok(Ragged { kept, ..ragged }.with_rows(rows))
            }
            (rows, _) if let Some(list) = Columns::of(&rows) => self.append_item(list, item),
            (table, _) if table.form() == Some(Form::Table) => self.append_row(table, &item),
            (rows, _) => {
                self.need_shape(&item)?;
                let mut items = self.items(&rows)?;
                items.push(item);
                Ok(Value::list(items))
            }
        }
    }

    /// All the rows.
    pub fn items(&mut self, rows: &Value) -> Res<Vec<Value>> {
        let count = self.length(rows).and_then(|count| self.count(&count))?;
        (1..=checked_items(count)?).map(|i| self.item(rows, &i.into())).collect()
    }

    pub(super) fn comprehension(
        &mut self,
        item: &Expr,
        variable: &Variable,
        source: &Expr,
        filter: Option<&Expr>,
        site: Span,
    ) -> Res {
        let items = self.eval(source)?;
        let length = self.length(&items).map_err(|unwind| unwind.at(source.span))?;
        let slots = slots_with(variable, item);
        let bind = |this: &mut Self, items: &Value, i: Value| {
            this.item(items, &i).map(|value| this.declare(variable.place, value))
        };
        let result = match self.count(&length) {
            Ok(count) if filter.is_none() && is_numeric(&items) => {
                self.collect(site, count, items, false, &|this, items, i| {
                    let result = bind(this, items, i).and_then(|()| this.eval(item));
                    this.clear(&slots);
                    result
                })
            }
            Ok(count) => self.filtered(count, filter, item, &|this, i| bind(this, &items, i.into())),
            // A recording does not know how many there are, so they are appended in a loop.
            Err(_) => self.holding(Value::vector(vec![]), |this, found| {
                let body = |this: &mut Self, i: Value| {
                    bind(this, &items, i)?;
                    let wanted = filter.map_or(Ok(true.into()), |filter| this.eval(filter))?;
                    this.when(&wanted, |this| {
                        let both = [this.local(found), this.eval(item)?];
                        let grown = this.by_cases(&both, |this, both| this.append(both[0].clone(), both[1].clone()))?;
                        this.set_local(found, grown);
                        Ok(())
                    })
                };
                this.count_through_rows(&Loop { site, slots: slots.clone(), body: &body }, &items, length)?;
                Ok(this.local(found))
            }),
        };
        self.clear(&slots);
        result
    }

    /// The items for which the filter holds, one by one. Where that is unknown, they must be numbers.
    fn filtered(
        &mut self,
        count: usize,
        filter: Option<&Expr>,
        item: &Expr,
        bind: &dyn Fn(&mut Self, usize) -> Res<()>,
    ) -> Res {
        let (mut results, mut mask, mut varies) = (vec![], vec![], false);
        for i in 1..=count {
            self.poll()?;
            checked_items(results.len())?;
            bind(self, i)?;
            let wanted = filter.map_or(Ok(true.into()), |filter| {
                let wanted = self.eval(filter)?;
                self.truth(&wanted).map(|_| wanted).map_err(|unwind| unwind.at(filter.span))
            })?;
            match self.truth(&wanted)? {
                Some(false) => continue,
                None if count > MAX_FILTERED => return Err(self.unknown(&wanted, "it filters many items")),
                known => varies |= known.is_none(),
            }
            results.push(self.branch(&wanted, |this| this.eval(item), |_| Ok(0.0.into()))?);
            mask.extend(self.is_recording().then_some(wanted));
        }
        if !varies {
            return self.stack_rows(results);
        }
        let mask = self.stack_rows(mask)?;
        if !results.iter().all(|result| result.as_array().is_some_and(|number| number.is_like(&Array::scalar(0.0)))) {
            return Err(self.unknown(&mask, "it filters items that are not numbers"));
        }
        let rows = self.stack_rows(results)?;
        self.rows_at(&rows, mask)
    }

    /// Stacks `item(shared, i)` for `i` from 1 to `count`, in a loop that can be recorded. `item` must
    /// take all its values from `shared` and the frame. With `by_field`, records are stacked field by field.
    pub(crate) fn collect(
        &mut self,
        site: Span,
        count: usize,
        shared: Value,
        by_field: bool,
        item: &dyn Fn(&mut Self, &Value, Value) -> Res,
    ) -> Res {
        if count <= FEW && !by_field {
            let items =
                (1..=count).map(|i| self.poll().and_then(|()| item(self, &shared, i.into()))).collect::<Res<_>>()?;
            return self.stack_rows(items);
        }
        let first = item(self, &shared, 1.0.into())?;
        let room = match first.as_form(Form::Plain).filter(|_| by_field) {
            Some(record) => {
                first.with_children(record.values.iter().map(|field| self.repeated(field, count)).collect::<Res<_>>()?)
            }
            None if first.as_array().is_some() || by_field => self.repeated(&first, count)?,
            None => {
                let rest =
                    (2..=checked_items(count)?).map(|i| self.poll().and_then(|()| item(self, &shared, i.into())));
                let items = std::iter::once(Ok(first)).chain(rest).collect::<Res<_>>()?;
                return self.stack_rows(items);
            }
        };
        let loop_from = |this: &mut Self, shared: u32, room: u32| {
            let body = |this: &mut Self, i: Value| {
                let shared = this.local(shared);
                let new = item(this, &shared, i.clone())?;
                let old = this.replace(crate::syntax::ast::Place::Local(room), Value::None);
                let filled = this.fill_row(old, &i, new)?;
                this.set_local(room, filled);
                Ok(())
            };
            this.count_through(&Loop { site, slots: 0..0, body: &body }, 2.0.into(), count.into())?;
            match this.local(room) {
                Value::List(list) => this.stack_rows(Arc::unwrap_or_clone(list).items),
                room => Ok(room),
            }
        };
        self.holding(shared, |this, shared| this.holding(room, |this, room| loop_from(this, shared, room)))
    }

    /// `count` rows, each this one.
    pub fn repeated(&mut self, row: &Value, count: usize) -> Res {
        let row = self.array(row)?;
        let like = row.stacked_with(count, vec![]);
        Ok(like.with_data(self.broadcast_to(&row, &like.shape)?.data).into())
    }

    fn fill_row(&mut self, mut room: Value, i: &Value, new: Value) -> Res {
        if let (Some(fields), true) = (new.children(), room.form() == Some(Form::Plain) && room.same_branch(&new)) {
            for (column, field) in room.children_mut().into_iter().flatten().zip(fields) {
                *column = self.fill_row(std::mem::take(column), i, field.clone())?;
            }
            return Ok(room);
        }
        match (room, new.as_array()) {
            (Value::Array(rows), Some(row)) if rows.row_with(vec![]).is_like(&row) => {
                self.put(Arc::unwrap_or_clone(rows), &[Subscript::At(i.clone())], &new).map(Value::from)
            }
            _ if self.is_recording() => Err(self.unknown(i, "its items differ in kind or shape")),
            (room, _) => {
                let mut room = if room.as_list().is_some() { room } else { Value::list(self.items(&room)?) };
                room.change_child(self.count(i)? - 1, |_| Ok::<_, Unwind>(new))?;
                Ok(room)
            }
        }
    }
}
