//! Training patterns from a table, or from the files of the emergent and LENS simulators.

use std::path::Path;

use arcstr::ArcStr;

use super::{Column, ReadOptions, Result, Table, disk, lens, read_table};
use crate::diagnostic::Diagnostic;

#[derive(Clone, Debug, PartialEq)]
pub struct Patterns {
    pub names: Option<Vec<ArcStr>>,
    pub input: Side,
    pub target: Option<Side>,
}

/// The inputs or the targets, one row a pattern.
#[derive(Clone, Debug, PartialEq)]
pub struct Side {
    pub units: Option<Vec<ArcStr>>,
    pub width: usize,
    pub values: Vec<f64>,
}

/// What the caller says about one side.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Choice {
    #[default]
    Usual,
    /// Columns of a table, or layers of an emergent file.
    Names(Vec<ArcStr>),
    /// The number of units, which a sparse LENS file does not state.
    Width(usize),
}

pub fn read_patterns(path: &Path, inputs: &Choice, targets: &Choice) -> Result<Patterns> {
    if disk::extension(path) == "ex" {
        let width = |choice: &Choice| match choice {
            Choice::Usual => Ok(None),
            Choice::Width(width) => Ok(Some(*width)),
            Choice::Names(_) => Err(Diagnostic::new("for a LENS file, `inputs` and `targets` are numbers of units")),
        };
        return lens::read(path, [width(inputs)?, width(targets)?]);
    }
    let table = read_table(path, &ReadOptions::default())?;
    if table.first().is_none_or(|(_, column)| column.rows() == 0) {
        return Err(disk::unreadable(path, "it holds no patterns"));
    }
    let [input, target] = match table.iter().any(|(name, _)| emergent_unit(name).is_some()) {
        true => emergent_units(path, &table, inputs, targets)?,
        false => [table_units(&table, "input_", inputs)?, table_units(&table, "target_", targets)?],
    };
    let input = side(path, &table, input)?.ok_or_else(|| {
        disk::unreadable(path, "no column's name starts with `input_`")
            .help("name the columns like `input_left` and `target_yes`, or list them: `inputs: [\"left\", \"up\"]`")
    })?;
    Ok(Patterns { names: names(&table), input, target: side(path, &table, target)? })
}

/// A column's position, and its unit's name if it has one.
type Units = Vec<(usize, Option<ArcStr>)>;

fn names(table: &Table) -> Option<Vec<ArcStr>> {
    let named = |wanted| table.iter().find(|(name, _)| name.eq_ignore_ascii_case(wanted));
    match ["name", "$name", "row"].into_iter().find_map(named)? {
        (_, Column::Text { cells, .. }) => Some(cells.clone()),
        (name, Column::Numbers(cells)) if name != "row" && !cells.iter().any(|cell| cell.is_nan()) => {
            Some(cells.iter().map(|n| n.to_string().into()).collect())
        }
        _ => None,
    }
}

fn chosen(choice: &Choice) -> Result<Option<&[ArcStr]>> {
    match choice {
        Choice::Usual => Ok(None),
        Choice::Names(names) => Ok(Some(names)),
        Choice::Width(_) => Err(Diagnostic::new("for this file, `inputs` and `targets` are lists of names")),
    }
}

fn table_units(table: &Table, prefix: &str, choice: &Choice) -> Result<Units> {
    let columns = || table.iter().map(|(name, _)| name);
    let unit = |name: &ArcStr| {
        let (start, rest) = name.split_at_checked(prefix.len())?;
        start.eq_ignore_ascii_case(prefix).then(|| ArcStr::from(rest))
    };
    if let Some(names) = chosen(choice)? {
        let find = |name: &ArcStr| match columns().position(|column| column == name) {
            Some(position) => Ok((position, unit(name).or_else(|| Some(name.clone())))),
            None => Err(Diagnostic::new(format!("the file has no column `{name}`")).suggest(name, columns())),
        };
        return names.iter().map(find).collect();
    }
    let units: Units = columns().enumerate().filter_map(|(at, name)| Some((at, Some(unit(name)?)))).collect();
    // `input_1`, `input_2` ... are positions, which fit any layer of that size.
    let numbered = units.iter().map(|(at, unit)| Some((unit.as_ref()?.parse::<usize>().ok()?, *at)));
    let mut numbered: Vec<_> = numbered.collect::<Option<_>>().unwrap_or_default();
    numbered.sort_unstable();
    let counts_up = numbered.first().is_some_and(|first| first.0 <= 1) && numbered.is_sorted_by(|a, b| a.0 + 1 == b.0);
    Ok(if counts_up { numbered.into_iter().map(|(_, at)| (at, None)).collect() } else { units })
}

/// `%Input[2:0,3]<2:1,4>` is the unit at 0, 3 of the layer `Input`.
fn emergent_unit(column: &str) -> Option<(&str, Vec<usize>)> {
    let (layer, rest) = column.strip_prefix(['%', '#', '|', '^'])?.split_once('[')?;
    let (_, index) = rest.split_once(']')?.0.split_once(':')?;
    Some((layer, index.split(',').map(|at| at.parse().ok()).collect::<Option<_>>()?))
}

fn emergent_units(path: &Path, table: &Table, inputs: &Choice, targets: &Choice) -> Result<[Units; 2]> {
    let mut units: Vec<_> = (0..).zip(table).filter_map(|(at, (name, _))| Some((emergent_unit(name)?, at))).collect();
    let mut layers: Vec<&str> = Vec::new();
    for ((layer, _), _) in &units {
        if !layers.contains(layer) {
            layers.push(layer);
        }
    }
    units.sort();
    let listed = |choice| Ok::<_, Diagnostic>(chosen(choice)?.map(|names| names.iter().map(ArcStr::as_str).collect()));
    let (inputs, targets): (Option<Vec<&str>>, Option<Vec<&str>>) = (listed(inputs)?, listed(targets)?);
    let is_output = |layer: &&str| ["out", "target"].iter().any(|word| layer.to_lowercase().starts_with(word));
    let outputs: Vec<&str> = layers.iter().copied().filter(is_output).collect();
    if inputs.is_none() && targets.is_none() && outputs.is_empty() && layers.len() > 1 {
        return Err(disk::unreadable(path, format!("which of its layers ({}) are targets?", layers.join(", ")))
            .help(format!("say so, as in `targets: [\"{}\"]`, or `targets: []` for none", layers[layers.len() - 1])));
    }
    let targets = targets.unwrap_or(outputs);
    let inputs = inputs.unwrap_or_else(|| layers.iter().copied().filter(|layer| !targets.contains(layer)).collect());
    if let Some(name) = inputs.iter().chain(&targets).find(|name| !layers.contains(name)) {
        return Err(Diagnostic::new(format!("{} has no layer `{name}`", path.display())).suggest(name, &layers));
    }
    let of_layer = |name| units.iter().filter(move |((layer, _), _)| *layer == name).map(|(_, at)| (*at, None));
    Ok([inputs, targets].map(|names| names.into_iter().flat_map(of_layer).collect()))
}

fn side(path: &Path, table: &Table, units: Units) -> Result<Option<Side>> {
    let width = units.len();
    let mut values = vec![0.0; width * table[0].1.rows()];
    for (unit, (at, _)) in units.iter().enumerate() {
        let (name, column) = &table[*at];
        let cells = match column {
            Column::Numbers(cells) => cells.clone(),
            Column::Booleans(cells) => cells.iter().copied().map(f64::from).collect(),
            Column::Text { fault: Some(fault), .. } => return Err(Diagnostic::new(&fault.message)),
            Column::Text { .. } => {
                return Err(disk::unreadable(path, format!("column `{name}` holds text, not numbers")));
            }
        };
        if let Some(row) = cells.iter().position(|cell| cell.is_nan()) {
            return Err(disk::unreadable(path, format!("pattern {} has no value in column `{name}`", row + 1))
                .help("write 0 or FALSE for a unit that is off"));
        }
        values.iter_mut().skip(unit).step_by(width).zip(cells).for_each(|(value, cell)| *value = cell);
    }
    Ok((width > 0).then(|| Side { units: units.into_iter().map(|(_, name)| name).collect(), width, values }))
}
