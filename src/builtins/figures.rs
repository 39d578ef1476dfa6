//! Making figures from tables, matrices and networks.

use std::sync::Arc;

use arcstr::ArcStr;

use super::files::optional;
use super::tables::Key;
use crate::diagnostic::Diagnostic;
use crate::eval::{Args, Builtin, Interpreter, Res, fail};
use crate::figures::Figure;
use crate::figures::bubbles::Bubbles;
use crate::figures::diagram::{self, Connection, Diagram, Layer};
use crate::figures::plot::{self, Band, Kind, Request, Values, Variable};
use crate::network::anatomy::{Anatomy, rule_name};
use crate::network::{layer, link, net, parts_in};
use crate::syntax::ast::ExprKind;
use crate::value::{self, Form, Record, Value, display};

pub const BUILTINS: &[Builtin] = &[
    Builtin {
        signature: "plot(table, x, y = none, kind = \"line\", color = none, panel = none, band = none, title = none, x_label = none, y_label = none, average = true, bins = none, density = false)",
        about: "A figure of the named columns. `kind` is `\"line\"`, `\"point\"`, `\"bar\"` or `\"histogram\"`. Rows with the same x are averaged, with a `band` of `\"se\"`, `\"sd\"` or `\"ci\"`; points with `average: false` are a scatter plot.",
        example: "kind(plot(table({ load: 1..3, rt: [420, 460, 500] }), x: \"load\", y: \"rt\")) # \"figure\"",
        run: plot,
    },
    Builtin {
        signature: "overlay(figures, title = none, x_label = none, y_label = none)",
        about: "A list of plots on shared axes. One without `color` is named in the legend by its title, or else its `y`.",
        example: "let t = table({ x: 1..2, a: [1, 2], b: [2, 1] }); kind(overlay([plot(t, \"x\", \"a\"), plot(t, \"x\", \"b\")])) # \"figure\"",
        run: overlay,
    },
    Builtin {
        signature: "bubbles(matrix, title = none, x_label = none, y_label = none)",
        about: "A figure of a matrix as circles: area is magnitude, open is negative, blank is infinite.",
        example: "kind(bubbles([[1, -2], [inf, 0]])) # \"figure\"",
        run: bubbles,
    },
    Builtin {
        signature: "diagram(net, title = none)",
        about: "A figure of a network's layers, modules, connections, gains and feedback.",
        example: "network n { input a: 2; output b: 1; connect a -> b { init: 0 } }; kind(diagram(n())) # \"figure\"",
        run: diagram,
    },
    Builtin {
        signature: "show(figure)",
        about: "Draws a figure in the terminal.",
        example: "show(bubbles([[1, -2], [inf, 0]])) # none",
        run: |it, args| {
            let figure = args.read(0, |value| figure(it, value))?;
            it.show_figure(figure).map(|()| Value::None)
        },
    },
];

const REASON: &str = "it makes a figure";

fn figure<'a>(it: &Interpreter, value: &'a Value) -> Res<&'a Arc<Figure>> {
    match value {
        Value::Figure(figure) => Ok(figure),
        _ => Err(it.expected("a figure", value).amend(|fault| fault.help("`plot`, `bubbles` and `diagram` make one"))),
    }
}

fn text(it: &Interpreter, args: &Args, position: usize) -> Res<Option<ArcStr>> {
    optional(args, position, |text| it.text(text).cloned())
}

fn choose<T: Copy>(it: &Interpreter, value: &Value, what: &str, choices: &[(&str, T)]) -> Res<T> {
    let word = it.text(value)?;
    let unknown =
        || Diagnostic::new(format!("there is no {what} {word:?}")).suggest(word, choices.iter().map(|choice| choice.0));
    Ok(choices.iter().find(|choice| word == choice.0).ok_or_else(unknown)?.1)
}

fn column<'a>(it: &Interpreter, table: &'a Record, name: &'a Value) -> Res<(ArcStr, &'a Value)> {
    let name = name.as_text().ok_or_else(|| it.expected("a column's name, in quotes", name))?;
    Ok((name.clone(), &table.values[table.find(name)?]))
}

fn numbers(it: &Interpreter, column: &Value) -> Res<Vec<f64>> {
    Ok(it.known(&it.ranked(column, 1)?)?.to_vec())
}

fn variable(it: &Interpreter, (name, column): (ArcStr, &Value)) -> Res<Variable> {
    let label = |item: &Value| item.as_text().cloned().unwrap_or_else(|| display::line(item, None).into());
    let values = match column {
        Value::List(list) => Values::Labels(list.items.iter().map(label).collect()),
        Value::Array(array) if array.kind == value::Kind::Boolean => {
            let words = [arcstr::literal!("false"), arcstr::literal!("true")];
            Values::Labels(numbers(it, column)?.iter().map(|x| words[usize::from(*x != 0.0)].clone()).collect())
        }
        _ => Values::Numbers(numbers(it, column)?),
    };
    Ok(Variable { name, values })
}

fn plot(it: &mut Interpreter, args: &mut Args) -> Res {
    const KINDS: [(&str, Kind); 4] =
        [("line", Kind::Line), ("point", Kind::Point), ("bar", Kind::Bar), ("histogram", Kind::Histogram)];
    const BANDS: [(&str, Band); 3] = [("se", Band::Se), ("sd", Band::Sd), ("ci", Band::Ci)];
    it.outside_recording(REASON)?;
    let table = args.read(0, |table| it.of_form(table, Form::Table))?;
    let kind = args.read(3, |kind| choose(it, kind, "kind of plot", &KINDS))?;
    let grouping = |name| variable(it, column(it, table, name)?);
    let x = args.read(1, |name| match column(it, table, name)? {
        // One stray cell in a file must not turn an axis of numbers into categories.
        (name, x @ Value::List(list)) if list.blame.is_some() && kind != Kind::Bar => {
            Ok(Variable { name, values: Values::Numbers(numbers(it, x)?) })
        }
        x => variable(it, x),
    })?;
    let request = Request {
        kind,
        x,
        y: optional(args, 2, |name| column(it, table, name).and_then(|(name, y)| Ok((name, numbers(it, y)?))))?,
        color: optional(args, 4, grouping)?,
        panel: optional(args, 5, grouping)?,
        band: optional(args, 6, |band| choose(it, band, "band", &BANDS))?,
        title: None,
        average: args.read(10, |average| it.flag(average))?,
        bins: optional(args, 11, |bins| it.count(bins))?,
        density: args.read(12, |density| it.flag(density))?,
    };
    captioned(it, args, 7, request.plot()?)
}

/// Applies the `title`, `x_label` and `y_label` that start at this argument.
fn captioned(it: &Interpreter, args: &Args, first: usize, mut plot: plot::Plot) -> Res {
    plot.title = text(it, args, first)?.or(plot.title);
    plot.x_name = text(it, args, first + 1)?.unwrap_or(plot.x_name);
    plot.y_name = text(it, args, first + 2)?.unwrap_or(plot.y_name);
    Ok(Value::Figure(Arc::new(Figure::Plot(plot))))
}

fn overlay(it: &mut Interpreter, args: &mut Args) -> Res {
    it.outside_recording(REASON)?;
    let plot = |value| match &**figure(it, value)? {
        Figure::Plot(plot) => Ok(plot),
        _ => fail("only figures from `plot` can be overlaid"),
    };
    let plots: Vec<_> = args.read(0, |list| {
        list.as_list().ok_or_else(|| it.expected("a list of plots", list))?.iter().map(plot).collect()
    })?;
    captioned(it, args, 1, plot::overlay(&plots)?)
}

fn bubbles(it: &mut Interpreter, args: &mut Args) -> Res {
    it.outside_recording(REASON)?;
    let matrix = args.read(0, |matrix| it.array(matrix))?;
    let labels = |axis| matrix.labels(axis).map(|labels| labels.to_vec());
    let mut bubbles = args.read(0, |value| match matrix.shape[..] {
        [len] => Ok(Bubbles::new(it.known(&matrix)?, [1, len], [Some(vec![ArcStr::new()]), labels(0)])?),
        [rows, columns] => Ok(Bubbles::new(it.known(&matrix)?, [rows, columns], [labels(0), labels(1)])?),
        _ => Err(it.expected("a matrix or a vector", value)),
    })?;
    (bubbles.title, bubbles.x_name, bubbles.y_name) = (text(it, args, 1)?, text(it, args, 2)?, text(it, args, 3)?);
    Ok(Value::Figure(Arc::new(Figure::Bubbles(bubbles))))
}

/// The control that a gain follows, or else its value.
fn gain_label(it: &mut Interpreter, gain: &Value) -> Res<Option<ArcStr>> {
    if let Some([Value::Closure(closure)]) = gain.as_form(Form::Setting).map(|setting| &setting.values[..])
        && let ExprKind::Member { name, .. } = &closure.function.body.kind
    {
        return Ok(Some(name.text.clone()));
    }
    Ok(match it.setting(gain)? {
        Value::None => None,
        Value::Number(x) => Some(display::number(x).into()),
        _ => Some("gain".into()),
    })
}

fn diagram(it: &mut Interpreter, args: &mut Args) -> Res {
    /// More than this cannot be read on a page, and takes long to lay out.
    const MAX_PARTS: usize = 1000;
    it.outside_recording(REASON)?;
    let anatomy = args.read(0, |network| Anatomy::of(it, network))?;
    if anatomy.layers.len() + anatomy.connections.len() > MAX_PARTS {
        return Err(Diagnostic::new(format!("a diagram holds at most {MAX_PARTS} layers and connections"))
            .help("draw one of the network's modules")
            .into());
    }
    let root = it.part(anatomy.networks[0].part)?;
    let outer = [net::INPUTS, net::OUTPUTS].map(|ends| parts_in(&root.values[ends])).concat();
    let mut diagram = Diagram { title: text(it, args, 1)?, parts: members(&anatomy, 0), ..Diagram::default() };
    for named in &anatomy.layers {
        let record = it.part(named.part)?;
        let units = it.array(&record.values[layer::OUT])?.size();
        let mut detail = format!("{units} unit{}", if units == 1 { "" } else { "s" });
        let semiring = &record.values[layer::SEMIRING];
        if Key::of(semiring) != Key::of(&it.default_semiring()) {
            detail += &format!(", {}", display::block(semiring));
        }
        let gain = gain_label(it, &record.values[layer::GAIN])?;
        diagram.layers.push(Layer {
            name: named.name.clone(),
            detail: detail.into(),
            outer: outer.contains(&named.part),
            gain,
        });
    }
    for &(ref named, [from, to]) in &anatomy.connections {
        let gain = it.get(named.part, link::GAIN).and_then(|gain| gain_label(it, &gain))?;
        diagram.connections.push(Connection { from, to, rule: rule_name(it, named.part)?, gain });
    }
    Ok(Value::Figure(Arc::new(Figure::Diagram(diagram))))
}

/// A network's own layers and its modules, in order of declaration. A bias comes first, as it only sends.
fn members(anatomy: &Anatomy, network: usize) -> Vec<diagram::Part> {
    let (mut parts, mut modules) = (Vec::new(), Vec::new());
    for (position, layer) in anatomy.layers.iter().enumerate() {
        let mut owners =
            std::iter::successors(Some(layer.owner), |own| (*own != 0).then(|| anatomy.networks[*own].owner));
        if layer.owner == network {
            parts.insert(if layer.name == "bias" { 0 } else { parts.len() }, diagram::Part::Layer(position));
        } else if let Some(module) = owners.find(|own| *own != 0 && anatomy.networks[*own].owner == network)
            && !modules.contains(&module)
        {
            modules.push(module);
            parts.push(diagram::Part::Module(anatomy.networks[module].name.clone(), members(anatomy, module)));
        }
    }
    parts
}
