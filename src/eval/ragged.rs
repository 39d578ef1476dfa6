//! Arrays whose length is unknown while recording: `x[mask]`, `x[1..n]`, and those that grow in a loop.
//! They keep room for every row, and say which rows are there.

use super::{Interpreter, Per, Res, Subscript};
use crate::diagnostic::Diagnostic;
use crate::kernels::{Axis, Binary, Fold, Func, Op};
use crate::value::{Array, Form, Kind, Record, Value};

#[derive(Clone)]
pub(super) struct Ragged {
    pub form: Form,
    pub rows: Array,
    /// A mask for a selection, a length for a prefix.
    pub kept: Value,
}

impl Ragged {
    pub fn of(value: &Value) -> Option<Ragged> {
        let form = value.form().filter(|form| matches!(form, Form::Selection | Form::Prefix))?;
        let [rows, kept] = value.children()? else { return None };
        Some(Ragged { form, rows: rows.as_array()?, kept: kept.clone() })
    }

    pub fn with_rows(&self, rows: Array) -> Value {
        Record::positional(self.form, vec![rows.into(), self.kept.clone()]).into()
    }
}

/// The array that a ragged one comes to, once its fields are known.
pub(super) fn settle(form: Form, fields: &[Value]) -> Value {
    let (Some(rows), Some(kept)) = (fields[0].as_array(), fields[1].as_array()) else { return Value::Unsettled };
    let (numbers, kept) = (rows.known().unwrap_or_default(), kept.known().unwrap_or_default());
    let size: usize = rows.shape[1..].iter().product();
    let present: Vec<usize> = match form {
        Form::Prefix => (0..kept[0] as usize).collect(),
        _ => (0..kept.len()).filter(|i| kept[*i] != 0.0).collect(),
    };
    let data: Vec<f64> = present.iter().flat_map(|i| &numbers[i * size..(i + 1) * size]).copied().collect();
    let names = rows.labels(0).map(|names| present.iter().map(|i| names[*i].clone()).collect());
    let labels = std::iter::once(names).chain(rows.all_labels().skip(1));
    rows.row_with(vec![]).stacked_with(present.len(), data).labelled(labels).into()
}

/// A subscript that is one position or a vector of them.
pub(super) fn numbers_of(subscript: &Subscript) -> Option<Array> {
    let Subscript::At(positions) = subscript else { return None };
    positions.as_array().filter(|positions| positions.kind == Kind::Number && positions.rank() <= 1)
}

impl Interpreter {
    /// A boolean for each row of room.
    pub(super) fn presence(&mut self, ragged: &Ragged) -> Res {
        match ragged.form {
            Form::Prefix => {
                self.binary(Binary::LessEqual, &Array::positions(ragged.rows.shape[0]).into(), &ragged.kept)
            }
            _ => Ok(ragged.kept.clone()),
        }
    }

    /// All the room, with `filler` in the rows that are not there.
    pub(super) fn filled_with(&mut self, ragged: &Ragged, filler: f64) -> Res<Array> {
        let mut shape = ragged.rows.shape.clone();
        shape[1..].fill(1);
        let presence = self.presence(ragged)?;
        let presence = self.array(&presence)?.reshaped(&shape);
        self.map(Func::Select, &[&presence, &ragged.rows, &Array::scalar(filler)])
    }

    pub(super) fn ragged_length(&mut self, ragged: &Ragged) -> Res {
        if ragged.form == Form::Prefix { Ok(ragged.kept.clone()) } else { self.fold(Fold::Sum, &ragged.kept, Per::All) }
    }

    /// The same rows as a prefix, without row labels.
    pub(super) fn packed(&mut self, value: &Value) -> Res<Ragged> {
        let ragged = Ragged::of(value).ok_or_else(|| self.expected("an array", value))?;
        let len = ragged.rows.shape[0];
        if ragged.form == Form::Prefix {
            let rows = ragged.rows.row_with(vec![]).stacked_with(len, ragged.rows.data.clone());
            return Ok(Ragged { rows, ..ragged });
        }
        let absent = self.not(&ragged.kept)?;
        let order = self.emit(Op::Order { len }, &[&self.array(&absent)?.data])?;
        let axis = Axis { outer: 1, len, inner: ragged.rows.shape[1..].iter().product() };
        let data = self.emit(Op::Gather { axis, count: len }, &[&ragged.rows.data, &order])?;
        let rows = ragged.rows.row_with(vec![]).stacked_with(len, data);
        Ok(Ragged { form: Form::Prefix, rows, kept: self.ragged_length(&ragged)? })
    }

    /// The first `length` of these rows.
    pub(super) fn as_prefix(&mut self, rows: Array, length: &Value) -> Res {
        match length.as_number() {
            Some(length) => self.take(&rows, 0, &Array::positions(length as usize)).map(Value::from),
            None => Ok(Record::positional(Form::Prefix, vec![rows.into(), length.clone()]).into()),
        }
    }

    /// A vector as long as `count` says, if that depends on a draw. Cells in which it is too long run at once.
    /// `make` is given each length if it `draws`, and otherwise just the longest.
    pub fn of_drawn_length(
        &mut self,
        count: &Value,
        draws: bool,
        make: &dyn Fn(&mut Self, usize) -> Res,
    ) -> Res<Option<Value>> {
        const ROOM: usize = 32;
        let var = count
            .as_array()
            .filter(|count| count.rank() == 0 && count.kind == Kind::Number)
            .and_then(|count| count.data.var());
        if !var.is_some_and(|var| self.recording().recorder.roots(var).is_empty()) {
            return Ok(None);
        }
        let lengths: Vec<Value> = (0..=ROOM).map(Value::from).collect();
        let position = self.binary(Binary::Add, count, &1.0.into())?;
        let exact = self.whole(count)?;
        let padded = |this: &mut Self, length: &Value| {
            let rows =
                this.count(length).and_then(|length| make(this, length)).and_then(|rows| this.ranked(&rows, 1))?;
            if rows.has_labels() {
                return Err(this.unknown(count, "it has labels"));
            }
            let padding = Array::filled(&[ROOM - rows.size()], 0.0)?.of_kind(rows.kind);
            let kind = rows.kind;
            Ok(this.join_flat(&[rows, padding], &[ROOM])?.of_kind(kind).into())
        };
        let rows = match draws {
            true => self.by_position(&lengths, &position, &padded)?,
            false => self.pick(&Subscript::At(position), lengths.len(), None).and_then(|_| make(self, ROOM))?,
        };
        let length = self.binary(Binary::Add, &exact, &0.0.into())?;
        self.array(&rows).and_then(|rows| self.as_prefix(rows, &length)).map(Some)
    }

    /// A prefix with no more than this room. Its length must be known to fit.
    fn with_room(&mut self, ragged: Ragged, room: usize) -> Res<Ragged> {
        match ragged.form {
            Form::Prefix if ragged.rows.shape[0] > room => {
                Ok(Ragged { rows: self.take(&ragged.rows, 0, &Array::positions(room))?, ..ragged })
            }
            _ => Ok(ragged),
        }
    }

    /// Whether the same rows of the two are there. Cells in which two prefixes differ in length run at once.
    fn line_up(&mut self, a: &Ragged, b: &Ragged) -> Res<bool> {
        let prefixes = a.form == Form::Prefix && b.form == Form::Prefix;
        if a.rows.shape[0] != b.rows.shape[0] || a.kept.identical(&b.kept) || !prefixes {
            return Ok(a.rows.shape[0] == b.rows.shape[0] && a.kept.identical(&b.kept));
        }
        self.require_equal(&a.kept, &b.kept).map(|()| true)
    }

    pub(super) fn require_equal(&mut self, length: &Value, other: &Value) -> Res<()> {
        let equal = self.binary(Binary::Equal, length, other)?;
        self.require(&equal, || Diagnostic::new("these differ in length"))
    }

    /// Positions that have been checked against a length.
    pub(super) fn within(&mut self, positions: &Array, length: &Value) -> Res<Subscript> {
        let checked = self.map(Func::Binary(Binary::CheckPosition), &[positions, &self.array(length)?])?;
        Ok(Subscript::At(checked.into()))
    }

    pub(super) fn index_ragged(&mut self, value: &Value, first: &Subscript, rest: &[Subscript]) -> Res {
        let own = Ragged::of(value).expect("it is ragged");
        // Packing drops the labels of rows, which only a single row has no use for.
        let (labelled, Ragged { rows, kept, .. }) = (own.rows.labels(0).is_some(), self.packed(value)?);
        let with = |first| [&[first], rest].concat();
        match first {
            Subscript::At(mask)
                if rest.is_empty() && Ragged::of(mask).is_some_and(|mask| mask.rows.kind == Kind::Boolean) =>
            {
                self.select_ragged(own, mask)
            }
            _ if let Some(at) = numbers_of(first)
                && (at.rank() == 0 || !labelled) =>
            {
                self.within(&at, &kept).and_then(|at| self.index_array(&rows, &with(at)))
            }
            Subscript::At(positions) if !labelled => self.at_ragged(&rows, &kept, positions, rest),
            Subscript::All => {
                let picked = self.index_array(&own.rows, &with(Subscript::All))?;
                Ok(own.with_rows(self.array(&picked)?))
            }
            Subscript::Between(first, last) if !labelled => {
                let before = self.binary(Binary::Subtract, first, &1.0.into())?;
                let length = self
                    .binary(Binary::Subtract, last, &before)
                    .and_then(|n| self.binary(Binary::Max, &n, &0.0.into()))?;
                // So long a range cannot lie within the rows.
                let fits = self.binary(Binary::LessEqual, &length, &kept)?;
                self.require(&fits, || Diagnostic::new("this range is not within the array"))?;
                let positions = self.binary(Binary::Add, &before, &Array::positions(rows.shape[0]).into())?;
                let positions = self.as_prefix(self.array(&positions)?, &length)?;
                self.at_ragged(&rows, &kept, &positions, rest)
            }
            _ => Err(self.expected("an array", value)),
        }
    }

    /// The rows, of the first `length`, at ragged positions.
    pub(super) fn at_ragged(&mut self, rows: &Array, length: &Value, positions: &Value, rest: &[Subscript]) -> Res {
        let is_vector = |at: &Ragged| at.rows.kind == Kind::Number && at.rows.rank() == 1 && !at.rows.has_labels();
        let positions = Ragged::of(positions).filter(is_vector).ok_or_else(|| self.expected("positions", positions))?;
        // The empty room reads the first row, which need not be there unless another is read.
        let (filled, some) = (self.filled_with(&positions, 1.0)?, self.ragged_length(&positions)?);
        let none = self.binary(Binary::Equal, &some, &0.0.into())?;
        let length = self.select(&none, &1.0.into(), length)?;
        let picked = self.within(&filled, &length).and_then(|at| self.index_array(rows, &[&[at], rest].concat()))?;
        Ok(positions.with_rows(self.array(&picked)?))
    }

    /// Runs a function from a vector to one as long, on which `filler` has no effect: anywhere, or if the vector must
    /// be `packed`, at its end.
    pub fn row_for_row(
        &mut self,
        value: &Value,
        filler: f64,
        packed: bool,
        run: impl FnOnce(&mut Self, &Value) -> Res,
    ) -> Res {
        let Some(ragged) = Ragged::of(value).filter(|ragged| ragged.rows.rank() == 1) else { return run(self, value) };
        let ragged = if packed { self.packed(value)? } else { ragged };
        let rows = self.filled_with(&ragged, filler).and_then(|rows| run(self, &rows.into()))?;
        Ok(ragged.with_rows(self.array(&rows)?))
    }

    /// `ragged[mask]`, where the mask is ragged too.
    fn select_ragged(&mut self, ragged: Ragged, mask: &Value) -> Res {
        let is_mask = |mask: &Ragged| mask.rows.kind == Kind::Boolean && mask.rows.rank() == 1;
        match Ragged::of(mask).filter(is_mask) {
            Some(mask) if !mask.rows.has_labels() && self.line_up(&ragged, &mask)? => {
                let kept = self.filled_with(&mask, 0.0)?;
                Ok(self.selection(ragged.rows, &kept))
            }
            _ => Err(self.expected("a mask", mask)),
        }
    }

    pub(super) fn map_ragged(&mut self, func: Func, args: &[&Value]) -> Res {
        let (value, first) = args.iter().find_map(|arg| Some((*arg, Ragged::of(arg)?))).expect("one is ragged");
        // Prefixes of one length all fit the least of their rooms.
        let prefixes = args.iter().filter_map(|arg| Ragged::of(arg)).filter(|ragged| ragged.form == Form::Prefix);
        let room = prefixes.map(|prefix| prefix.rows.shape[0]).min().unwrap_or(0);
        let (first, mut rows) = (self.with_room(first, room)?, vec![]);
        for arg in args {
            let ragged = Ragged::of(arg).map(|ragged| self.with_room(ragged, room)).transpose()?;
            rows.push(match (ragged, arg.as_array()) {
                (Some(other), _) if other.rows.rank() == first.rows.rank() && self.line_up(&first, &other)? => {
                    // What lies in the empty room must not be taken for a NaN that was compared.
                    if func.can_fault() { self.filled_with(&other, 0.0)? } else { other.rows }.into()
                }
                (_, Some(array)) if array.rank() < first.rows.rank() => array.into(),
                _ => return Err(self.expected("arrays of one length", value)),
            });
        }
        let result = self.elementwise(func, &rows.iter().collect::<Vec<_>>())?;
        Ok(first.with_rows(self.array(&result)?))
    }

    /// The rows of `array` for which `mask`, which is unknown, is true.
    pub(super) fn selection(&mut self, array: Array, mask: &Array) -> Value {
        let mask = mask.reshaped(&[mask.size()]).of_kind(Kind::Boolean);
        Record::positional(Form::Selection, vec![array.into(), mask.into()]).into()
    }
}
