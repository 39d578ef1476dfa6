//! Reading and assigning the fields of networks, layers and connections.

use super::{NAME, layer, link, name_of, net};
use crate::diagnostic::Diagnostic;
use crate::eval::{Interpreter, Res, Unwind, fail};
use crate::kernels::{Binary, Func};
use crate::syntax::ast::BinaryOp;
use crate::value::{Array, Form, Kind, Part, Record, Value};

pub const LAYER_FIELDS: &[&str] =
    &["net", "out", "target", "error", "slope", "gain", "semiring", "clamped", "name", "activation", "rest", "noise"];
pub const CONNECTION_FIELDS: &[&str] =
    &["w", "gain", "mask", "sent", "wiring", "from", "to", "name", "copies", "noise", "learn"];

/// The entry of that name in a field that holds a record.
pub(super) fn entry<'a>(part: &'a Record, field: usize, name: &str) -> Option<&'a Value> {
    part.values[field].as_form(Form::Plain)?.get(name)
}

impl Interpreter {
    /// The names that may follow this part and a dot.
    pub fn field_names(&self, part: Part) -> Vec<String> {
        let Some(record) = self.peek(part) else { return vec![] };
        let (own, common): (&[usize], &[&str]) = match record.form {
            Form::Network(_) => (&[net::MEMBERS, net::CONTROLS], &["semiring"]),
            Form::Layer(_) => (&[layer::STATE], LAYER_FIELDS),
            _ => (&[link::STATE], CONNECTION_FIELDS),
        };
        let own =
            own.iter().filter_map(|field| record.values[*field].as_form(Form::Plain)).flat_map(|r| r.names.iter());
        own.map(ToString::to_string).chain(common.iter().map(ToString::to_string)).collect()
    }

    fn no_field(&self, part: Part, name: &str) -> Unwind {
        let later = if self.building.contains(&part) { " yet" } else { "" };
        Diagnostic::new(format!("{} has no `{name}`{later}", self.describe_part(part)))
            .suggest(name, self.field_names(part))
            .into()
    }

    pub fn part_field(&mut self, part: Part, name: &str) -> Res {
        let record = self.part(part)?;
        let found = match record.form {
            Form::Network(_) => match (entry(&record, net::CONTROLS, name), entry(&record, net::MEMBERS, name), name) {
                (Some(control), ..) => Some(control.clone()),
                (_, Some(member), _) => Some(self.setting(member)?),
                (.., "semiring") => Some(record.values[net::SEMIRING].clone()),
                _ => None,
            },
            Form::Layer(_) => self.layer_field(&record, name)?,
            _ => self.connection_field(part, &record, name)?,
        };
        found.ok_or_else(|| self.no_field(part, name))
    }

    fn layer_field(&mut self, record: &Record, name: &str) -> Res<Option<Value>> {
        let field = |field: usize| record.values[field].clone();
        Ok(Some(match name {
            "name" => field(NAME),
            "net" => field(layer::NET),
            "out" => field(layer::OUT),
            "semiring" => field(layer::SEMIRING),
            "clamped" => field(layer::CLAMPED),
            "activation" => self.setting(&field(layer::ACTIVATION))?,
            "rest" => self.setting(&field(layer::REST))?,
            "noise" => self.setting(&field(layer::NOISE))?,
            "slope" => self.slope(record)?.into(),
            "target" if self.truth(&field(layer::HAS_TARGET))? == Some(false) => Value::None,
            "target" => self.require(&field(layer::HAS_TARGET), Diagnostic::default).map(|()| field(layer::TARGET))?,
            "error" => {
                let (own, added) = (self.own_error(record)?, self.array(&field(layer::ADDED))?);
                // An own error is never -0, so adding zeros would change no bit.
                if added.is_all(0.0) { own } else { self.map(Func::Binary(Binary::Add), &[&own, &added])? }.into()
            }
            "gain" => {
                let over = if field(layer::SENDS_OVER).is_none() { layer::SEMIRING } else { layer::SENDS_OVER };
                let (semiring, out) = (self.semiring(&field(over))?, self.array(&field(layer::OUT))?);
                self.gain(&field(layer::GAIN), &semiring, &out)?.into()
            }
            _ => return Ok(entry(record, layer::STATE, name).cloned()),
        }))
    }

    fn connection_field(&mut self, part: Part, record: &Record, name: &str) -> Res<Option<Value>> {
        let field = |field: usize| record.values[field].clone();
        Ok(Some(match name {
            "name" => field(NAME),
            "from" => field(link::FROM),
            "to" => field(link::TO),
            "sent" => field(link::SENT),
            "copies" => field(link::COPIES),
            "noise" => self.setting(&field(link::NOISE))?,
            "learn" => self.setting(&field(link::RULE))?,
            "w" => self.weights(part)?.into(),
            "mask" | "wiring" => match field(if name == "mask" { link::MASK } else { link::WIRING }) {
                Value::None => self.weights(part).and_then(|w| self.fit(&Array::boolean(true), &w))?.into(),
                mask => mask,
            },
            "gain" => {
                let semiring = self.part_of(&field(link::TO))?.1.values[layer::SEMIRING].clone();
                let (semiring, sent) = (self.semiring(&semiring)?, self.array(&field(link::SENT))?);
                self.gain(&field(link::GAIN), &semiring, &sent)?.into()
            }
            _ => return Ok(entry(record, link::STATE, name).cloned()),
        }))
    }

    pub fn set_part_field(&mut self, part: Part, name: &str, op: Option<BinaryOp>, mut value: Value) -> Res<()> {
        let record = self.part(part)?;
        if let (Form::Layer(_), "error") = (record.form, name) {
            return self.set_error(part, &record, op, value);
        }
        if let Some(op) = op {
            value = self.part_field(part, name).and_then(|old| self.operate_on(op, old, value))?;
        }
        let done = match record.form {
            Form::Network(_) => self.set_network_field(part, &record, name, value)?,
            Form::Layer(_) => self.set_layer_field(part, &record, name, value)?,
            _ => self.set_connection_field(part, &record, name, value)?,
        };
        match done {
            true => Ok(()),
            _ if self.field_names(part).iter().any(|known| known == name) => {
                fail(format!("`{name}` of {} can be read, but not assigned", self.describe_part(part)))
            }
            _ => Err(self.no_field(part, name)),
        }
    }

    /// Only what rules add is kept; the rest follows `target` and `out`.
    fn set_error(&mut self, part: Part, record: &Record, op: Option<BinaryOp>, mut value: Value) -> Res<()> {
        let added = &record.values[layer::ADDED];
        if let Some(op @ (BinaryOp::Add | BinaryOp::Subtract)) = op {
            value = self.operate(op, added, &value)?;
        } else {
            if let Some(op) = op {
                value = self.part_field(part, "error").and_then(|old| self.operate(op, &old, &value))?;
            }
            value = self.own_error(record).and_then(|own| self.binary(Binary::Subtract, &value, &own.into()))?;
        }
        let added = self.shaped_like(&value, added)?;
        self.store(part, layer::ADDED, added);
        Ok(())
    }

    fn shaped_like(&mut self, value: &Value, old: &Value) -> Res<Array> {
        let (value, old) = (self.array(value)?, self.array(old)?);
        Ok(self.fit(&value, &old)?.of_kind(Kind::Number))
    }

    pub(super) fn check_control(&mut self, name: &str, value: &Value) -> Res<()> {
        let fault = |_: &Self, _| Diagnostic::new(format!("NaN in the control `{name}`"));
        value.as_array().map_or(Ok(()), |array| self.require_numbers(&array, fault))
    }

    fn set_network_field(&mut self, part: Part, record: &Record, name: &str, mut value: Value) -> Res<bool> {
        if let Some(old) = entry(record, net::CONTROLS, name) {
            if let Some(old) = old.as_array() {
                value = self.array(&value).and_then(|new| self.fit(&new, &old))?.into();
            } else if matches!(old, Value::Unsettled) {
                return Err(self.expected("a control", old));
            }
            self.check_control(name, &value)?;
            self.store_entry(part, net::CONTROLS, name, value)?;
        } else if name == "semiring" && entry(record, net::MEMBERS, name).is_none() {
            self.of_form(&value, Form::Semiring)?;
            self.store(part, net::SEMIRING, value);
            self.store(part, net::OWN_SEMIRING, true);
            self.rewire(part)?;
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn set_layer_field(&mut self, part: Part, record: &Record, name: &str, value: Value) -> Res<bool> {
        match name {
            "out" | "net" => {
                let activity = self.activity(record, &value)?;
                self.store(part, if name == "out" { layer::OUT } else { layer::NET }, activity);
            }
            "target" => self.set_target(&part.into(), &value)?,
            "gain" => self.checked_gain(record, &value).map(|()| self.store(part, layer::GAIN, value))?,
            "activation" if !value.is_none() && !value.is_function() => return Err(self.expected("a function", &value)),
            "activation" => self.store(part, layer::ACTIVATION, value),
            "rest" => self.store(part, layer::REST, value),
            "noise" => self.checked_noise(value).map(|noise| self.store(part, layer::NOISE, noise))?,
            "semiring" => {
                self.set_layer_semiring(part, &value)?;
                self.store(part, layer::OWN_SEMIRING, true);
                self.part_of(&record.values[layer::OWNER]).and_then(|(owner, _)| self.rewire(owner))?;
            }
            _ => return self.set_state(part, record, layer::STATE, name, &value),
        }
        Ok(true)
    }

    fn set_connection_field(&mut self, part: Part, record: &Record, name: &str, value: Value) -> Res<bool> {
        match name {
            "w" => {
                let semiring = self.part_of(&record.values[link::TO])?.1.values[layer::SEMIRING].clone();
                let (semiring, old) = (self.semiring(&semiring)?, self.weights(part)?);
                let new = self.array(&value).and_then(|new| self.fit(&new, &old))?;
                self.coded(&semiring, &new).and_then(|new| self.set_weights(part, new))?;
            }
            "mask" => {
                let like = self.weights(part)?;
                let mask = self.booleans(&value).and_then(|mask| self.fit(&mask, &like))?;
                self.store(part, link::MASK, mask);
            }
            "gain" => {
                let sender = self.part_of(&record.values[link::FROM])?.1;
                self.checked_gain(&sender, &value).map(|()| self.store(part, link::GAIN, value))?;
            }
            "noise" => self.checked_noise(value).map(|noise| self.store(part, link::NOISE, noise))?,
            "learn" => {
                self.store(part, link::RULE, value);
                self.store(part, link::STATE, super::empty_record());
                self.start_rule(part)?;
            }
            _ => return self.set_state(part, record, link::STATE, name, &value),
        }
        Ok(true)
    }

    pub(super) fn checked_noise(&mut self, noise: Value) -> Res {
        if !noise.is_none() {
            self.of_form(&noise, Form::Distribution)?;
        }
        Ok(noise)
    }

    fn checked_gain(&mut self, sender: &Record, gain: &Value) -> Res<()> {
        let (gain, units) = (self.array(gain)?, self.units_at(sender, 0.0)?);
        self.fit(&gain, &units)?;
        self.require_numbers(&gain, |_, _| {
            Diagnostic::new(format!("NaN in a gain on the signals of `{}`", name_of(sender)))
        })
    }

    fn set_state(&mut self, part: Part, record: &Record, field: usize, name: &str, value: &Value) -> Res<bool> {
        let Some(old) = entry(record, field, name) else { return Ok(false) };
        let new = self.shaped_like(value, old)?;
        self.store_entry(part, field, name, new.into()).map(|()| true)
    }
}
