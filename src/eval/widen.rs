//! Makes a template stand for more values.

use std::mem::replace;

use super::cases::{MAX_CASES, cases_of, either};
use super::columns::{Columns, alike, is_text, leaves};
use super::recording::Recording;
use super::template::{Template, as_list, as_prefix, rows_alike};
use crate::lanes::graph::Origin;
use crate::value::{Array, Data, Form, Record, Value};

/// How far widening may go.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Widening {
    /// Only numbers vary, and they are given to the program.
    Inputs,
    /// Texts, lengths and kinds vary too, and they are a label's parameters. The template is of a state.
    Paths,
}

impl Recording {
    /// Makes `template` stand for `value` too.
    pub fn widen(&mut self, template: &mut Template, value: &Value, how: Widening) {
        let old = template.value.clone();
        let mut widener = Widener { recording: self, template, how };
        let new = if how == Widening::Paths { widener.state(&old, value) } else { widener.value(&old, value) };
        template.value = new.unwrap_or(old);
    }

    /// A new parameter of `template`, shaped like `array`.
    pub fn parameter(&mut self, template: &mut Template, array: &Array, how: Widening) -> Value {
        let var =
            self.recorder.var(array.size(), if how == Widening::Inputs { Origin::Given } else { Origin::Parameter });
        template.parameters.insert(var);
        array.with_data(Data::Unknown(var)).into()
    }
}

/// Its methods take part of the template and a value. They give `None` if the one stands for the other already.
struct Widener<'a> {
    recording: &'a mut Recording,
    template: &'a mut Template,
    how: Widening,
}

impl Widener<'_> {
    fn parameter(&mut self, like: &Array) -> Value {
        self.recording.parameter(self.template, like, self.how)
    }

    fn is_parameter(&self, value: &Value) -> bool {
        self.template.parameter(value).is_some()
    }

    fn unsettled(&mut self) -> Option<Value> {
        self.template.unsettled = true;
        Some(Value::Unsettled)
    }

    /// A state's value and its variables may have alternatives, but nothing in its heap.
    fn state(&mut self, old: &Value, new: &Value) -> Option<Value> {
        self.children(old, new, &mut |this, part, old, new| match part {
            0 => this.cases(old, new),
            1 | 2 => this.children(old, new, &mut |this, _, old, new| this.cases(old, new)),
            _ => this.value(old, new),
        })
    }

    fn children(&mut self, old: &Value, new: &Value, widen: Child) -> Option<Value> {
        if old.identical(new) || matches!(old, Value::Unsettled) {
            return None;
        }
        let (Some(mine), Some(theirs), true) = (old.children(), new.children(), old.same_branch(new)) else {
            return self.unsettled();
        };
        if mine.len() != theirs.len() && old.form() != Some(Form::Heap) {
            return self.unsettled();
        }
        // Parts that only one path made are out of reach on the other, and are dropped.
        let mut changed = (theirs.len() < mine.len()).then(|| mine[..theirs.len()].to_vec());
        for (i, (a, b)) in mine.iter().zip(theirs).enumerate() {
            if let Some(child) = widen(self, i, a, b) {
                changed.get_or_insert_with(|| mine.to_vec())[i] = child;
            }
        }
        changed.map(|children| old.with_children(children))
    }

    /// `Err` where the two differ in kind or shape, which then leaves no mark on the template.
    fn attempt(&mut self, old: &Value, new: &Value) -> Result<Option<Value>, ()> {
        let before = replace(&mut self.template.unsettled, false);
        let widened = self.value(old, new);
        if replace(&mut self.template.unsettled, before) { Err(()) } else { Ok(widened) }
    }

    fn cases(&mut self, old: &Value, new: &Value) -> Option<Value> {
        if old.identical(new) || matches!(old, Value::Unsettled) {
            return None;
        }
        let is_either = |value: &Value| value.form() == Some(Form::Either);
        if !is_either(old) && !is_either(new) {
            match self.attempt(old, new) {
                Ok(widened) => return widened,
                Err(()) => self.template.unsettled = true,
            }
        }
        let (mut mine, mut theirs) = (cases_of(old), cases_of(new));
        for [_, case] in &mut mine {
            let found =
                theirs.iter().enumerate().find_map(|(at, [_, other])| Some((at, self.attempt(case, other).ok()?)));
            if let Some((at, widened)) = found {
                theirs.remove(at);
                *case = widened.unwrap_or_else(|| case.clone());
            }
        }
        if mine.len() + theirs.len() > MAX_CASES || matches!(new, Value::Unsettled) {
            return self.unsettled();
        }
        // What a new alternative holds was computed on its own path.
        for [holds, case] in theirs {
            let unknown = |leaf: &Value| leaf.as_array().filter(|array| array.known().is_none());
            mine.push([holds, case.rewritten(None, &mut |leaf| unknown(leaf).map(|array| self.parameter(&array)))]);
        }
        let own = if is_either(old) { cases_of(old).len() } else { 0 };
        for (at, [holds, _]) in mine.iter_mut().enumerate() {
            if at >= own || !self.is_parameter(holds) {
                *holds = self.parameter(&Array::boolean(false));
            }
        }
        Some(either(mine))
    }

    fn value(&mut self, old: &Value, new: &Value) -> Option<Value> {
        if old.identical(new) || matches!(old, Value::Unsettled) {
            return None;
        }
        if let (Some(a), Some(b)) = (old.as_array(), new.as_array())
            && a.is_like(&b)
        {
            return (!self.is_parameter(old)).then(|| self.parameter(&a));
        }
        if self.how == Widening::Paths {
            if is_text(old) && is_text(new) {
                [old, new].into_iter().filter_map(Value::as_text).for_each(|text| _ = self.recording.code_of(text));
                let settled = old.children().is_some_and(|code| self.is_parameter(&code[0]));
                let code = (!settled).then(|| self.parameter(&Array::scalar(0.0)));
                return code.map(|code| Record::positional(Form::Choice, vec![code]).into());
            }
            if let (Some((a, _)), Some((b, _))) = (as_prefix(old), as_prefix(new))
                && rows_alike(&a, &b)
            {
                return self.prefix(old, &a, &b);
            }
            let by_column = |value: &Value| value.form() == Some(Form::Columns);
            if by_column(old) || by_column(new) || old.rows() != new.rows() && old.form().or(new.form()).is_none() {
                return self.columns(old, new).unwrap_or_else(|| self.unsettled());
            }
        }
        self.children(old, new, &mut |this, _, old, new| this.value(old, new))
    }

    /// The room for rows that have grown from one count to another, and may go on unless they `had_room`.
    fn room(&self, a: usize, b: usize, had_room: bool) -> usize {
        if had_room { a.max(b) } else { a.max(b).max(2 * a.min(b) + self.recording.room) }
    }

    fn prefix(&mut self, old: &Value, a: &Array, b: &Array) -> Option<Value> {
        let had_room = old.form() == Some(Form::Prefix);
        if had_room && old.children()?.iter().all(|field| self.is_parameter(field)) && a.shape[0] >= b.shape[0] {
            return None;
        }
        let rows =
            self.parameter(&a.row_with(vec![]).stacked_with(self.room(a.shape[0], b.shape[0], had_room), vec![]));
        let length = self.parameter(&Array::scalar(0.0));
        Some(Record::positional(Form::Prefix, vec![rows, length]).into())
    }

    /// `None` if the two cannot be kept in the same columns.
    fn columns(&mut self, old: &Value, new: &Value) -> Option<Option<Value>> {
        let ((like, room, length), (other, needed, other_length)) = (as_list(old)?, as_list(new)?);
        let like = like.or(other.clone()).filter(|like| other.is_none_or(|other| alike(like, &other)))?;
        (self.recording.learn_texts(old) && self.recording.learn_texts(new)).then_some(())?;
        let by_column = old.as_form(Form::Columns).map(|list| &list.values[2..]);
        let open = by_column.is_some_and(|columns| columns.iter().all(|column| self.is_parameter(column)));
        let fixed = length.as_number().is_some() && length.identical(&other_length);
        if open && room >= needed && (fixed || self.is_parameter(&length)) {
            return Some(None);
        }
        let room = self.room(room, needed, fixed || length.as_number().is_none());
        let length = if fixed { length } else { self.parameter(&Array::scalar(0.0)) };
        let column = |leaf: Array| self.parameter(&leaf.stacked_with(room, vec![])).as_array();
        let columns = leaves(&like, &["".into()])?.into_iter().map(column).collect::<Option<_>>()?;
        Some(Some(Columns { like, length, columns }.into_value()))
    }
}

type Child<'a> = &'a mut dyn FnMut(&mut Widener, usize, &Value, &Value) -> Option<Value>;
