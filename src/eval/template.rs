//! A template is a value in which some arrays are parameters. It stands for all the values that
//! meet at one point: after a branch, at the head of a loop, or on entry to a cached program.

use arcstr::ArcStr;
use rustc_hash::FxHashSet;

use super::cases::cases_of;
use super::columns::{Columns, alike, leaves};
use super::recording::Recording;
use crate::kernels::Op;
use crate::lanes::graph::Var;
use crate::value::{Array, Data, Form, Value};

#[derive(Clone, Default)]
pub(super) struct Template {
    pub value: Value,
    pub parameters: FxHashSet<Var>,
    /// Widening has met values that differ in kind or shape.
    pub unsettled: bool,
}

/// A parameter, and the arrays that it stands for, end to end. Zeros fill what they leave.
pub(super) type Binding = (Var, Vec<Array>);

impl Template {
    pub fn exactly(value: Value) -> Template {
        Template { value, ..Default::default() }
    }

    /// The parameters' values, in the order that they stand in; `None` if `value` does not fit.
    /// A branch that is the template's own binds nothing.
    pub fn bind(&self, value: &Value, texts: &[ArcStr]) -> Option<Vec<Binding>> {
        self.bind_part(&self.value, value, texts)
    }

    pub fn bind_part(&self, part: &Value, value: &Value, texts: &[ArcStr]) -> Option<Vec<Binding>> {
        let mut binder = Binder { template: self, texts, bindings: vec![] };
        binder.fits(part, value).then_some(binder.bindings)
    }

    pub fn parameter(&self, value: &Value) -> Option<Var> {
        let Value::Array(array) = value else { return None };
        array.data.var().filter(|var| self.parameters.contains(var))
    }
}

struct Binder<'a> {
    template: &'a Template,
    texts: &'a [ArcStr],
    bindings: Vec<Binding>,
}

impl Binder<'_> {
    fn fits(&mut self, template: &Value, value: &Value) -> bool {
        if let (Some(var), Value::Array(like)) = (self.template.parameter(template), template) {
            let array = value.as_array().filter(|array| array.is_like(like));
            return array.map(|array| self.bindings.push((var, vec![array]))).is_some();
        }
        if template.identical(value) {
            return true;
        }
        let (Some(mine), form) = (template.children(), template.form()) else {
            return matches!(template, Value::Unsettled);
        };
        match (form, value) {
            (Some(Form::Choice), Value::Text(text)) => {
                let code = self.texts.iter().position(|known| known == text);
                code.is_some_and(|code| self.fits(&mine[0], &code.into()))
            }
            (Some(Form::Prefix), _) if let Some(var) = self.template.parameter(&mine[0]) => {
                let (Some((room, _)), Some((rows, length))) = (as_prefix(template), as_prefix(value)) else {
                    return false;
                };
                let fit = rows_alike(&room, &rows) && rows.shape[0] <= room.shape[0];
                self.bindings.push((var, vec![rows]));
                fit && self.fits(&mine[1], &length)
            }
            (Some(Form::Columns), _) if mine[2..].iter().all(|column| self.template.parameter(column).is_some()) => {
                Columns::of(template).and_then(|list| self.fits_columns(list, value)).is_some()
            }
            (Some(Form::Either), _) => self.fits_cases(template, value),
            _ => {
                let theirs = value.children().unwrap_or_default();
                let lengths = mine.len() == theirs.len() || form == Some(Form::Heap) && mine.len() < theirs.len();
                template.same_branch(value) && lengths && mine.iter().zip(theirs).all(|(a, b)| self.fits(a, b))
            }
        }
    }

    fn fits_columns(&mut self, template: Columns, value: &Value) -> Option<()> {
        let (like, room, length) = as_list(value)?;
        let fit = like.is_none_or(|like| alike(&template.like, &like)) && room <= template.room();
        (fit && self.fits(&template.length, &length)).then_some(())?;
        let rows: Vec<Vec<Array>> = match Columns::of(value) {
            Some(list) => vec![list.columns],
            None => {
                value.as_list().into_iter().flatten().map(|item| leaves(item, self.texts)).collect::<Option<_>>()?
            }
        };
        for (leaf, column) in template.columns.iter().enumerate() {
            self.bindings.push((column.data.var()?, rows.iter().map(|row| row[leaf].clone()).collect()));
        }
        Some(())
    }

    /// Each of the template's alternatives takes the first of the value's that fits it and is still free.
    fn fits_cases(&mut self, template: &Value, value: &Value) -> bool {
        let mut theirs = cases_of(value);
        for [holds, case] in cases_of(template) {
            let bound =
                |(at, [_, other]): (usize, &[Value; 2])| Some((at, self.template.bind_part(&case, other, self.texts)?));
            let found = theirs.iter().enumerate().find_map(bound);
            let own = found.as_ref().map_or(false.into(), |(at, _)| theirs.remove(*at)[0].clone());
            if !self.fits(&holds, &own) {
                return false;
            }
            match found {
                Some((_, bindings)) => self.bindings.extend(bindings),
                None => {
                    case.walk(&mut |leaf| self.bindings.extend(self.template.parameter(leaf).map(|var| (var, vec![]))))
                }
            }
        }
        theirs.is_empty()
    }
}

impl Recording {
    /// The arguments of a jump.
    pub fn arguments(&mut self, bindings: &[Binding]) -> Vec<Var> {
        bindings.iter().map(|(parameter, parts)| self.argument(*parameter, parts)).collect()
    }

    fn argument(&mut self, parameter: Var, parts: &[Array]) -> Var {
        let size = self.recorder.graph.vars[parameter.0 as usize].size;
        let missing = size - parts.iter().map(Array::size).sum::<usize>();
        if let ([whole], 0) = (parts, missing) {
            return self.var_of(&whole.data);
        }
        if let Some(known) = parts.iter().map(Array::known).collect::<Option<Vec<_>>>() {
            let mut numbers = known.concat();
            numbers.resize(size, 0.0);
            return self.var_of(&numbers.into());
        }
        let padding = Data::from(vec![0.0; missing]);
        let args = parts.iter().map(|part| &part.data).chain([&padding]).map(|data| self.var_of(data)).collect();
        self.recorder.apply(Op::Concat(parts.iter().map(Array::size).chain([missing]).collect()), args)
    }
}

/// The rows and the length of an array, or of one that grows.
pub(super) fn as_prefix(value: &Value) -> Option<(Array, Value)> {
    match value {
        Value::Array(array) => Some((Array::clone(array), (*array.shape.first()?).into())),
        _ => value
            .as_form(Form::Prefix)
            .and_then(|prefix| Some((prefix.values[0].as_array()?, prefix.values[1].clone()))),
    }
}

pub(super) fn rows_alike(a: &Array, b: &Array) -> bool {
    a.labels(0).is_none() && b.labels(0).is_none() && a.row_with(vec![]).is_like(&b.row_with(vec![]))
}

/// Of a list that is or can be kept by column: the zero of its items unless it is `[]`, its room and its length.
pub(super) fn as_list(value: &Value) -> Option<(Option<Value>, usize, Value)> {
    match (Columns::of(value), value.rows()) {
        (Some(list), _) => Some((Some(list.like.clone()), list.room(), list.length)),
        _ if value.identical(&Value::vector(vec![])) => Some((None, 0, 0.0.into())),
        (_, rows) => Some((Some(super::columns::common_zero(value)?), rows?, rows?.into())),
    }
}
