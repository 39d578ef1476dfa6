//! A saved network's file: named parts with named fields, as JSON that keeps every bit.
//!
//! Code is not saved. A field is read against the value that it will replace, which supplies any code
//! and labels, and whose shape it must have.

use std::io::Write;
use std::path::Path;

use serde_json::{Map, Value as Json, json};

use super::{Result, disk};
use crate::diagnostic::Diagnostic;
use crate::value::{Array, Form, Kind, Value, describe_shape, display};

const FORMAT: &str = "netrig network";
const VERSION: u64 = 1;

pub type Fields = Map<String, Json>;

/// Writes one field a line.
pub fn write(path: &Path, parts: &[(String, Fields)]) -> Result<()> {
    if disk::extension(path) != "json" {
        return Err(
            Diagnostic::new(format!("cannot save a network as {}", path.display())).help("end the name with .json")
        );
    }
    let comma = |position| if position == 0 { "" } else { "," };
    disk::write_whole(path, |out: &mut dyn Write| {
        write!(out, "{{\n \"format\": \"{FORMAT}\",\n \"version\": {VERSION},\n \"parts\": {{")?;
        for (position, (name, fields)) in parts.iter().enumerate() {
            write!(out, "{}\n  {}: {{", comma(position), json!(name))?;
            for (position, (name, value)) in fields.iter().enumerate() {
                write!(out, "{}\n   {}: {value}", comma(position), json!(name))?;
            }
            write!(out, "\n  }}")?;
        }
        writeln!(out, "\n }}\n}}")
    })
}

/// The parts, by name.
pub fn read(path: &Path) -> Result<Fields> {
    let mut file = disk::read_json(path)?;
    let version = file["version"].as_u64().filter(|_| file["format"] == FORMAT);
    match (version, file.get_mut("parts").map(Json::take)) {
        (Some(VERSION), Some(Json::Object(parts))) => Ok(parts),
        (Some(newer), _) if newer > VERSION => {
            Err(disk::unreadable(path, format!("its format is version {newer}, and this netrig reads up to {VERSION}"))
                .help("install a newer netrig"))
        }
        _ => Err(disk::unreadable(path, "it is not a saved network")),
    }
}

pub fn encode(value: &Value) -> Json {
    match value {
        Value::None => Json::Null,
        Value::Text(text) => json!({ "text": text.as_str() }),
        Value::List(list) => json!({ "list": list.items.iter().map(encode).collect::<Json>() }),
        Value::Record(record) if record.form == Form::Setting => json!({ "code": "as declared" }),
        Value::Record(record) if matches!(record.form, Form::Plain | Form::Table | Form::Distribution | Form::Rule) => {
            json!({ "record": record.fields().map(|(name, value)| (name.as_str(), encode(value))).collect::<Json>() })
        }
        _ => match value.as_array() {
            Some(array) => nested(&array.shape, array.kind, array.known().unwrap_or_default()),
            None => json!({ "code": display::line(value, None) }),
        },
    }
}

fn nested(shape: &[usize], kind: Kind, numbers: &[f64]) -> Json {
    match (shape, numbers) {
        ([rows, rest @ ..], _) => {
            let size: usize = rest.iter().product();
            (0..*rows).map(|row| nested(rest, kind, &numbers[row * size..][..size])).collect()
        }
        (_, [x]) if kind == Kind::Boolean => json!(*x != 0.0),
        (_, [x]) if x.is_nan() => json!(format!("nan:{:x}", x.to_bits())),
        (_, [x]) if x.is_infinite() => json!(x.to_string()),
        _ => json!(numbers.first()),
    }
}

/// Why a field does not fit.
pub type Misfit = String;

/// Numbers or booleans of any shape.
pub fn array(saved: &Json) -> Option<Array> {
    let (mut shape, mut first) = (Vec::new(), saved);
    while let Some(items) = first.as_array() {
        shape.push(items.len());
        first = items.first().unwrap_or(&Json::Null);
    }
    let (kind, mut numbers) = (if first.is_boolean() { Kind::Boolean } else { Kind::Number }, Vec::new());
    flatten(saved, &shape, kind, &mut numbers)?;
    Some(Array::new(&shape, kind, numbers))
}

fn flatten(saved: &Json, shape: &[usize], kind: Kind, numbers: &mut Vec<f64>) -> Option<()> {
    if let [rows, rest @ ..] = shape {
        let items = saved.as_array().filter(|items| items.len() == *rows)?;
        return items.iter().try_for_each(|item| flatten(item, rest, kind, numbers));
    }
    numbers.push(match (kind, saved.as_str()) {
        (Kind::Boolean, _) => saved.as_bool()?.into(),
        (_, Some("inf")) => f64::INFINITY,
        (_, Some("-inf")) => f64::NEG_INFINITY,
        (_, Some(other)) => f64::from_bits(u64::from_str_radix(other.strip_prefix("nan:")?, 16).ok()?),
        _ => saved.as_f64()?,
    });
    Some(())
}

/// The saved value, which must be built like `like`.
pub fn decode(saved: &Json, like: &Value) -> std::result::Result<Value, Misfit> {
    let own = || encode(like);
    match like {
        _ if let Some((found, like)) = array(saved).zip(like.as_array()) => {
            if found.shape != like.shape && found.size() + like.size() > 0 {
                let (found, wanted) = (describe_shape(&found.shape), describe_shape(&like.shape));
                return Err(format!("is {found} in the file, but {wanted} in the network"));
            }
            Ok(like.with_data(found.data).of_kind(found.kind).into())
        }
        Value::Text(_) if let Some(text) = saved["text"].as_str() => Ok(Value::text(text)),
        Value::List(list)
            if let Some(items) = saved["list"].as_array().filter(|items| items.len() == list.items.len()) =>
        {
            let items = items.iter().zip(&list.items).map(|(item, like)| decode(item, like));
            Ok(like.with_children(items.collect::<std::result::Result<_, _>>()?))
        }
        // Only its name says which family a distribution's parameters are for.
        Value::Record(record)
            if record.form == Form::Distribution && saved["record"][&*record.names[0]] != encode(&record.values[0]) =>
        {
            Err(differs(saved, &own()))
        }
        Value::Record(record)
            if let (Some(fields), true) = (saved["record"].as_object(), record.form != Form::Setting) =>
        {
            same_names(fields, record.names.iter().map(|name| name.as_str()))?;
            let values = record
                .fields()
                .map(|(name, like)| decode(&fields[&**name], like).map_err(|why| format!("`{name}` {why}")));
            Ok(record.with_values(values.collect::<std::result::Result<_, _>>()?).into())
        }
        _ if *saved == own() => Ok(like.clone()),
        _ => Err(differs(saved, &own())),
    }
}

pub fn same_names<'a>(saved: &Fields, own: impl Iterator<Item = &'a str>) -> std::result::Result<(), Misfit> {
    let own: Vec<&str> = own.collect();
    let extra = saved.keys().find(|name| !own.contains(&name.as_str()));
    match (extra, own.iter().find(|name| !saved.contains_key(**name))) {
        (Some(extra), Some(lacking)) => Err(format!("has `{extra}` in the file, but `{lacking}` in the network")),
        (Some(extra), None) => Err(format!("has `{extra}` in the file, but not in the network")),
        (None, Some(lacking)) => Err(format!("has `{lacking}` in the network, but not in the file")),
        (None, None) => Ok(()),
    }
}

pub fn differs(saved: &Json, own: &Json) -> Misfit {
    const SHOWN: usize = 80;
    let brief = |json: &Json| {
        let text = if json.is_null() { "none".into() } else { json.get("code").unwrap_or(json).to_string() };
        text.chars().take(SHOWN).chain(text.chars().nth(SHOWN).map(|_| '…')).collect::<String>()
    };
    format!("is {} in the file, but {} in the network", brief(saved), brief(own))
}
