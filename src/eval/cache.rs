//! Finds or records the program for a loop or an experiment.
//!
//! A program is first recorded with all that it reads as constants. When its site is reached with
//! other numbers, those become its inputs, unless the recording needs to know them.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use arcstr::ArcStr;

use super::cases::cases_of;
use super::columns::Columns;
use super::location::Location;
use super::recording::{Recording, obstacle};
use super::site::Site;
use super::template::Template;
use super::widen::Widening;
use super::{Interpreter, Obstacle, Res, Unwind, lock, ragged};
use crate::diagnostic::Diagnostic;
use crate::lanes::graph::Var;
use crate::lanes::{Program, UNKNOWN_TRIPS, first_loop};
use crate::value::{Data, Form, Value};

/// The programs kept for one site.
const KEPT: usize = 24;
/// The expressions that one recording may evaluate.
const MAX_TICKS: u64 = 3_000_000;

pub(super) struct Request<'a> {
    /// Slots whose numbers are inputs from the start.
    pub inputs: &'a [u32],
    /// Slots that hold one level of a factor; each cell gives its own.
    pub factors: &'a [u32],
    pub cells: usize,
    /// Its result is what it changed, rather than its value.
    pub keeps_state: bool,
}

pub(super) struct Entry {
    reads: Vec<Location>,
    /// A list, with one item for each of `reads`.
    expects: Template,
    factors: Vec<u32>,
    factor_vars: Vec<Var>,
    /// The count of cells that it was laid out for.
    cells: usize,
    rounds: Option<usize>,
    /// It was recorded where drawing is allowed.
    may_draw: bool,
    pub program: Program,
    /// Its unknown arrays are numbered as the program's outputs.
    pub result: Value,
    writes: Vec<Location>,
    texts: Vec<ArcStr>,
    pub trap: Option<Diagnostic>,
    pub nested: bool,
}

impl Entry {
    /// The result of one cell.
    pub fn fill(&self, outputs: &[Vec<f64>], cell: usize) -> Value {
        self.filled(&self.result, &mut |output, size| outputs[output][cell * size..(cell + 1) * size].to_vec())
    }

    fn filled(&self, value: &Value, numbers: &mut impl FnMut(usize, usize) -> Vec<f64>) -> Value {
        value.rewritten(None, &mut |value| match (value, value.form()) {
            (Value::Array(array), _) => {
                Some(array.with_data(numbers(array.data.var()?.0 as usize, array.size())).into())
            }
            (Value::Record(record), Some(Form::Choice | Form::Prefix | Form::Selection)) => {
                let fields: Vec<Value> = record.values.iter().map(|field| self.filled(field, numbers)).collect();
                Some(match record.form {
                    Form::Choice => Value::Text(self.texts[fields[0].as_number()? as usize].clone()),
                    form => ragged::settle(form, &fields),
                })
            }
            (_, Some(Form::Columns)) => {
                let fields = value.children()?.iter().map(|field| self.filled(field, numbers)).collect();
                Some(Columns::of(&value.with_children(fields))?.settle(&self.texts))
            }
            (_, Some(Form::Either)) => {
                let cases = cases_of(value);
                let [_, case] = cases.iter().find(|[holds, _]| self.filled(holds, numbers).identical(&true.into()))?;
                Some(self.filled(case, numbers))
            }
            _ => None,
        })
    }

    /// The rounds of a hot loop that the program's cost is for.
    pub fn trips(&self) -> f64 {
        self.rounds.unwrap_or(UNKNOWN_TRIPS).max(1) as f64
    }
}

/// Why there is no program.
pub(super) struct Refusal {
    /// The positions, among the request's factors, of those that the recording needs to know.
    pub fix: Vec<usize>,
}

type Body<'a> = &'a dyn Fn(&mut Interpreter) -> Res;

impl Interpreter {
    /// The program's inputs, if it is right for the present state.
    pub(super) fn inputs_for(&self, entry: &Entry) -> Option<Vec<Data>> {
        let bindings = entry.expects.bind(&self.at_locations(&entry.reads), &[])?;
        Some(
            bindings
                .into_iter()
                .filter(|(var, _)| !entry.factor_vars.contains(var))
                .flat_map(|(_, arrays)| arrays)
                .map(|array| array.data)
                .collect(),
        )
    }

    /// Takes over what a hot loop's program changed.
    pub(super) fn take_state(&mut self, entry: &Entry, mut outputs: Vec<Vec<f64>>) {
        let values = entry.filled(&entry.result, &mut |output, _| std::mem::take(&mut outputs[output]));
        for (location, value) in entry.writes.iter().zip(values.as_list().unwrap_or_default()) {
            self.put_at(*location, value.clone());
        }
    }

    pub(super) fn program(&mut self, site: &Site, request: &Request, body: Body) -> Res<Result<Arc<Entry>, Refusal>> {
        let mut entries = lock(&site.entries).clone();
        let similar_count = |cells: usize| (cells.min(256) / 2..=cells.min(256) * 2).contains(&request.cells.min(256));
        entries.retain(|entry| entry.factors == request.factors && similar_count(entry.cells));
        entries.retain(|entry| !entry.may_draw || self.no_draws.is_none());
        // One that was recorded in a cell would hide its experiments from the checkpoint, which counts them.
        entries.retain(|entry| !entry.nested || !self.stores_cells());
        if let Some(entry) = entries.iter().rev().find(|entry| self.inputs_for(entry).is_some()) {
            return Ok(Ok(entry.clone()));
        }
        // The positions, among the arrays that differ from an earlier visit, of those that must be known.
        let mut pinned = vec![];
        loop {
            let saved = (self.state(Value::None), self.frame.clone(), self.no_draws, self.building.len());
            let (attempt, inputs, factors) = self.record_program(request, &entries, &pinned, body);
            self.recording = None;
            (self.frame, self.no_draws) = (saved.1, saved.2);
            self.building.truncate(saved.3);
            self.enter_state(&saved.0)?;
            site.recordings.fetch_add(1, Relaxed);
            let Obstacle { reason, needs, .. } = match attempt {
                Ok(entry) => {
                    let (entry, mut entries) = (Arc::new(entry), lock(&site.entries));
                    if entries.len() == KEPT {
                        entries.remove(0);
                    }
                    entries.push(entry.clone());
                    return Ok(Ok(entry));
                }
                Err(Unwind::Obstacle(obstacle)) => *obstacle,
                Err(Unwind::Interrupted) => return Err(Unwind::Interrupted),
                Err(Unwind::Fault(fault)) => Obstacle { reason: *fault, needs: vec![], fatal: true },
                Err(_) => Obstacle { reason: Diagnostic::new("no path reaches its end"), needs: vec![], fatal: true },
            };
            let needed = |vars: &[Var]| (0..vars.len()).filter(|i| needs.contains(&vars[*i])).collect::<Vec<_>>();
            let (pin, fix) = (needed(&inputs), needed(&factors));
            if fix.is_empty() && !pin.is_empty() {
                pinned.extend(pin);
                continue;
            }
            if fix.is_empty() {
                *lock(&site.hindrance) = Some(reason);
            }
            return Ok(Err(Refusal { fix }));
        }
    }

    /// One attempt. Also gives the vars of the inputs that could be pinned, and of the factors.
    fn record_program(
        &mut self,
        request: &Request,
        earlier: &[Arc<Entry>],
        pinned: &[usize],
        body: Body,
    ) -> (Res<Entry>, Vec<Var>, Vec<Var>) {
        self.recording = Some(Box::new(Recording {
            slots: self.frame.base..self.stack.len(),
            calls: self.calls,
            deadline: self.ticks + MAX_TICKS,
            room: 0,
            cells: request.cells,
            ..Default::default()
        }));
        let mut expects = Template::default();
        let forced: Vec<Location> = request.inputs.iter().chain(request.factors).map(|s| Location::Slot(*s)).collect();
        let mut inputs = vec![];
        if let Some((reads, general)) = earlier.iter().rev().find_map(|entry| self.generalise(entry)) {
            for (location, general) in reads.iter().zip(general.as_list().unwrap_or_default()) {
                if !forced.contains(location) {
                    let value =
                        self.open_inputs(general, &self.at_location(*location), &mut expects, &mut inputs, pinned);
                    self.put_at(*location, value);
                }
            }
        }
        let mut factors = vec![];
        for location in &forced {
            let array = self.at_location(*location).as_array().expect("inputs and factors are numbers");
            let value = self.recording().parameter(&mut expects, &array, Widening::Inputs);
            factors.extend(value.as_array().and_then(|array| array.data.var()));
            self.put_at(*location, value);
            self.touch(*location);
        }
        factors.drain(..request.inputs.len());
        (self.record_entry(request, expects, &factors, body), inputs, factors)
    }

    /// What an earlier program expects, widened to the present state if only numbers differ. Its
    /// unknown arrays say where; they belong to no recording.
    fn generalise(&self, entry: &Entry) -> Option<(Vec<Location>, Value)> {
        let mut template = entry.expects.clone();
        Recording::default().widen(&mut template, &self.at_locations(&entry.reads), Widening::Inputs);
        (!template.unsettled).then(|| (entry.reads.clone(), template.value))
    }

    /// `value`, with an input wherever `general` has an unknown array that is not pinned.
    fn open_inputs(
        &mut self,
        general: &Value,
        value: &Value,
        expects: &mut Template,
        inputs: &mut Vec<Var>,
        pinned: &[usize],
    ) -> Value {
        match (general, value.children()) {
            _ if general.identical(value) => value.clone(),
            (Value::Array(like), _) if like.known().is_none() => {
                let input = self.recording().parameter(expects, like, Widening::Inputs);
                inputs.extend(input.as_array().and_then(|array| array.data.var()));
                if pinned.contains(&(inputs.len() - 1)) { value.clone() } else { input }
            }
            (_, Some(children)) => {
                let pairs = general.children().unwrap_or_default().iter().zip(children);
                value.with_children(pairs.map(|(a, b)| self.open_inputs(a, b, expects, inputs, pinned)).collect())
            }
            _ => value.clone(),
        }
    }

    fn record_entry(&mut self, request: &Request, mut expects: Template, factors: &[Var], body: Body) -> Res<Entry> {
        let (before, parts) = (self.state(Value::None), self.heap_size() as u32);
        let value = body(self)?;
        let mut reads: Vec<Location> = self.recording().touched.iter().copied().collect();
        reads.retain(|location| !matches!(location, Location::Part(part) if *part >= parts));
        reads.sort();
        let after = self.at_locations(&reads);
        self.enter_state(&before)?;
        expects.value = self.at_locations(&reads);

        let (mut writes, mut changed) = (vec![], vec![]);
        let pairs = expects.value.as_list().unwrap_or_default().iter().zip(after.as_list().unwrap_or_default());
        for (location, (old, new)) in reads.iter().zip(pairs).filter(|_| request.keeps_state) {
            if !old.identical(new) {
                writes.push(*location);
                changed.push(new.clone());
            }
        }
        let result = if request.keeps_state { Value::list(changed) } else { value };
        if result.any(&|value| matches!(value, Value::Unsettled)) {
            return Err(obstacle("the kind or shape of a value depends on the path taken", vec![], true));
        }
        if result.any(&|value| value.as_part().is_some_and(|part| !request.keeps_state || part.0 >= parts)) {
            return Err(obstacle("its result holds a network", vec![], true));
        }

        let recording = *self.recording.take().expect("recording has begun");
        let mut graph = recording.recorder.graph;
        let result = result.rewritten(None, &mut |value| {
            let Value::Array(array) = value else { return None };
            graph.outputs.push(array.data.var()?);
            Some(array.with_data(Data::Unknown(Var(graph.outputs.len() as u32 - 1))).into())
        });
        expects
            .value
            .walk(&mut |leaf| graph.inputs.extend(expects.parameter(leaf).filter(|var| !factors.contains(var))));
        graph.factors = factors.to_vec();
        let (rounds, lanes) = (
            first_loop(&graph.body).and_then(|(_, trips)| trips),
            if request.keeps_state { Some(1) } else { self.shared.options.lanes },
        );
        let mut program = Program::new(graph, request.cells, lanes);
        program.hasty = self.shared.options.keen;
        Ok(Entry {
            reads,
            expects,
            factors: request.factors.to_vec(),
            factor_vars: factors.to_vec(),
            cells: request.cells,
            rounds,
            may_draw: self.no_draws.is_none(),
            program,
            result,
            writes,
            texts: recording.texts,
            trap: recording.trap,
            nested: recording.nested,
        })
    }
}
