//! Sets of patterns: a labelled matrix of inputs, and perhaps one of targets.

use std::sync::Arc;

use arcstr::ArcStr;

use super::{Interpreter, Res, Subscript, fail};
use crate::diagnostic::Diagnostic;
use crate::syntax::ast::{Name, Pattern};
use crate::value::{Array, Form, Kind, Record, Value, checked_size};

impl Interpreter {
    pub(super) fn declare_patterns(&mut self, patterns: &[Pattern]) -> Res {
        let names: Arc<[ArcStr]> = patterns.iter().map(|pattern| pattern.name.text.clone()).collect();
        let inputs: Vec<&[Name]> = patterns.iter().map(|pattern| &pattern.input[..]).collect();
        let targets: Vec<&[Name]> = patterns.iter().filter_map(|pattern| pattern.target.as_deref()).collect();
        if let (Some(bare), false) = (patterns.iter().find(|pattern| pattern.target.is_none()), targets.is_empty()) {
            return Err(Diagnostic::new("this pattern has no `->`, though others have")
                .at(bare.name.span)
                .help("end it with `->` if no target unit is on")
                .into());
        }
        let targets = (!targets.is_empty()).then(|| presence(&names, &targets)).transpose()?;
        self.pairs(presence(&names, &inputs)?, targets)
    }

    /// Patterns from matrices with one row a pattern.
    pub fn pairs(&mut self, input: Array, target: Option<Array>) -> Res {
        if let Some(target) = target.as_ref().filter(|target| target.shape[0] != input.shape[0]) {
            return fail(format!("there are {} inputs but {} targets", input.shape[0], target.shape[0]));
        }
        let names = Array::agree(input.labels(0), target.as_ref().and_then(|target| target.labels(0)))?;
        let units = |side: &Array| side.labels(1).map_or(side.shape[1].into(), |labels| Value::texts(&labels));
        let fields = [
            ("input", input.clone().into()),
            ("target", target.clone().map_or(Value::None, Value::from)),
            ("inputs", units(&input)),
            ("outputs", target.as_ref().map_or(Value::None, units)),
            ("names", names.map_or_else(|| Array::positions(input.shape[0]).into(), |names| Value::texts(&names))),
        ];
        Ok(Record::new(Form::Patterns, fields).into())
    }

    /// One pattern is a record of its `name`, `input` and `target`; several are a set of patterns.
    pub(super) fn index_patterns(&mut self, patterns: &Record, subscript: &Subscript) -> Res {
        let subscript = std::slice::from_ref(subscript);
        let input = self.index(&patterns.values[0], subscript)?;
        let target = (!patterns.values[1].is_none()).then(|| self.index(&patterns.values[1], subscript)).transpose()?;
        let matrix = self.array(&input)?;
        if matrix.rank() == 2 {
            let target = target.map(|target| self.array(&target)).transpose()?;
            return self.pairs(matrix, target);
        }
        let name = match subscript {
            [Subscript::At(name @ Value::Text(_))] => name.clone(),
            _ => self.index(&patterns.values[4], subscript)?,
        };
        Ok(Record::new(Form::Plain, [("name", name), ("input", input), ("target", target.unwrap_or_default())]).into())
    }
}

/// Which units each pattern names. Units stand in order of first appearance.
fn presence(names: &Arc<[ArcStr]>, rows: &[&[Name]]) -> Result<Array, Diagnostic> {
    let mut positions = rustc_hash::FxHashMap::default();
    let mut units = vec![];
    for unit in rows.iter().copied().flatten() {
        positions.entry(&unit.text).or_insert_with(|| {
            units.push(unit.text.clone());
            units.len() - 1
        });
    }
    let mut numbers = vec![0.0; checked_size(&[rows.len(), units.len()])?];
    for (i, row) in rows.iter().enumerate() {
        row.iter().for_each(|unit| numbers[i * units.len() + positions[&unit.text]] = 1.0);
    }
    Ok(Array::new(&[rows.len(), units.len()], Kind::Boolean, numbers)
        .labelled([Some(names.clone()), Some(units.into())]))
}
