//! Declaring connections.

use super::{NAME, empty_record, layer, link, list_of, name_of, net, parts_in};
use crate::diagnostic::{Diagnostic, Span};
use crate::eval::{Interpreter, Res, fail};
use crate::syntax::ast::{Expr, Name, Setting};
use crate::value::{Array, Form, Kind, Part, Record, Value, checked_size, describe_shape};

/// A connection's ends, for its messages.
struct Ends {
    from: String,
    to: String,
    /// The weights' shape and labels.
    like: Array,
}

impl Interpreter {
    /// An end that is a list of modules makes a connection for each.
    pub(super) fn connect(
        &mut self,
        network: Part,
        name: Option<&Name>,
        from: Option<&Expr>,
        to: &Expr,
        options: &[Setting],
        span: Span,
    ) -> Res<()> {
        let senders = from.map(|from| self.eval(from)).transpose()?;
        let receivers = self.eval(to)?;
        let end = |this: &mut Self, end: &Value, which, span| {
            this.end_layers(network, end, which).or_else(|unwind| {
                let from = senders.as_ref().map_or(Ok("`bias`".into()), |from| this.end_name(network, from))?;
                let note = format!("the connection goes from {from} to {}", this.end_name(network, &receivers)?);
                Err(unwind.amend(|fault| fault.note(note)).at(span))
            })
        };
        let sending =
            senders.as_ref().zip(from).map(|(value, expr)| end(self, value, net::OUTPUTS, expr.span)).transpose()?;
        let mut links = vec![];
        for receiver in end(self, &receivers, net::INPUTS, to.span)? {
            for sender in sending.clone().map_or_else(|| self.bias(network, span).map(|bias| vec![bias]), Ok)? {
                let link = self.new_connection(network, name, [sender, receiver], options, span)?;
                self.enlist(receiver, layer::INCOMING, [link])?;
                links.push(link);
            }
        }
        self.enlist(network, net::CONNECTIONS, links.iter().copied())?;
        let several = receivers.as_list().is_some() || senders.is_some_and(|senders| senders.as_list().is_some());
        let member = if several { list_of(links) } else { links[0].into() };
        name.map_or(Ok(()), |name| self.store_entry(network, net::MEMBERS, &name.text, member))
    }

    fn end_name(&mut self, network: Part, end: &Value) -> Res<String> {
        if let Some(part) = end.as_part() {
            return Ok(format!("`{}`", self.path_of(network, part)?));
        }
        let names = parts_in(end).into_iter().map(|part| self.path_of(network, part)).collect::<Res<Vec<_>>>()?;
        Ok(if names.is_empty() { end.describe() } else { format!("`{}`", names.join("`, `")) })
    }

    fn end_layers(&mut self, network: Part, end: &Value, which: usize) -> Res<Vec<Part>> {
        if let Some(items) = end.as_list() {
            return Ok(items
                .iter()
                .map(|item| self.end_layers(network, item, which))
                .collect::<Res<Vec<_>>>()?
                .concat());
        }
        let (layers, word) = (self.layers_of(end, which)?, if which == net::INPUTS { "input" } else { "output" });
        let part = self.part_of(end)?.0;
        let module = self.describe_part(part);
        match layers[..] {
            [] => Err(Diagnostic::new(format!("{module} has no {word} layer"))
                .help(format!("declare one of its layers as `{word}`"))
                .into()),
            [layer] if self.layers_of(&network.into(), net::LAYERS)?.contains(&layer) => Ok(layers),
            [_] => fail(format!("{module} is not a part of this network")),
            _ => Err(Diagnostic::new(format!("{module} has several {word} layers"))
                .help("name one, as in `module.layer`")
                .into()),
        }
    }

    fn bias(&mut self, network: Part, span: Span) -> Res<Part> {
        let bias =
            self.new_layer(network, &Name { text: "bias".into(), span }, "bias", Array::vector(vec![0.0]), None)?;
        self.enlist(network, net::LAYERS, [bias]).map(|()| bias)
    }

    fn new_connection(
        &mut self,
        network: Part,
        name: Option<&Name>,
        [from, to]: [Part; 2],
        options: &[Setting],
        span: Span,
    ) -> Res<Part> {
        let (sender, receiver) = (self.part(from)?, self.part(to)?);
        let (sent, out) = (self.array(&sender.values[layer::OUT])?, self.array(&receiver.values[layer::OUT])?);
        let shape = [sent.size(), out.size()];
        checked_size(&shape)?;
        let like = Array::new(&shape, Kind::Number, vec![]).labelled([sent.labels(0), out.labels(0)]);
        let ends = Ends { from: self.path_of(network, from)?, to: self.path_of(network, to)?, like };

        let mut fields = vec![Value::None; link::FIELDS];
        fields[NAME] = name.map_or_else(
            || Value::text(format!("{} -> {}", ends.from, ends.to)),
            |name| Value::Text(name.text.clone()),
        );
        (fields[link::FROM], fields[link::TO], fields[link::SENT]) = (from.into(), to.into(), sent.into());
        let semiring = self.semiring(&receiver.values[layer::SEMIRING])?;
        let fresh = self.once(options, "init", |this, init| {
            let drawn = if init.form() == Some(Form::Distribution) { this.sample(&init, Some(&shape))? } else { init };
            let weights =
                this.array(&drawn).and_then(|weights| this.matrix_for(&weights, &ends, "these weights do"))?;
            let weights = this.coded(&semiring, &weights)?;
            this.require_numbers(&weights, |_, _| Diagnostic::new("these weights hold NaN"))?;
            Ok(this.allocate(Record::positional(Form::Weights, vec![weights.into()])).into())
        })?;
        let shared = self.once(options, "share", |this, other| this.shared_weights(&other, &ends))?;
        fields[link::WEIGHTS] = match (fresh, shared) {
            (Some(weights), None) | (None, Some(weights)) => weights,
            (None, None) => {
                return Err(Diagnostic::new(format!(
                    "the connection from `{}` to `{}` needs `init`",
                    ends.from, ends.to
                ))
                .help("give its first weights, as in `{ init: uniform(-0.5, 0.5) }`")
                .into());
            }
            _ => {
                return fail(format!(
                    "the connection from `{}` to `{}` has both `init` and `share`",
                    ends.from, ends.to
                ));
            }
        };
        let mask = self.once(options, "mask", |this, mask| {
            this.booleans(&mask).and_then(|mask| this.matrix_for(&mask, &ends, "this mask does")).map(Value::from)
        })?;
        (fields[link::MASK], fields[link::WIRING]) = (mask.clone().unwrap_or_default(), mask.unwrap_or_default());
        let copies = self.once(options, "copies", |this, copies| match this.count(&copies)? {
            0 => fail("a connection has at least one copy"),
            n => Ok(checked_size(&[n, shape[0], shape[1]]).map(|_| copies)?),
        })?;
        (fields[link::COPIES], fields[link::STATE]) = (copies.unwrap_or(1.0.into()), empty_record());
        for (field, option) in [(link::RULE, "learn"), (link::GAIN, "gain"), (link::NOISE, "noise")] {
            fields[field] = self.option(options, option);
        }
        let part = self.allocate(Record::positional(Form::Connection(span), fields));
        self.start_rule(part).map(|()| part)
    }

    /// How a network's declaration refers to one of its layers or modules: `items[2].hidden`.
    pub(super) fn path_of(&mut self, network: Part, part: Part) -> Res<String> {
        let record = self.part(part)?;
        let path = self.find_member(network, part)?;
        Ok(path.unwrap_or_else(|| name_of(&record).into()))
    }

    fn find_member(&mut self, network: Part, wanted: Part) -> Res<Option<String>> {
        let record = self.part(network)?;
        for (name, member) in self.of_form(&record.values[net::MEMBERS], Form::Plain)?.fields() {
            for (part, i) in parts_in(member).into_iter().chain(member.as_part()).zip(1..) {
                let name = || if member.as_list().is_some() { format!("{name}[{i}]") } else { name.to_string() };
                if part == wanted {
                    return Ok(Some(name()));
                }
                if matches!(self.part(part)?.form, Form::Network(_))
                    && let Some(rest) = self.find_member(part, wanted)?
                {
                    return Ok(Some(format!("{}.{rest}", name())));
                }
            }
        }
        Ok(None)
    }

    /// Evaluates an option now, if it is given.
    fn once(
        &mut self,
        options: &[Setting],
        name: &str,
        read: impl FnOnce(&mut Self, Value) -> Res,
    ) -> Res<Option<Value>> {
        let Some(option) = options.iter().find(|option| option.name.text == name) else { return Ok(None) };
        let (closure, span) = (self.close(&option.value), option.value.span);
        self.call(&closure, [], span).and_then(|value| read(self, value)).map(Some).map_err(|unwind| unwind.at(span))
    }

    /// One value for all entries, or a whole matrix; from a single unit, a vector too. Labelled
    /// rows and columns are put in the layers' order.
    fn matrix_for(&mut self, given: &Array, ends: &Ends, subject: &str) -> Res<Array> {
        let shape = &ends.like.shape;
        if !(given.rank() == 0 || given.shape == *shape || shape[0] == 1 && given.shape[..] == shape[1..]) {
            return Err(misfit(subject, &given.shape, ends).into());
        }
        let mut given = given.clone();
        for axis in 0..given.rank() {
            if let (Some(_), Some(wanted)) = (given.labels(axis), ends.like.labels(axis + 2 - given.rank())) {
                let mut subscripts = vec![crate::eval::Subscript::All; axis];
                subscripts.push(crate::eval::Subscript::At(Value::texts(&wanted)));
                given = self.index(&given.into(), &subscripts).and_then(|ordered| self.array(&ordered))?;
            }
        }
        self.fit(&given, &ends.like)
    }

    fn shared_weights(&mut self, other: &Value, ends: &Ends) -> Res {
        let (part, record) = self.part_of(other)?;
        if !matches!(record.form, Form::Connection(_)) {
            return Err(self.expected("a connection", other));
        }
        let weights = self.weights(part)?;
        if weights.shape != ends.like.shape {
            return Err(misfit("the shared weights do", &weights.shape, ends).into());
        }
        Ok(record.values[link::WEIGHTS].clone())
    }

    /// A connection's weights, with its layers' labels.
    pub fn weights(&mut self, connection: Part) -> Res<Array> {
        let record = self.part(connection)?;
        let matrix = self.part_of(&record.values[link::WEIGHTS])?.1.values[0].clone();
        let mut labels = vec![];
        for end in [link::FROM, link::TO] {
            let out = self.part_of(&record.values[end])?.1.values[layer::OUT].clone();
            labels.push(self.array(&out)?.labels(0));
        }
        Ok(self.array(&matrix)?.labelled(labels))
    }

    pub fn set_weights(&mut self, connection: Part, weights: Array) -> Res<()> {
        let (part, old) = self.get(connection, link::WEIGHTS).and_then(|weights| self.part_of(&weights))?;
        let weights = self.array(&old.values[0])?.with_data(weights.data);
        self.store(part, 0, weights);
        Ok(())
    }
}

fn misfit(subject: &str, found: &[usize], Ends { from, to, like }: &Ends) -> Diagnostic {
    let (n, m) = (like.shape[0], like.shape[1]);
    Diagnostic::new(format!("{subject} not fit the connection"))
        .label(format!("this is {}", describe_shape(found)))
        .help(format!("`{from}` has {n} units and `{to}` has {m}, so weights are {n} x {m} (from x to)"))
}
