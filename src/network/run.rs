//! Resetting, clamping and stepping.

use super::fields::entry;
use super::{has_role, layer, link, name_of, net, parts_in, span_of};
use crate::diagnostic::{Diagnostic, Span};
use crate::eval::{Interpreter, Res, Subscript, Unwind, fail};
use crate::kernels::{Binary, Func};
use crate::value::{Array, Form, Kind, Part, Record, Value};

impl Interpreter {
    pub fn reset(&mut self, target: &Value) -> Res<()> {
        for part in self.layers_of(target, net::LAYERS)? {
            let record = self.part(part)?;
            let semiring = self.semiring(&record.values[layer::SEMIRING])?;
            let off = self.units_at(&record, semiring.off)?;
            let rest = self.with_setting(&record.values[layer::REST], |this, rest| match rest {
                Value::None if has_role(&record, "bias") => this.units_at(&record, semiring.on),
                Value::None => Ok(off.clone()),
                _ => this.activity(&record, &rest),
            })?;
            let zeros = self.units_at(&record, 0.0)?;
            for (field, value) in [
                (layer::OUT, &rest),
                (layer::PREVIOUS, &rest),
                (layer::NET, &off),
                (layer::PREVIOUS_NET, &off),
                (layer::TARGET, &off),
                (layer::ADDED, &zeros),
            ] {
                self.store(part, field, value.clone());
            }
            self.store(part, layer::CLAMPED, false);
            self.store(part, layer::HAS_TARGET, false);
            self.note_controls(part, &record)?;
        }
        self.connections_of(target)?.into_iter().try_for_each(|connection| self.note_sent(connection))
    }

    /// A value as a layer's `out`: coded, in its shape, and without NaN.
    pub(super) fn activity(&mut self, record: &Record, value: &Value) -> Res<Array> {
        let activity = self.unchecked_activity(record, value)?;
        self.require_numbers(&activity, |_, i| nan_in(record, i)).map(|()| activity)
    }

    pub(super) fn unchecked_activity(&mut self, record: &Record, value: &Value) -> Res<Array> {
        let (semiring, units) = (self.semiring(&record.values[layer::SEMIRING])?, self.units_at(record, 0.0)?);
        let given = self.array(value)?;
        if given.rank() > 0 && given.shape != units.shape {
            return fail(format!("`{}` has {} units, but this is {}", name_of(record), units.size(), given.describe()));
        }
        self.coded(&semiring, &given).and_then(|coded| self.fit(&coded, &units))
    }

    /// Lays a value on a network's inputs or outputs. A record may also name the modules that hold them.
    fn lay_on(&mut self, target: &Value, ends: usize, value: &Value) -> Res<Vec<(Part, Value)>> {
        let layers = self.layers_of(target, ends)?;
        let (Some(by_name), Some(part)) = (value.as_form(Form::Plain), target.as_part()) else {
            return self.lay_across(&layers, value);
        };
        let (record, mut laid) = (self.part(part)?, vec![]);
        for (name, value) in by_name.fields() {
            let member = matches!(record.form, Form::Network(_)).then(|| entry(&record, net::MEMBERS, name)).flatten();
            let reached = member.and_then(|member| self.layers_of(member, ends).ok()).unwrap_or_default();
            laid.extend(match member {
                Some(member) if reached.iter().any(|layer| layers.contains(layer)) => self.lay_on(member, ends, value),
                _ => self.lay_across(&layers, &Record::new(Form::Plain, [(name.clone(), value.clone())]).into()),
            }?);
        }
        Ok(laid)
    }

    /// Lays a vector across layers, or a record by their names. Gives the layers that it reaches.
    fn lay_across(&mut self, layers: &[Part], value: &Value) -> Res<Vec<(Part, Value)>> {
        let records = layers.iter().map(|part| self.part(*part)).collect::<Res<Vec<_>>>()?;
        let names: Vec<&str> = records.iter().map(|record| name_of(record)).collect();
        if let Some(by_name) = value.as_form(Form::Plain) {
            let mut laid = vec![];
            for (name, value) in by_name.fields() {
                let named: Vec<Part> =
                    layers.iter().zip(&names).filter(|(_, own)| *own == name).map(|(part, _)| *part).collect();
                match named[..] {
                    [] => {
                        return Err(Diagnostic::new(format!("none of these layers is named `{name}`"))
                            .suggest(name, &names)
                            .into());
                    }
                    [_] => laid.extend(self.lay_across(&named, value)?),
                    _ => {
                        return fail(format!(
                            "several of these layers are named `{name}`; give one vector for them all"
                        ));
                    }
                }
            }
            return Ok(laid);
        }
        let units = records.iter().map(|record| self.array(&record.values[layer::OUT])).collect::<Res<Vec<_>>>()?;
        let all_labels: Option<Vec<_>> = units.iter().map(|units| units.labels(0)).collect();
        let mut given = self.array(value)?;
        if layers.is_empty() {
            return fail("this network has no layer to take these values");
        }
        if given.rank() == 0 {
            return Ok(layers.iter().map(|part| (*part, value.clone())).collect());
        }
        if let (Some(own), Some(wanted), 1) = (given.labels(0), all_labels.map(|labels| labels.concat()), given.rank())
            && own[..] != wanted[..]
        {
            return self.lay_by_label(layers, &given, &own, &wanted);
        }
        let total: usize = units.iter().map(Array::size).sum();
        if given.shape[..] != [total] {
            let (names, verb) = (names.join("` and `"), if names.len() == 1 { "has" } else { "have" });
            return fail(format!("`{names}` {verb} {total} units, but this is {}", given.describe()));
        }
        let labels = given.labels(0);
        given = given.reshaped(&[total]);
        let mut start = 0;
        let slice = |(part, units): (&Part, &Array)| {
            if let (Some(own), Some(wanted)) = (&labels, units.labels(0))
                && own[start..start + units.size()] != wanted[..]
            {
                let name = self.describe_part(*part);
                return Err(Diagnostic::new(format!("the labels of these values differ from those of {name}"))
                    .help("values are matched by label only if all the layers name their units")
                    .into());
            }
            let positions = Array::vector((start + 1..=start + units.size()).map(|i| i as f64).collect());
            start += units.size();
            Ok((*part, if layers.len() == 1 { given.clone() } else { self.take(&given, 0, &positions)? }.into()))
        };
        layers.iter().zip(&units).map(slice).collect()
    }

    /// A unit that the values do not mention is absent.
    fn lay_by_label(
        &mut self,
        layers: &[Part],
        given: &Array,
        own: &[arcstr::ArcStr],
        wanted: &[arcstr::ArcStr],
    ) -> Res<Vec<(Part, Value)>> {
        for label in own {
            match wanted.iter().filter(|unit| *unit == label).count() {
                0 => {
                    return Err(Diagnostic::new(format!("there is no unit {label:?} to take this value"))
                        .suggest(label, wanted)
                        .into());
                }
                1 if own.iter().filter(|other| *other == label).count() == 1 => {}
                _ => return fail(format!("several units or values are labelled {label:?}")),
            }
        }
        let lay = |part: &Part| {
            let record = self.part(*part)?;
            let off = self.semiring(&record.values[layer::SEMIRING])?.off;
            let absent = if given.kind == Kind::Boolean { Array::boolean(false) } else { Array::scalar(off) };
            let padded = self.join_flat(&[given.clone(), absent], &[own.len() + 1])?;
            let position = |unit| (own.iter().position(|label| label == unit).unwrap_or(own.len()) + 1) as f64;
            let units = self.array(&record.values[layer::OUT])?.labels(0).unwrap_or_default();
            Ok((*part, self.take(&padded, 0, &Array::vector(units.iter().map(position).collect()))?.into()))
        };
        layers.iter().map(lay).collect()
    }

    /// Holds the `out` of a layer, of several, or of a network's input layers.
    pub fn clamp(&mut self, target: &Value, value: &Value) -> Res<()> {
        for (part, value) in self.lay_on(target, net::INPUTS, value)? {
            let out = self.part(part).and_then(|record| self.activity(&record, &value))?;
            self.store(part, layer::OUT, out);
            self.store(part, layer::CLAMPED, true);
        }
        Ok(())
    }

    pub fn release(&mut self, target: &Value) -> Res<()> {
        self.layers_of(target, net::LAYERS)
            .map(|all| all.into_iter().for_each(|part| self.store(part, layer::CLAMPED, false)))
    }

    /// Sets the targets of a layer, of several, or of a network's output layers. `none` takes them away.
    pub fn set_target(&mut self, target: &Value, value: &Value) -> Res<()> {
        let layers = self.layers_of(target, net::OUTPUTS)?;
        layers.iter().for_each(|part| self.store(*part, layer::HAS_TARGET, false));
        for (part, value) in if value.is_none() { vec![] } else { self.lay_on(target, net::OUTPUTS, value)? } {
            let wanted = self.part(part).and_then(|record| self.activity(&record, &value))?;
            self.store(part, layer::TARGET, wanted);
            self.store(part, layer::HAS_TARGET, true);
        }
        Ok(())
    }

    pub fn step(&mut self, target: &Value, together: bool, units: &Value, span: Span) -> Res<()> {
        let mut free = vec![];
        let mut any = Value::Bool(false);
        for part in self.layers_of(target, net::LAYERS)? {
            let record = self.part(part)?;
            if !parts_in(&record.values[layer::INCOMING]).is_empty() {
                let unclamped = self.not(&record.values[layer::CLAMPED])?;
                any = self.binary(Binary::Or, &any, &unclamped)?;
                free.push((part, unclamped));
            } else if !self.setting(&record.values[layer::NOISE])?.is_none() {
                return Err(Diagnostic::new(format!("the noise of `{}` would have no effect", name_of(&record)))
                    .at(span_of(&record))
                    .help("no connection reaches it, so it never updates; put `noise` on a connection from it, or add a draw to its input")
                    .into());
            }
        }
        self.require(&any, || {
            Diagnostic::new("nothing can update in this step")
                .help("every layer is clamped or has no incoming connection; `release(layer)` lets one go")
        })?;
        if !units.is_none() && free.len() > 1 {
            return fail("`units` needs one layer to step, not a whole network");
        }
        let mut pending = vec![];
        for (part, unclamped) in &free {
            if together {
                let net = self.branch(
                    unclamped,
                    |this| this.receive(*part, units).map(Value::from),
                    |this| this.get(*part, layer::NET),
                )?;
                pending.push((*part, unclamped, net));
            } else {
                self.when(unclamped, |this| {
                    this.receive(*part, units).and_then(|net| this.activate(*part, net, units, span))
                })?;
            }
        }
        pending.into_iter().try_for_each(|(part, unclamped, net)| {
            self.when(unclamped, |this| this.activate(part, this.array(&net)?, units, span))
        })
    }

    /// `new` at these units, or at all if there is no choice, and `old` elsewhere.
    fn at_units(&mut self, units: &Value, new: Array, old: &Value) -> Res<Array> {
        if units.is_none() {
            return Ok(new);
        }
        let which = [Subscript::At(units.clone())];
        let picked = self.index(&new.into(), &which)?;
        self.put(self.array(old)?, &which, &picked)
    }

    /// Integrates, and notes what was sent. Units that do not update keep their net input.
    fn receive(&mut self, part: Part, units: &Value) -> Res<Array> {
        let (net, old) = (self.integrate(part)?, self.get(part, layer::NET)?);
        let net = self.at_units(units, net, &old)?;
        let incoming = parts_in(&self.get(part, layer::INCOMING)?);
        match net.known() {
            Some(known) if known.iter().any(|x| x.is_nan()) => {
                incoming.iter().try_for_each(|link| self.check_weights(*link))?
            }
            Some(_) => {}
            None => self.require_numbers(&net, |_, _| Diagnostic::default())?,
        }
        incoming.into_iter().try_for_each(|connection| self.note_sent(connection))?;
        Ok(net)
    }

    fn note_sent(&mut self, connection: Part) -> Res<()> {
        let sender = self.get(connection, link::FROM).and_then(|from| self.part_of(&from))?.1;
        self.store(connection, link::SENT, sender.values[layer::OUT].clone());
        Ok(())
    }

    fn note_controls(&mut self, part: Part, record: &Record) -> Res<()> {
        if !record.values[layer::ACTIVATION].is_none() {
            let controls = self.part_of(&record.values[layer::OWNER])?.1.values[net::CONTROLS].clone();
            self.store(part, layer::PREVIOUS_CONTROLS, controls);
        }
        Ok(())
    }

    fn activate(&mut self, part: Part, net: Array, units: &Value, span: Span) -> Res<()> {
        let record = self.part(part)?;
        let (previous, previous_net) = (&record.values[layer::OUT], &record.values[layer::NET]);
        let out = self.activation(&record, [net.clone().into(), previous.clone(), previous_net.clone()], span)?;
        let blame = |this: &Self, unwind| this.at_activation(&record, unwind, span);
        let out = self.unchecked_activity(&record, &out).map_err(|unwind| blame(self, unwind))?;
        let out = self.at_units(units, out, previous)?;
        self.require_numbers(&out, |_, i| nan_in(&record, i)).map_err(|unwind| blame(self, unwind))?;
        let zeros = self.units_at(&record, 0.0)?;
        self.store(part, layer::PREVIOUS, previous.clone());
        self.store(part, layer::PREVIOUS_NET, previous_net.clone());
        self.store(part, layer::NET, net);
        self.store(part, layer::OUT, out);
        self.store(part, layer::ADDED, zeros);
        self.note_controls(part, &record)
    }

    /// Points a fault in a layer's new activity at the layer, by way of the step.
    fn at_activation(&self, record: &Record, unwind: Unwind, step: Span) -> Unwind {
        unwind.amend(|mut fault| {
            fault.trace.push(step);
            fault.at(span_of(record))
        })
    }

    /// Applies the activation to as many of (net, previous, previous net) as it requires.
    fn activation(&mut self, record: &Record, arguments: [Value; 3], span: Span) -> Res {
        self.with_setting(&record.values[layer::ACTIVATION], |this, function| {
            let count = match &function {
                Value::None => return Ok(arguments[0].clone()),
                Value::Closure(closure) => {
                    closure.function.parameters.iter().filter(|p| p.default.is_none()).count().max(1)
                }
                _ => 1,
            };
            this.call(&function, arguments.into_iter().take(count), span)
        })
    }

    /// The activation's derivative at the last step, under the controls as they were then.
    pub(super) fn slope(&mut self, record: &Record) -> Res<Array> {
        let (owner, network) = self.part_of(&record.values[layer::OWNER])?;
        if !record.values[layer::PREVIOUS_CONTROLS].is_none() {
            self.store(owner, net::CONTROLS, record.values[layer::PREVIOUS_CONTROLS].clone());
        }
        let outer =
            self.no_draws.replace("`slope` needs an activation that does not draw; give the layer `noise` instead");
        let [net, previous, previous_net] =
            [layer::NET, layer::PREVIOUS, layer::PREVIOUS_NET].map(|field| record.values[field].clone());
        let slope =
            self.derivative(&net, |this, net| this.activation(record, [net, previous, previous_net], span_of(record)));
        self.no_draws = outer;
        self.store(owner, net::CONTROLS, network.values[net::CONTROLS].clone());
        let (slope, units) = (self.array(&slope?)?, self.units_at(record, 0.0)?);
        self.fit(&slope.of_kind(Kind::Number), &units)
    }

    /// `target - out`, 0 where they are equal or there is no target.
    pub(super) fn own_error(&mut self, record: &Record) -> Res<Array> {
        let (zeros, has_target) = (self.units_at(record, 0.0)?, self.array(&record.values[layer::HAS_TARGET])?);
        if has_target.is_all(0.0) {
            return Ok(zeros);
        }
        let (target, out, zero) =
            (self.array(&record.values[layer::TARGET])?, self.array(&record.values[layer::OUT])?, Array::scalar(0.0));
        let equal = self.map(Func::Binary(Binary::Equal), &[&target, &out])?;
        let difference = self.map(Func::Binary(Binary::Subtract), &[&target, &out])?;
        let error = self.map(Func::Select, &[&equal, &zero, &difference])?;
        self.map(Func::Select, &[&has_target, &error, &zero])
    }
}

fn nan_in(record: &Record, unit: usize) -> Diagnostic {
    let labels = record.values[layer::OUT].as_array().and_then(|out| out.labels(0));
    let unit = labels.map_or_else(|| (unit + 1).to_string(), |labels| format!("{:?}", labels[unit]));
    Diagnostic::new(format!("NaN in the layer `{}`, at unit {unit}", name_of(record)))
        .help("NaN comes from the likes of `0 * inf`, `inf - inf`, `log(-1)` and missing data")
}
