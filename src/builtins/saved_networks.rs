//! Which fields of a network are saved, and putting them back.

use std::path::Path;

use rustc_hash::FxHashMap;
use serde_json::{Value as Json, json};

use crate::diagnostic::Diagnostic;
use crate::eval::{Interpreter, Res};
use crate::files::network::{self as file, Fields, Misfit};
use crate::network::anatomy::{Anatomy, rule_name};
use crate::network::{layer, link, net};
use crate::value::{Array, Form, Kind, Part, Value, display};

/// What a field may hold, besides a value like its present one.
enum Also {
    Nothing,
    /// `none`, or a value like this.
    Optional(Value),
    /// An option that a script may have overridden: `none`, one number, or these units' numbers.
    Override(Array),
}

struct Slot {
    name: &'static str,
    part: Part,
    field: usize,
    value: Value,
    also: Also,
}

/// One part as the file holds it.
struct Section {
    name: String,
    /// What must be the same in the file and in the network.
    facts: Vec<(&'static str, Json)>,
    slots: Vec<Slot>,
}

const LAYER_STATE: [(&str, usize); 9] = [
    ("state", layer::STATE),
    ("net", layer::NET),
    ("out", layer::OUT),
    ("previous", layer::PREVIOUS),
    ("previous_net", layer::PREVIOUS_NET),
    ("target", layer::TARGET),
    ("has_target", layer::HAS_TARGET),
    ("added_error", layer::ADDED),
    ("clamped", layer::CLAMPED),
];

fn slot(it: &mut Interpreter, part: Part, (name, field): (&'static str, usize), also: Also) -> Res<Slot> {
    Ok(Slot { name, part, field, value: it.get(part, field)?, also })
}

fn sections(it: &mut Interpreter, network: &Value) -> Res<Vec<Section>> {
    let anatomy = Anatomy::of(it, network)?;
    let mut sections = Vec::new();
    for named in &anatomy.networks {
        let name = if named.path.is_empty() { "network".into() } else { format!("module {}", named.path) };
        let slots = vec![slot(it, named.part, ("controls", net::CONTROLS), Also::Nothing)?];
        sections.push(Section { name, facts: vec![], slots });
    }
    for named in &anatomy.layers {
        let (part, record) = (named.part, it.part(named.part)?);
        let out = it.array(&record.values[layer::OUT])?;
        let units =
            out.labels(0).map_or(json!(out.size()), |labels| labels.iter().map(|label| label.as_str()).collect());
        let facts = vec![("units", units), ("semiring", json!(display::block(&record.values[layer::SEMIRING])))];
        let controls = it.get(anatomy.networks[named.owner].part, net::CONTROLS)?;
        let options = [
            (("previous_controls", layer::PREVIOUS_CONTROLS), Also::Optional(controls)),
            (("gain", layer::GAIN), Also::Override(out.clone())),
            (("rest", layer::REST), Also::Override(out)),
            (("noise", layer::NOISE), Also::Nothing),
            (("activation", layer::ACTIVATION), Also::Nothing),
        ];
        let fields = LAYER_STATE.map(|field| (field, Also::Nothing)).into_iter().chain(options);
        let slots = fields.map(|(field, also)| slot(it, part, field, also)).collect::<Res<_>>()?;
        sections.push(Section { name: format!("layer {}", named.path), facts, slots });
    }
    let mut holders = FxHashMap::default();
    for (named, _) in &anatomy.connections {
        let (part, record) = (named.part, it.part(named.part)?);
        let weights = it.part_of(&record.values[link::WEIGHTS])?.0;
        let holder = Some(*holders.entry(weights).or_insert(&named.path)).filter(|holder| **holder != named.path);
        let facts = vec![
            ("rule", json!(rule_name(it, part)?.as_deref())),
            ("shares", json!(holder)),
            ("copies", json!(it.count(&record.values[link::COPIES])?)),
        ];
        let mask: Value = it.weights(part)?.of_kind(Kind::Boolean).into();
        let fields = [
            (("mask", link::MASK), Also::Optional(mask.clone())),
            (("wiring", link::WIRING), Also::Optional(mask)),
            (("state", link::STATE), Also::Nothing),
            (("sent", link::SENT), Also::Nothing),
            (("gain", link::GAIN), Also::Override(it.array(&record.values[link::SENT])?)),
            (("noise", link::NOISE), Also::Nothing),
            (("learn", link::RULE), Also::Nothing),
        ];
        let mut slots =
            Vec::from_iter(holder.is_none().then(|| slot(it, weights, ("w", 0), Also::Nothing)).transpose()?);
        for (field, also) in fields {
            slots.push(slot(it, part, field, also)?);
        }
        sections.push(Section { name: format!("connection {}", named.path), facts, slots });
    }
    Ok(sections)
}

pub fn save(it: &mut Interpreter, network: &Value, path: &Path) -> Res<()> {
    let fields = |Section { name, facts, slots }| {
        let slots = slots.into_iter().map(|slot| (slot.name, file::encode(&slot.value)));
        (name, facts.into_iter().chain(slots).map(|(name, value)| (name.to_owned(), value)).collect::<Fields>())
    };
    Ok(file::write(path, &sections(it, network)?.into_iter().map(fields).collect::<Vec<_>>())?)
}

/// Changes nothing unless all of the file fits.
pub fn load(it: &mut Interpreter, network: &Value, path: &Path) -> Res<()> {
    let mut sections = sections(it, network)?;
    let saved = file::read(path)?;
    let misfit = |part: &str, why: Misfit| {
        Diagnostic::new(format!("{} does not fit this network: {part} {why}", path.display()))
            .help("load it into a network with the same declaration and arguments, and any semiring, rule or noise that was assigned")
    };
    file::same_names(&saved, sections.iter().map(|section| section.name.as_str())).map_err(|why| misfit("it", why))?;
    for section in &mut sections {
        section.fill(&saved[&section.name]).map_err(|why| misfit(&format!("in `{}`,", section.name), why))?;
    }
    for slot in sections.into_iter().flat_map(|section| section.slots) {
        it.store(slot.part, slot.field, slot.value);
    }
    Ok(())
}

impl Section {
    fn fill(&mut self, saved: &Json) -> Result<(), Misfit> {
        let field = |name: &str| saved.get(name).ok_or_else(|| format!("`{name}` is missing from the file"));
        for (name, own) in &self.facts {
            if field(name)? != own {
                return Err(format!("`{name}` {}", file::differs(field(name)?, own)));
            }
        }
        for slot in &mut self.slots {
            slot.value = slot.read(field(slot.name)?).map_err(|why| format!("`{}` {why}", slot.name))?;
        }
        Ok(())
    }
}

impl Slot {
    fn read(&self, saved: &Json) -> Result<Value, Misfit> {
        let like = match &self.also {
            Also::Optional(_) if saved.is_null() => return Ok(Value::None),
            Also::Override(_) if saved.is_null() && self.value.form() != Some(Form::Setting) => return Ok(Value::None),
            Also::Optional(like) => like.clone(),
            Also::Override(units) if let Some(found) = file::array(saved) => {
                if found.size() == 1 { found } else { units.clone().of_kind(found.kind) }.into()
            }
            _ => self.value.clone(),
        };
        let value = file::decode(saved, &like)?;
        let kind = |value: &Value| value.as_array().map(|array| array.kind);
        if kind(&value) != kind(&like) {
            return Err(format!("is {} in the file, but {} in the network", value.describe(), like.describe()));
        }
        Ok(value)
    }
}
