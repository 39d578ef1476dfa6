//! The sink for operations: the kernels, or the recording in progress.

use arcstr::ArcStr;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::branch::Target;
use super::location::Location;
use super::{Interpreter, Obstacle, Res, Unwind, fail};
use crate::diagnostic::Diagnostic;
use crate::kernels::{self, Op};
use crate::lanes::graph::Var;
use crate::lanes::recorder::Recorder;
use crate::value::{Array, Data, Form, Value, checked_size};

/// Working on so many elements takes about as long as evaluating an expression.
const ELEMENTS_A_TICK: usize = 256;

#[derive(Default)]
pub(super) struct Recording {
    pub recorder: Recorder,
    /// Where `break`, `continue`, `return` and the ends of branches go, innermost last.
    pub targets: Vec<Target>,
    /// What was read or written of the state that existed when recording began.
    pub touched: FxHashSet<Location>,
    /// The part of the stack that existed then.
    pub slots: std::ops::Range<usize>,
    pub calls: usize,
    /// The tick at which recording is given up.
    pub deadline: u64,
    /// The texts that a [`Form::Choice`] stands for.
    pub texts: Vec<ArcStr>,
    /// How many rows a growing array is given room for.
    pub room: usize,
    /// How many times the enclosing loops write this point out.
    pub copies: usize,
    /// How many branches on unknown conditions enclose this point.
    pub branches: usize,
    /// Why some path ends in a trap.
    pub trap: Option<Diagnostic>,
    /// How many cells will run it.
    pub cells: usize,
    /// It holds an inner `replicate` or `sweep` as a loop.
    pub nested: bool,
}

impl Recording {
    pub fn var_of(&mut self, data: &Data) -> Var {
        match data {
            Data::One(x) => self.recorder.constant(&[*x], None),
            Data::Many(numbers) => self.recorder.constant(numbers, Some(numbers)),
            Data::Unknown(var) => *var,
        }
    }

    pub fn code_of(&mut self, text: &ArcStr) -> f64 {
        let known = self.texts.iter().position(|known| known == text);
        known.unwrap_or_else(|| {
            self.texts.push(text.clone());
            self.texts.len() - 1
        }) as f64
    }
}

impl Interpreter {
    pub fn is_recording(&self) -> bool {
        self.recording.is_some()
    }

    pub(super) fn recording(&mut self) -> &mut Recording {
        self.recording.as_mut().expect("only a recording has unknown values")
    }

    /// Performs an operation, or records it if an operand is unknown or it draws.
    pub fn emit(&mut self, op: Op, args: &[&Data]) -> Res<Data> {
        self.count_work(checked_size(&[op.size()])?);
        if matches!(op, Op::Draw { .. } | Op::Permutation { .. }) {
            if let Some(reason) = self.no_draws {
                return fail(reason);
            }
            self.report_seed();
        }
        let known: Option<SmallVec<[&[f64]; 3]>> = args.iter().map(|data| data.known()).collect();
        match known {
            Some(known) if !(op.uses_stream() && self.is_recording()) => {
                match kernels::apply(&op, &known, &mut self.stream) {
                    Some(numbers) => Ok(numbers.into()),
                    None => Err(Diagnostic::new("NaN cannot be ordered")
                        .label("this compares a NaN")
                        .help(
                            "NaN comes from the likes of `0 * inf`, `inf - inf` and missing data; `where` can drop it",
                        )
                        .into()),
                }
            }
            _ => {
                let recording = self.recording();
                let args = args.iter().map(|data| recording.var_of(data)).collect();
                Ok(Data::Unknown(recording.recorder.apply(op, args)))
            }
        }
    }

    /// Large arrays make a loop hot as surely as many expressions do.
    pub(super) fn count_work(&mut self, elements: usize) {
        self.ticks += (elements / ELEMENTS_A_TICK) as u64 * u64::from(!self.is_recording());
    }

    /// Every call and every round passes this, so that nothing goes on for long unasked.
    pub(super) fn poll(&self) -> Res<()> {
        if self.recording.as_ref().is_some_and(|recording| self.ticks > recording.deadline) {
            return Err(obstacle("it is too long to record", vec![], true));
        }
        self.check_interrupt()
    }

    /// For what has an effect outside the script, or can only be done at once.
    pub fn outside_recording(&self, reason: &str) -> Res<()> {
        if self.is_recording() { Err(obstacle(reason, vec![], false)) } else { Ok(()) }
    }

    /// The obstacle of needing a value that the recording does not know.
    pub fn unknown(&self, value: &Value, reason: &str) -> Unwind {
        let deciding = match value.form() {
            Some(Form::Selection | Form::Prefix | Form::Columns) => &value.children().unwrap_or_default()[1],
            _ => value,
        };
        let (mut needs, mut hopeless) = (vec![], false);
        deciding.walk(&mut |value| {
            if let (Value::Array(array), Some(recording)) = (value, &self.recording)
                && let Some(var) = array.data.var()
            {
                let roots = recording.recorder.roots(var);
                hopeless |= roots.is_empty();
                needs.extend(roots);
            }
        });
        obstacle(reason, if hopeless { vec![] } else { needs }, false)
    }

    /// Insists that all of a value is known.
    pub fn need_known(&self, value: &Value, reason: &str) -> Res<()> {
        let unknown = |value: &Value| match value {
            Value::Array(array) => array.known().is_none(),
            _ => matches!(value, Value::Unsettled),
        };
        if self.is_recording() && value.any(&unknown) { Err(self.unknown(value, reason)) } else { Ok(()) }
    }

    pub fn known<'a>(&self, array: &'a Array) -> Res<&'a [f64]> {
        array.known().ok_or_else(|| self.unknown(&array.clone().into(), "this needs a number that is known beforehand"))
    }

    pub(super) fn touch(&mut self, location: Location) {
        if let Some(recording) = &mut self.recording {
            recording.touched.insert(location);
        }
    }
}

pub(super) fn obstacle(reason: &str, needs: Vec<Var>, fatal: bool) -> Unwind {
    Unwind::Obstacle(Box::new(Obstacle { reason: Diagnostic::new(reason), needs, fatal }))
}
