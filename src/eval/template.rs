//! A template is a value in which some arrays are parameters. It stands for all the values that
//! meet at one point: after a branch, at the head of a loop, or on entry to a cached program.

use arcstr::ArcStr;
use rustc_hash::FxHashSet;

use super::recording::Recording;
use crate::kernels::Op;
use crate::lanes::graph::{Origin, Var};
use crate::value::{Array, Data, Form, Record, Value};

#[derive(Clone, Default)]
pub(super) struct Template {
    pub value: Value,
    pub parameters: FxHashSet<Var>,
    /// Widening has met values that nothing stands for.
    pub unsettled: bool,
}

/// A parameter, and the array that it stands for. That may have fewer rows.
pub(super) type Binding = (Var, Array);

impl Template {
    pub fn exactly(value: Value) -> Template {
        Template { value, ..Default::default() }
    }

    /// The parameters' values, in the order that they stand in; `None` if `value` does not fit.
    /// A branch that is the template's own binds nothing.
    pub fn bind(&self, value: &Value, texts: &[ArcStr]) -> Option<Vec<Binding>> {
        let mut bindings = vec![];
        self.fits(&self.value, value, texts, &mut bindings).then_some(bindings)
    }

    pub fn parameter(&self, value: &Value) -> Option<Var> {
        let Value::Array(array) = value else { return None };
        array.data.var().filter(|var| self.parameters.contains(var))
    }

    fn fits(&self, template: &Value, value: &Value, texts: &[ArcStr], bindings: &mut Vec<Binding>) -> bool {
        if let (Some(var), Value::Array(like)) = (self.parameter(template), template) {
            let array = value.as_array().filter(|array| array.is_like(like));
            return array.map(|array| bindings.push((var, array))).is_some();
        }
        if template.identical(value) {
            return true;
        }
        let (Some(mine), form) = (template.children(), template.form()) else {
            return matches!(template, Value::Unsettled);
        };
        match (form, value) {
            (Some(Form::Choice), Value::Text(text)) => {
                let code = texts.iter().position(|known| known == text);
                code.is_some_and(|code| self.fits(&mine[0], &code.into(), texts, bindings))
            }
            (Some(Form::Prefix), _) if let Some(var) = self.parameter(&mine[0]) => {
                let (Some((room, _)), Some((rows, length))) = (as_prefix(template), as_prefix(value)) else {
                    return false;
                };
                let fit = rows_alike(&room, &rows) && rows.shape[0] <= room.shape[0];
                bindings.push((var, rows));
                fit && self.fits(&mine[1], &length, texts, bindings)
            }
            _ => {
                let theirs = value.children().unwrap_or_default();
                let lengths = mine.len() == theirs.len() || form == Some(Form::Heap) && mine.len() < theirs.len();
                template.same_branch(value)
                    && lengths
                    && mine.iter().zip(theirs).all(|(mine, theirs)| self.fits(mine, theirs, texts, bindings))
            }
        }
    }
}

/// How far widening may go.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Widening {
    /// Only numbers vary, and they are given to the program.
    Inputs,
    /// Texts and lengths vary too, and they are a label's parameters.
    Paths,
}

impl Recording {
    /// Makes `template` stand for `value` too.
    pub fn widen(&mut self, template: &mut Template, value: &Value, how: Widening) {
        let old = template.value.clone();
        template.value = self.widened(template, &old, value, how).unwrap_or(old);
    }

    /// A new parameter of `template`, shaped like `array`.
    pub fn parameter(&mut self, template: &mut Template, array: &Array, how: Widening) -> Value {
        let var =
            self.recorder.var(array.size(), if how == Widening::Inputs { Origin::Given } else { Origin::Parameter });
        template.parameters.insert(var);
        array.with_data(Data::Unknown(var)).into()
    }

    /// `None` if `old` stands for `new` already.
    fn widened(&mut self, template: &mut Template, old: &Value, new: &Value, how: Widening) -> Option<Value> {
        if old.identical(new) || matches!(old, Value::Unsettled) {
            return None;
        }
        if let (Some(a), Some(b)) = (old.as_array(), new.as_array())
            && a.is_like(&b)
        {
            return template.parameter(old).is_none().then(|| self.parameter(template, &a, how));
        }
        if how == Widening::Paths {
            let is_text = |value: &Value| value.as_text().is_some() || value.form() == Some(Form::Choice);
            if is_text(old) && is_text(new) {
                [old, new].into_iter().filter_map(Value::as_text).for_each(|text| _ = self.code_of(text));
                let settled = old.children().is_some_and(|code| template.parameter(&code[0]).is_some());
                let code = (!settled).then(|| self.parameter(template, &Array::scalar(0.0), how));
                return code.map(|code| Record::positional(Form::Choice, vec![code]).into());
            }
            if let (Some((a, _)), Some((b, _))) = (as_prefix(old), as_prefix(new))
                && rows_alike(&a, &b)
            {
                return self.widened_prefix(template, old, &a, &b);
            }
        }
        if let (Some(mine), Some(theirs), true) = (old.children(), new.children(), old.same_branch(new))
            && (mine.len() == theirs.len() || old.form() == Some(Form::Heap))
        {
            // Parts that only one path made are out of reach on the other, and are dropped.
            let mut changed = (theirs.len() < mine.len()).then(|| mine[..theirs.len()].to_vec());
            for (i, (a, b)) in mine.iter().zip(theirs).enumerate() {
                if let Some(child) = self.widened(template, a, b, how) {
                    changed.get_or_insert_with(|| mine.to_vec())[i] = child;
                }
            }
            return changed.map(|children| old.with_children(children));
        }
        template.unsettled = true;
        Some(Value::Unsettled)
    }

    fn widened_prefix(&mut self, template: &mut Template, old: &Value, a: &Array, b: &Array) -> Option<Value> {
        let open = old.form() == Some(Form::Prefix) && old.children()?.iter().all(|v| template.parameter(v).is_some());
        if open && a.shape[0] >= b.shape[0] {
            return None;
        }
        let (fewer, more) = (a.shape[0].min(b.shape[0]), a.shape[0].max(b.shape[0]));
        let grown = if old.form() == Some(Form::Prefix) { more } else { more.max(2 * fewer + self.room) };
        let rows = self.parameter(template, &a.row_with(vec![]).stacked_with(grown, vec![]), Widening::Paths);
        let length = self.parameter(template, &Array::scalar(0.0), Widening::Paths);
        Some(Record::positional(Form::Prefix, vec![rows, length]).into())
    }

    /// The arguments of a jump, padded where a parameter has more room.
    pub fn arguments(&mut self, bindings: &[Binding]) -> Vec<Var> {
        let argument = |(parameter, array): &Binding| {
            let var = self.var_of(&array.data);
            let missing = self.recorder.graph.vars[parameter.0 as usize].size - array.size();
            if missing == 0 {
                return var;
            }
            let padding = self.var_of(&vec![0.0; missing].into());
            self.recorder.apply(Op::Concat(vec![array.size(), missing]), [var, padding].into_iter().collect())
        };
        bindings.iter().map(argument).collect()
    }
}

/// The rows and the length of an array, or of one that grows.
fn as_prefix(value: &Value) -> Option<(Array, Value)> {
    match value {
        Value::Array(array) => Some((Array::clone(array), (*array.shape.first()?).into())),
        _ => value
            .as_form(Form::Prefix)
            .and_then(|prefix| Some((prefix.values[0].as_array()?, prefix.values[1].clone()))),
    }
}

fn rows_alike(a: &Array, b: &Array) -> bool {
    a.labels(0).is_none() && b.labels(0).is_none() && a.row_with(vec![]).is_like(&b.row_with(vec![]))
}
