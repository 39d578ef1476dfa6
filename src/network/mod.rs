//! Semirings, layers and connections, and how networks step and learn.
//!
//! Each part is a record in the interpreter's heap, with its fields at the positions below. They are
//! values like any other, so branches merge them and loops carry them.

pub mod anatomy;
mod build;
mod connect;
mod fields;
mod integrate;
mod learn;
mod run;
mod semiring;
mod summary;

use std::sync::Arc;

pub use fields::{CONNECTION_FIELDS, LAYER_FIELDS};

use crate::diagnostic::Span;
use crate::eval::{Interpreter, Res};
use crate::value::{Array, Form, Part, Record, Value};

/// Every part but a set of weights starts with its name.
pub const NAME: usize = 0;

pub mod net {
    pub const SEMIRING: usize = 1;
    /// Whether it was declared `over` one, and so does not follow an enclosing network.
    pub const OWN_SEMIRING: usize = 2;
    /// A record of its layers, modules, named connections and reports.
    pub const MEMBERS: usize = 3;
    /// A record.
    pub const CONTROLS: usize = 4;
    /// All its layers in order of declaration, with modules in place.
    pub const LAYERS: usize = 5;
    pub const INPUTS: usize = 6;
    pub const OUTPUTS: usize = 7;
    pub const MODULES: usize = 8;
    /// Those that it declares itself.
    pub const CONNECTIONS: usize = 9;
    pub const IS_MODULE: usize = 10;
    /// Whether a `module` declaration of its own is being evaluated.
    pub const ADOPTING: usize = 11;
    pub const FIELDS: usize = 12;
}

pub mod layer {
    pub const SEMIRING: usize = 1;
    pub const OWN_SEMIRING: usize = 2;
    /// The network that declares it.
    pub const OWNER: usize = 3;
    /// `"input"`, `"hidden"`, `"output"` or `"bias"`.
    pub const ROLE: usize = 4;
    pub const NET: usize = 5;
    /// Its shape and labels are the layer's.
    pub const OUT: usize = 6;
    /// What the activation saw at the last step, besides `NET`: `slope` needs it again.
    pub const PREVIOUS: usize = 7;
    pub const PREVIOUS_NET: usize = 8;
    pub const PREVIOUS_CONTROLS: usize = 9;
    pub const TARGET: usize = 10;
    pub const HAS_TARGET: usize = 11;
    /// What rules have added to its error.
    pub const ADDED: usize = 12;
    pub const CLAMPED: usize = 13;
    /// A record of the aggregate's further parameters, each with a number a unit.
    pub const STATE: usize = 14;
    pub const INCOMING: usize = 15;
    pub const ACTIVATION: usize = 16;
    pub const REST: usize = 17;
    pub const GAIN: usize = 18;
    pub const NOISE: usize = 19;
    /// The semiring that joins its gain: that of a layer which it feeds. `none` if it feeds none.
    pub const SENDS_OVER: usize = 20;
    pub const FIELDS: usize = 21;
}

pub mod link {
    pub const FROM: usize = 1;
    pub const TO: usize = 2;
    /// A part of its own, which connections may share. Its one field is the matrix.
    pub const WEIGHTS: usize = 3;
    /// `none` while every entry is there.
    pub const MASK: usize = 4;
    /// The mask as declared.
    pub const WIRING: usize = 5;
    pub const COPIES: usize = 6;
    pub const SENT: usize = 7;
    /// A record of its rule's state.
    pub const STATE: usize = 8;
    pub const RULE: usize = 9;
    pub const GAIN: usize = 10;
    pub const NOISE: usize = 11;
    pub const FIELDS: usize = 12;
}

/// The parts in a field that lists them.
pub fn parts_in(list: &Value) -> Vec<Part> {
    list.as_list().unwrap_or_default().iter().filter_map(Value::as_part).collect()
}

fn list_of(parts: impl IntoIterator<Item = Part>) -> Value {
    Value::list(parts.into_iter().map(Value::Part).collect())
}

fn empty_record() -> Value {
    Record::new::<&str>(Form::Plain, []).into()
}

/// Where a part is declared.
fn span_of(part: &Record) -> Span {
    if let Form::Network(span) | Form::Layer(span) | Form::Connection(span) = part.form {
        span
    } else {
        Span::default()
    }
}

fn name_of(part: &Record) -> &str {
    part.values[NAME].as_text().map_or("", |name| name.as_str())
}

fn has_role(layer: &Record, role: &str) -> bool {
    layer.values[layer::ROLE].as_text().is_some_and(|own| own == role)
}

impl Interpreter {
    /// The part that a value refers to.
    pub fn part_of(&mut self, value: &Value) -> Res<(Part, Arc<Record>)> {
        let part = value.as_part().ok_or_else(|| self.expected("a network or a part of one", value))?;
        Ok((part, self.part(part)?))
    }

    pub fn get(&mut self, part: Part, field: usize) -> Res {
        Ok(self.part(part)?.values[field].clone())
    }

    /// Adds to a field that lists parts.
    fn enlist(&mut self, part: Part, field: usize, more: impl IntoIterator<Item = Part>) -> Res<()> {
        let list = list_of(parts_in(&self.get(part, field)?).into_iter().chain(more));
        self.store(part, field, list);
        Ok(())
    }

    /// Sets one entry of a field that holds a record.
    fn store_entry(&mut self, part: Part, field: usize, name: &str, value: Value) -> Res<()> {
        let record = self.get(part, field)?;
        let mut record = self.of_form(&record, Form::Plain)?.clone();
        record.set(&name.into(), value);
        self.store(part, field, record);
        Ok(())
    }

    /// The layers of a network, a layer, or a list of those. Of a network, `which` picks a list.
    pub fn layers_of(&mut self, value: &Value, which: usize) -> Res<Vec<Part>> {
        if let Some(items) = value.as_list() {
            return Ok(items.iter().map(|item| self.layers_of(item, which)).collect::<Res<Vec<_>>>()?.concat());
        }
        let (part, record) = self.part_of(value)?;
        match record.form {
            Form::Network(_) => Ok(parts_in(&record.values[which])),
            Form::Layer(_) => Ok(vec![part]),
            _ => Err(self.expected("a network or a layer", value)),
        }
    }

    /// A connection itself, or those that reach the layers of a network, a layer or a list.
    pub fn connections_of(&mut self, value: &Value) -> Res<Vec<Part>> {
        if let Some(items) = value.as_list() {
            return Ok(items.iter().map(|item| self.connections_of(item)).collect::<Res<Vec<_>>>()?.concat());
        }
        if let (part, Form::Connection(_)) = self.part_of(value).map(|(part, record)| (part, record.form))? {
            return Ok(vec![part]);
        }
        let layers = self.layers_of(value, net::LAYERS)?;
        Ok(layers.into_iter().map(|l| Ok(parts_in(&self.get(l, layer::INCOMING)?))).collect::<Res<Vec<_>>>()?.concat())
    }

    pub fn layer_of(&mut self, value: &Value) -> Res<(Part, Arc<Record>)> {
        let (part, record) = self.part_of(value)?;
        if matches!(record.form, Form::Layer(_)) { Ok((part, record)) } else { Err(self.expected("a layer", value)) }
    }

    /// A layer's units, all at this value.
    fn units_at(&mut self, layer: &Record, x: f64) -> Res<Array> {
        let out = self.array(&layer.values[layer::OUT])?;
        Ok(out.with_data(vec![x; out.size()]))
    }

    /// The present value of an option, which may have been overridden by a plain value.
    pub fn setting(&mut self, value: &Value) -> Res {
        let Some([closure @ Value::Closure(inner)]) = value.as_form(Form::Setting).map(|setting| &setting.values[..])
        else {
            return Ok(value.clone());
        };
        let outer =
            self.no_draws.replace("an option or a report may not draw, as it is evaluated each time it is used");
        let result = self.call(closure, [], inner.function.span);
        self.no_draws = outer;
        result
    }

    /// Reads an option, and points any fault at its declaration.
    fn with_setting<T>(&mut self, value: &Value, read: impl FnOnce(&mut Self, Value) -> Res<T>) -> Res<T> {
        let result = self.setting(value).and_then(|value| read(self, value));
        match value.as_form(Form::Setting).map(|setting| &setting.values[0]) {
            Some(Value::Closure(closure)) => result.map_err(|unwind| unwind.at(closure.function.span)),
            _ => result,
        }
    }
}
