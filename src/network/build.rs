//! Building a network from its declaration, swapping its semiring, and copying it.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{NAME, empty_record, has_role, layer, link, list_of, name_of, net, parts_in, span_of};
use crate::diagnostic::{Diagnostic, Span};
use crate::eval::{Interpreter, Res, fail};
use crate::syntax::ast::{Declaration, Expr, Function, Name, Role, Setting};
use crate::value::{Array, Form, Part, Record, Value};

/// How deep modules may lie inside one another.
const MAX_MODULE_DEPTH: usize = 40;

impl Interpreter {
    /// Runs a network's declaration. Its arguments are in the frame.
    pub(crate) fn build_network(&mut self, function: &Function, over: Option<&Expr>) -> Res {
        let name = function.name.as_ref().map_or("network".into(), |name| name.text.clone());
        if self.building.len() >= MAX_MODULE_DEPTH {
            let outer = self.building.iter().rev().filter_map(|part| self.peek(*part)).map(|outer| name_of(outer));
            let between: Vec<&str> = outer.take_while(|outer| *outer != name).collect();
            let message = match between[..] {
                [] => format!("the network `{name}` is inside itself"),
                [last, ..] if between.len() < MAX_MODULE_DEPTH => {
                    format!("the network `{name}` is inside itself, by way of `{last}`")
                }
                _ => format!("the network `{name}` lies too deep"),
            };
            return Err(Diagnostic::new(message).help(format!("modules nest at most {MAX_MODULE_DEPTH} deep")).into());
        }
        let mut fields = vec![Value::list(vec![]); net::FIELDS];
        fields[NAME] = Value::Text(name);
        fields[net::SEMIRING] = self.over(over)?.map_or_else(|| self.enclosing_semiring(), Ok)?;
        fields[net::ADOPTING] = false.into();
        (fields[net::OWN_SEMIRING], fields[net::IS_MODULE]) = (over.is_some().into(), false.into());
        (fields[net::MEMBERS], fields[net::CONTROLS]) = (empty_record(), empty_record());
        let span = function.name.as_ref().map_or(function.span, |name| name.span);
        let network = self.allocate(Record::positional(Form::Network(span), fields));
        self.set_local(function.parameters.len() as u32, network.into());

        self.building.push(network);
        let built = self.run_body(&function.body);
        self.building.pop();
        built?;
        self.check_order(network)?;
        self.rewire(network).map_err(|unwind| unwind.at(span))?;
        Ok(network.into())
    }

    /// A module follows its network from the start, as its declaration codes booleans by the semiring.
    fn enclosing_semiring(&mut self) -> Res {
        match self.building.last().copied().map(|network| self.part(network)).transpose()? {
            Some(outer) if self.flag(&outer.values[net::ADOPTING])? => Ok(outer.values[net::SEMIRING].clone()),
            _ => Ok(self.default_semiring()),
        }
    }

    fn over(&mut self, over: Option<&Expr>) -> Res<Option<Value>> {
        let Some(expr) = over else { return Ok(None) };
        let value = self.eval(expr)?;
        self.of_form(&value, Form::Semiring).map_err(|unwind| unwind.at(expr.span))?;
        Ok(Some(value))
    }

    pub(crate) fn declare_member(&mut self, declaration: &Declaration, span: Span) -> Res<()> {
        let Some(&network) = self.building.last() else { return fail("this can only stand in a network") };
        match declaration {
            Declaration::Control { name, value } => {
                let value = self.eval(value)?;
                self.check_control(&name.text, &value)?;
                self.store_entry(network, net::CONTROLS, &name.text, value)
            }
            Declaration::Report(report) => {
                let setting = self.lazily(report);
                self.store_entry(network, net::MEMBERS, &report.name.text, setting)
            }
            Declaration::Layer { role, name, units, over, options } => {
                let units = self.eval(units).and_then(|value| self.units(&value)).map_err(|u| u.at(units.span))?;
                let (over, word) = (self.over(over.as_ref())?, ["input", "hidden", "output"][*role as usize]);
                let part = self.new_layer(network, name, word, units, over)?;
                for (field, option) in [
                    (layer::ACTIVATION, "activation"),
                    (layer::REST, "rest"),
                    (layer::GAIN, "gain"),
                    (layer::NOISE, "noise"),
                ] {
                    let setting = self.option(options, option);
                    self.store(part, field, setting);
                }
                self.add_member(network, *role, name, part.into())
            }
            Declaration::Module { role, name, value } => {
                self.store(network, net::ADOPTING, true);
                let modules = self.eval(value)?;
                self.store(network, net::ADOPTING, false);
                let each = if modules.rows() == Some(0) {
                    &[]
                } else {
                    modules.as_list().unwrap_or(std::slice::from_ref(&modules))
                };
                each.iter()
                    .try_for_each(|module| self.add_module(network, name, module))
                    .map_err(|u| u.at(value.span))?;
                self.add_member(network, *role, name, if each.is_empty() { Value::list(vec![]) } else { modules })
            }
            Declaration::Connect { name, from, to, options } => {
                self.connect(network, name.as_ref(), from.as_ref(), to, options, span)
            }
        }
    }

    fn lazily(&mut self, setting: &Setting) -> Value {
        Record::positional(Form::Setting, vec![self.close(&setting.value)]).into()
    }

    /// An option, to be evaluated when it is used; `none` if it is not given.
    pub(super) fn option(&mut self, options: &[Setting], name: &str) -> Value {
        options.iter().find(|option| option.name.text == name).map_or(Value::None, |option| self.lazily(option))
    }

    /// Zeros in the shape, and with the labels, of a layer with these units.
    fn units(&mut self, units: &Value) -> Res<Array> {
        let names = units.as_list().map(|_| self.texts(units)).transpose()?;
        let count = names.as_ref().map_or_else(|| self.count(units), |names| Ok(names.len()))?;
        let mut seen = FxHashSet::default();
        if let Some(name) = names.iter().flatten().find(|name| !seen.insert(*name)) {
            return fail(format!("two units are named {name:?}"));
        }
        if count == 0 {
            return fail("a layer needs at least one unit");
        }
        Ok(Array::filled(&[count], 0.0)?.labelled([names.map(Into::into)]))
    }

    pub(super) fn new_layer(
        &mut self,
        network: Part,
        name: &Name,
        role: &str,
        units: Array,
        over: Option<Value>,
    ) -> Res<Part> {
        let mut fields = vec![Value::None; layer::FIELDS];
        for field in [layer::NET, layer::OUT, layer::PREVIOUS, layer::PREVIOUS_NET, layer::TARGET, layer::ADDED] {
            fields[field] = units.clone().into();
        }
        (fields[NAME], fields[layer::OWNER], fields[layer::ROLE]) =
            (Value::Text(name.text.clone()), network.into(), Value::text(role));
        (fields[layer::HAS_TARGET], fields[layer::CLAMPED]) = (false.into(), false.into());
        (fields[layer::STATE], fields[layer::INCOMING]) = (empty_record(), Value::list(vec![]));
        fields[layer::OWN_SEMIRING] = over.is_some().into();
        let part = self.allocate(Record::positional(Form::Layer(name.span), fields));
        let semiring = over.map_or_else(|| self.get(network, net::SEMIRING), Ok)?;
        self.set_layer_semiring(part, &semiring)?;
        Ok(part)
    }

    fn add_module(&mut self, network: Part, name: &Name, module: &Value) -> Res<()> {
        let (part, record) = self.part_of(module)?;
        if !matches!(record.form, Form::Network(_)) {
            return Err(self.expected("a network", module));
        }
        if self.building.contains(&part) || self.flag(&record.values[net::IS_MODULE])? {
            let message =
                format!("{} is a module already, and cannot also be `{}`", self.describe_part(part), name.text);
            return Err(Diagnostic::new(message).help("build another, or use `copy(net, share: true)`").into());
        }
        self.store(part, net::IS_MODULE, true);
        self.enlist(network, net::MODULES, [part])
    }

    fn add_member(&mut self, network: Part, role: Role, name: &Name, member: Value) -> Res<()> {
        let layers = self.layers_of(&member, net::LAYERS)?;
        self.enlist(network, net::LAYERS, layers)?;
        if let Some((list, word)) = [Some((net::INPUTS, "input")), None, Some((net::OUTPUTS, "output"))][role as usize]
        {
            let ends = self.layers_of(&member, list)?;
            if ends.is_empty() && member.rows() != Some(0) {
                return fail(format!("`{}` is an {word} module, but has no {word} layer", name.text));
            }
            self.enlist(network, list, ends)?;
        }
        self.store_entry(network, net::MEMBERS, &name.text, member)
    }

    /// Refuses a feed-forward network that one step would not carry a signal through.
    fn check_order(&mut self, network: Part) -> Res<()> {
        let layers = parts_in(&self.get(network, net::LAYERS)?);
        let position: FxHashMap<Part, usize> = layers.iter().copied().zip(0..).collect();
        let mut senders: Vec<Vec<(usize, Part)>> = vec![vec![]; layers.len()];
        for (to, layer) in layers.iter().enumerate() {
            for link in parts_in(&self.get(*layer, layer::INCOMING)?) {
                let from = self.get(link, link::FROM)?.as_part().and_then(|from| position.get(&from));
                senders[to].extend(from.filter(|from| **from != to).map(|from| (*from, link)));
            }
        }
        let backward = |(to, all): (usize, &Vec<(usize, Part)>)| {
            all.iter().find(|(from, _)| *from > to && !senders[*from].is_empty()).map(|(from, link)| (*from, to, *link))
        };
        let Some((from, to, link)) = senders.iter().enumerate().find_map(backward) else { return Ok(()) };
        // Take away layers whose senders are all gone. Any that stay lie on or after a loop.
        let mut gone = vec![false; layers.len()];
        while let Some(free) = (0..layers.len()).find(|i| !gone[*i] && senders[*i].iter().all(|(from, _)| gone[*from]))
        {
            gone[free] = true;
        }
        if gone.contains(&false) {
            return Ok(());
        }
        let (from, to) = (self.path_of(network, layers[from])?, self.path_of(network, layers[to])?);
        Err(Diagnostic::new(format!("`{from}` feeds `{to}`, but is declared after it"))
            .at(span_of(&*self.part(link)?))
            .help("layers update in order of declaration, so the signal would arrive a step late; declare the sender first")
            .into())
    }

    /// Hands a network's semiring down to all that follow it, and puts it at rest.
    pub(super) fn rewire(&mut self, network: Part) -> Res<()> {
        self.hand_down(network)?;
        let mut fed: FxHashMap<Part, (Value, Part)> = FxHashMap::default();
        for link in self.connections_of(&network.into())? {
            let record = self.part(link)?;
            let ((from, sender), (to, receiver)) =
                (self.part_of(&record.values[link::FROM])?, self.part_of(&record.values[link::TO])?);
            let semiring = receiver.values[layer::SEMIRING].clone();
            self.store(from, layer::SENDS_OVER, semiring.clone());
            let is_source = has_role(&sender, "bias")
                || has_role(&sender, "input") && parts_in(&sender.values[layer::INCOMING]).is_empty();
            if !is_source || self.flag(&sender.values[layer::OWN_SEMIRING])? {
                continue;
            }
            let (first, other) = fed.entry(from).or_insert((semiring.clone(), to)).clone();
            let (a, b) = (self.semiring(&first)?, self.semiring(&semiring)?);
            if (a.on, a.off) != (b.on, b.off) {
                let (other, to) = (self.describe_part(other), self.describe_part(to));
                return Err(Diagnostic::new(format!(
                    "`{}` feeds {other} and {to}, whose `on` and `off` differ",
                    name_of(&sender)
                ))
                .at(span_of(&record))
                .help("declare it `over` the semiring in which its inputs are coded")
                .into());
            }
            self.set_layer_semiring(from, &first)?;
        }
        self.reset(&network.into())
    }

    fn hand_down(&mut self, network: Part) -> Res<()> {
        let record = self.part(network)?;
        let semiring = &record.values[net::SEMIRING];
        for part in parts_in(&record.values[net::LAYERS]) {
            let layer = self.part(part)?;
            if layer.values[layer::OWNER].as_part() == Some(network)
                && !self.flag(&layer.values[layer::OWN_SEMIRING])?
            {
                self.set_layer_semiring(part, semiring)?;
            }
        }
        for module in parts_in(&record.values[net::MODULES]) {
            if !self.get(module, net::OWN_SEMIRING).and_then(|own| self.flag(&own))? {
                self.store(module, net::SEMIRING, semiring.clone());
            }
            self.hand_down(module)?;
        }
        Ok(())
    }

    /// Keeps the per-unit state that both aggregates name.
    pub(super) fn set_layer_semiring(&mut self, part: Part, semiring: &Value) -> Res<()> {
        let layer = self.part(part)?;
        if layer.values[layer::SEMIRING].identical(semiring) {
            return Ok(());
        }
        let aggregate = self.of_form(semiring, Form::Semiring)?.get("aggregate").cloned().unwrap_or_default();
        let (old, units) = (self.of_form(&layer.values[layer::STATE], Form::Plain)?, self.units_at(&layer, 0.0)?);
        let mut state = vec![];
        for (name, default) in self.aggregate_defaults(&aggregate)? {
            if super::fields::LAYER_FIELDS.contains(&name.as_str()) {
                return fail(format!("an aggregate's parameter cannot be named `{name}`, which every layer has"));
            }
            let start = self.array(old.get(&name).unwrap_or(&default))?;
            state.push((name, self.fit(&start, &units)?.into()));
        }
        self.store(part, layer::STATE, Record::new(Form::Plain, state));
        self.store(part, layer::SEMIRING, semiring.clone());
        Ok(())
    }

    /// An independent network, or with `share` one that has the same weights.
    pub fn copy_network(&mut self, value: &Value, share: bool) -> Res {
        let (root, record) = self.part_of(value)?;
        if !matches!(record.form, Form::Network(_)) {
            return Err(self.expected("a network", value));
        }
        let (mut parts, mut networks, mut links) = (parts_in(&record.values[net::LAYERS]), vec![root], vec![]);
        while let Some(network) = networks.pop() {
            parts.push(network);
            networks.extend(parts_in(&self.get(network, net::MODULES)?));
            links.extend(parts_in(&self.get(network, net::CONNECTIONS)?));
        }
        let mut weights = vec![];
        for link in links.iter().filter(|_| !share) {
            weights.extend(self.get(*link, link::WEIGHTS)?.as_part().filter(|part| !weights.contains(part)));
        }
        let copy = self.copy_own_parts(&[parts, links.clone(), weights].concat(), value);
        // A copy of a module leaves behind the connections that reached it from outside.
        let (new, _) = self.part_of(&copy)?;
        for layer in parts_in(&self.get(new, net::LAYERS)?) {
            let own =
                parts_in(&self.get(layer, layer::INCOMING)?).into_iter().filter(|link| link.0 >= new.0.min(layer.0));
            self.store(layer, layer::INCOMING, list_of(own));
        }
        self.store(new, net::IS_MODULE, false);
        Ok(copy)
    }
}
