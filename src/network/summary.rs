//! What `print` shows of a network, a layer or a connection.

use super::anatomy::Anatomy;
use super::{layer, link, name_of, net};
use crate::eval::{Interpreter, Res};
use crate::value::{Form, Part, Record, Value, describe_shape, display};

/// A longer array is shown by its shape.
const MAX_NUMBERS_SHOWN: usize = 8;

type Row = Vec<(&'static str, String)>;

impl Interpreter {
    /// Evaluates the part's options, so it may fail as they do.
    pub fn summary(&mut self, part: Part) -> Res<String> {
        let record = self.part(part)?;
        let (mut layers, mut links, mut lines) = (vec![], vec![], vec![]);
        match record.form {
            Form::Network(_) => {
                let anatomy = Anatomy::of(self, &part.into())?;
                for named in &anatomy.layers {
                    layers.push(self.layer_row(named.part, named.path.clone())?);
                }
                for (named, _) in &anatomy.connections {
                    links.push(self.connection_row(named.part, &named.name)?);
                }
                for named in &anatomy.networks {
                    lines.extend(self.controls_and_reports(named.part, &named.path)?);
                }
            }
            Form::Layer(_) => {
                layers.push(self.layer_row(part, name_of(&record).into())?);
                for field in ["net", "out", "target"] {
                    let value = self.part_field(part, field)?;
                    lines.extend((!value.is_none()).then(|| format!("{field} = {}", self.brief(&value))));
                }
            }
            _ => {
                let (from, to) = (self.part_of(&record.values[link::FROM])?, self.part_of(&record.values[link::TO])?);
                links.push(self.connection_row(part, &format!("{} -> {}", name_of(&from.1), name_of(&to.1)))?);
            }
        }
        let sections = [self.describe_part(part), columns(&layers)?, columns(&links)?, lines.join("\n")];
        Ok(sections.into_iter().filter(|section| !section.is_empty()).collect::<Vec<_>>().join("\n\n"))
    }

    fn layer_row(&mut self, part: Part, path: String) -> Res<Row> {
        let record = self.part(part)?;
        let semiring = self.of_form(&record.values[layer::SEMIRING], Form::Semiring)?;
        let operator = |name| semiring.get(name).map_or(String::new(), |function| self.brief(function));
        let mut row = vec![
            ("layer", path),
            ("role", display::block(&record.values[layer::ROLE])),
            ("units", self.array(&record.values[layer::OUT])?.size().to_string()),
            ("semiring", display::block(&record.values[layer::SEMIRING])),
            ("join", operator("join")),
            ("aggregate", operator("aggregate")),
            ("state", self.assignments(&record.values[layer::STATE], "")?.join(", ")),
        ];
        let options =
            [("activation", layer::ACTIVATION), ("rest", layer::REST), ("gain", layer::GAIN), ("noise", layer::NOISE)];
        row.extend(self.option_cells(&record, &options)?);
        Ok(row)
    }

    fn connection_row(&mut self, part: Part, ends: &str) -> Res<Row> {
        let (record, weights) = (self.part(part)?, self.weights(part)?);
        let name = Some(name_of(&record)).filter(|name| !name.contains("->"));
        let mask = record.values[link::MASK].as_array();
        let masked = mask.iter().flat_map(|mask| mask.known()).flatten().filter(|kept| **kept == 0.0).count();
        let copies = self.count(&record.values[link::COPIES])?;
        let unless = |usual, count: usize| if count == usual { String::new() } else { count.to_string() };
        let mut row = vec![
            ("connection", name.map_or(ends.into(), |name| format!("{name}: {ends}"))),
            ("weights", describe_shape(&weights.shape)),
            ("masked", unless(0, masked)),
            ("copies", unless(1, copies)),
        ];
        row.extend(self.option_cells(&record, &[("gain", link::GAIN), ("noise", link::NOISE), ("learn", link::RULE)])?);
        Ok(row)
    }

    fn option_cells(&mut self, record: &Record, options: &[(&'static str, usize)]) -> Res<Row> {
        let cell = |(name, field): &(&'static str, usize)| {
            let value = self.setting(&record.values[*field])?;
            Ok((*name, if value.is_none() { String::new() } else { self.brief(&value) }))
        };
        options.iter().map(cell).collect()
    }

    /// Reports are only named, as reading one may take long.
    fn controls_and_reports(&mut self, network: Part, path: &str) -> Res<Option<String>> {
        let record = self.part(network)?;
        let mut items = self.assignments(&record.values[net::CONTROLS], "control ")?;
        let members = self.of_form(&record.values[net::MEMBERS], Form::Plain)?.fields();
        let reports = members.filter(|(_, member)| member.form() == Some(Form::Setting));
        items.extend(reports.map(|(name, _)| format!("report {name}")));
        let owner = if path.is_empty() { String::new() } else { format!("{path}: ") };
        Ok((!items.is_empty()).then(|| owner + &items.join(", ")))
    }

    fn assignments(&self, record: &Value, word: &str) -> Res<Vec<String>> {
        let fields = self.of_form(record, Form::Plain)?.fields();
        Ok(fields.map(|(name, value)| format!("{word}{name} = {}", self.brief(value))).collect())
    }

    fn brief(&self, value: &Value) -> String {
        match value {
            Value::Builtin(index) => self.builtin(*index).name().into(),
            Value::Closure(closure) if closure.function.name.is_none() => {
                let parameters: Vec<&str> = closure.function.parameters.iter().map(|p| p.name.text.as_str()).collect();
                format!("fn({})", parameters.join(", "))
            }
            Value::Array(array) if array.size() > MAX_NUMBERS_SHOWN => format!("<{}>", array.describe()),
            _ => display::line(value, None),
        }
    }
}

/// Rows under their headings, without the columns that are empty throughout.
fn columns(rows: &[Row]) -> Res<String> {
    let Some(first) = rows.first() else { return Ok(String::new()) };
    let used = (0..first.len()).filter(|i| rows.iter().any(|row| !row[*i].1.is_empty()));
    let cells = |i: usize| Value::list(rows.iter().map(|row| Value::text(&row[i].1)).collect());
    Ok(display::block(&Record::table(used.map(|i| (first[i].0.into(), cells(i))).collect())?.into()))
}
