//! A network's parts under their full names, for saving, drawing and printing it.

use arcstr::ArcStr;
use rustc_hash::FxHashMap;

use super::{NAME, layer, link, net, parts_in};
use crate::eval::{Interpreter, Res};
use crate::value::{Form, Part, Value, display};

pub struct Named {
    pub part: Part,
    /// With the modules that it lies in: `lower.hidden`.
    pub path: String,
    pub name: ArcStr,
    /// The position in `networks` of the one that holds it.
    pub owner: usize,
}

/// Each list is in order of declaration.
#[derive(Default)]
pub struct Anatomy {
    /// The whole, then its modules.
    pub networks: Vec<Named>,
    pub layers: Vec<Named>,
    /// Each with the positions in `layers` of its ends.
    pub connections: Vec<(Named, [usize; 2])>,
}

impl Anatomy {
    pub fn of(it: &mut Interpreter, network: &Value) -> Res<Anatomy> {
        let root =
            network.as_part().filter(|part| it.peek(*part).is_some_and(|part| matches!(part.form, Form::Network(_))));
        let root = root.ok_or_else(|| it.expected("a network", network))?;
        let (mut all, mut seen) = (Anatomy::default(), FxHashMap::default());
        let mut named = |networks: &[Named], part, owner: usize, name: ArcStr| {
            let path = if owner == 0 { name.to_string() } else { format!("{}.{name}", networks[owner].path) };
            let count = *seen.entry(path.clone()).and_modify(|count| *count += 1).or_insert(1);
            Named { part, path: if count == 1 { path } else { format!("{path} ({count})") }, name, owner }
        };
        all.networks.push(Named { part: root, path: String::new(), name: ArcStr::new(), owner: 0 });
        let mut next = 0;
        while let Some(record) = all.networks.get(next).map(|network| it.part(network.part)).transpose()? {
            let modules = parts_in(&record.values[net::MODULES]);
            for (name, member) in it.of_form(&record.values[net::MEMBERS], Form::Plain)?.fields() {
                let listed =
                    parts_in(member).into_iter().zip(1..).map(|(part, i)| (part, arcstr::format!("{name}[{i}]")));
                for (part, name) in listed.chain(member.as_part().map(|part| (part, name.clone()))) {
                    if modules.contains(&part) {
                        let module = named(&all.networks, part, next, name);
                        all.networks.push(module);
                    }
                }
            }
            next += 1;
        }
        for part in parts_in(&it.get(root, net::LAYERS)?) {
            let record = it.part(part)?;
            let owner =
                all.networks.iter().position(|network| record.values[layer::OWNER].as_part() == Some(network.part));
            all.layers.push(named(&all.networks, part, owner.unwrap_or(0), it.text(&record.values[NAME])?.clone()));
        }
        let positions: FxHashMap<Part, usize> = all.layers.iter().map(|layer| layer.part).zip(0..).collect();
        for network in &all.networks {
            for part in parts_in(&it.get(network.part, net::CONNECTIONS)?) {
                let record = it.part(part)?;
                let end = |field: usize| positions.get(&record.values[field].as_part()?).copied();
                if let Some((from, to)) = end(link::FROM).zip(end(link::TO)) {
                    let name = arcstr::format!("{} -> {}", all.layers[from].path, all.layers[to].path);
                    all.connections.push((named(&all.networks, part, 0, name), [from, to]));
                }
            }
        }
        Ok(all)
    }
}

/// The name of the rule that a connection learns by just now.
pub fn rule_name(it: &mut Interpreter, connection: Part) -> Res<Option<ArcStr>> {
    let rule = it.get(connection, link::RULE).and_then(|rule| it.setting(&rule))?;
    Ok(rule.as_form(Form::Rule).map(|rule| display::line(&rule.values[0], None).into()))
}
