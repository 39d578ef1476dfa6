//! Branches and early exits. On an unknown condition both paths are recorded, and their states merged.

use super::recording::{Recording, obstacle};
use super::template::Template;
use super::widen::Widening;
use super::{Interpreter, Res, Unwind};
use crate::diagnostic::Diagnostic;
use crate::lanes::graph::{Label, Node};
use crate::lanes::recorder::{Mark, replace_jumps};
use crate::value::{Kind, Value};

/// The way of leaving a construct.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Exit {
    Break,
    Continue,
    Return,
    /// The end of a branch.
    Join,
}

pub(super) struct Target {
    exit: Exit,
    label: Label,
    /// The state at each jump here.
    pub arrivals: Vec<Value>,
}

/// Where a recording stood.
pub(super) struct Position {
    pub mark: Mark,
    /// How many jumps each open target had.
    arrivals: Vec<usize>,
}

impl Recording {
    pub fn position(&self) -> Position {
        Position {
            mark: self.recorder.mark(),
            arrivals: self.targets.iter().map(|target| target.arrivals.len()).collect(),
        }
    }

    pub fn discard_since(&mut self, position: &Position) {
        self.recorder.take(position.mark);
        for (target, count) in self.targets.iter_mut().zip(&position.arrivals) {
            target.arrivals.truncate(*count);
        }
    }
}

impl Interpreter {
    /// All that running code can change, and a value that it gives, as one value.
    pub(super) fn state(&self, value: Value) -> Value {
        let slots = Value::list(self.stack[self.frame.base..].to_vec());
        Value::list(vec![value, slots, self.globals.clone(), self.heap.clone()])
    }

    /// Enters a state, and returns its value.
    pub(super) fn enter_state(&mut self, state: &Value) -> Res {
        let Some([value, Value::List(slots), globals @ Value::List(_), heap]) = state.as_list() else {
            return Err(obstacle("its paths declare different names", vec![], true));
        };
        self.stack.truncate(self.frame.base);
        self.stack.extend_from_slice(&slots.items);
        (self.globals, self.heap) = (globals.clone(), heap.clone());
        Ok(value.clone())
    }

    /// One boolean, or `None` if it is unknown.
    pub fn truth(&self, condition: &Value) -> Res<Option<bool>> {
        match condition {
            Value::Bool(known) => Ok(Some(*known)),
            Value::Array(array) if array.rank() == 0 && array.kind == Kind::Boolean => Ok(None),
            _ => Err(self.expected("one boolean as the condition", condition).amend(|fault| match condition {
                Value::Array(array) if array.kind == Kind::Boolean => {
                    fault.help("`any(...)` and `all(...)` make one boolean; `where(...)` chooses element by element")
                }
                Value::Number(_) => fault.help("compare it, as in `x != 0`"),
                _ => fault,
            })),
        }
    }

    pub fn branch(
        &mut self,
        condition: &Value,
        then: impl FnOnce(&mut Self) -> Res,
        otherwise: impl FnOnce(&mut Self) -> Res,
    ) -> Res {
        self.branch_to_cases(condition, then, otherwise).and_then(|value| self.ordinary(value))
    }

    /// As `branch`, but the result may have alternatives.
    pub(super) fn branch_to_cases(
        &mut self,
        condition: &Value,
        then: impl FnOnce(&mut Self) -> Res,
        otherwise: impl FnOnce(&mut Self) -> Res,
    ) -> Res {
        match self.truth(condition)? {
            Some(true) => then(self),
            Some(false) => otherwise(self),
            None => self.record_branch(condition, Box::new(then), Box::new(otherwise)),
        }
    }

    /// Runs `then` for its effects, if the condition holds.
    pub fn when(&mut self, condition: &Value, then: impl FnOnce(&mut Self) -> Res<()>) -> Res<()> {
        self.branch(condition, |this| then(this).map(|()| Value::None), |_| Ok(Value::None)).map(drop)
    }

    fn record_branch(&mut self, condition: &Value, then: Path, otherwise: Path) -> Res {
        let condition = self.array(condition)?.data;
        let condition = self.recording().var_of(&condition);
        let before = self.state(Value::None);
        self.recording().branches += 1;
        let result = self.record_target(
            Exit::Join,
            Box::new(|this| {
                let mark = this.recording().recorder.mark();
                let result = then(this);
                this.conclude(result, true)?;
                let recorder = &mut this.recording().recorder;
                let body = recorder.take(mark);
                recorder.push(Node::If { condition, body });
                this.enter_state(&before)?;
                otherwise(this)
            }),
        );
        self.recording().branches -= 1;
        result
    }

    /// Runs code that `exit` leaves.
    #[inline]
    pub(super) fn target(&mut self, exit: Exit, body: impl FnOnce(&mut Self) -> Res) -> Res {
        if self.is_recording() { self.record_target(exit, Box::new(body)) } else { caught(exit, body(self)) }
    }

    fn record_target(&mut self, exit: Exit, body: Path) -> Res {
        let (height, globals, heap) = (self.stack.len(), self.globals.clone(), self.heap.clone());
        let slots = self.stack[self.frame.base..].to_vec();
        let recording = self.recording();
        let (start, label) = (recording.position(), recording.recorder.label());
        recording.targets.push(Target { exit, label, arrivals: vec![] });
        let mut result = caught(exit, body(self));
        if self.recording().targets.last().is_some_and(|target| !target.arrivals.is_empty()) {
            result = self.conclude(result, exit != Exit::Break).map(|()| Value::None);
        }
        let arrivals = self.recording().targets.pop().map(|target| target.arrivals).unwrap_or_default();
        if arrivals.is_empty() {
            return result;
        }
        // A trap further out may end this path, and no jump may be left that has nowhere to go.
        result.inspect_err(|_| self.recording().discard_since(&start))?;
        // Loops keep slots of their own above the frame, and a jump out of one leaves them behind.
        let trim = |mut state: Value| {
            if let Some(slots) = state.children_mut().and_then(|state| state[1].children_mut()) {
                slots.truncate(if exit == Exit::Return { 0 } else { height - self.frame.base });
            }
            state
        };
        let arrivals: Vec<Value> = arrivals.into_iter().map(trim).collect();
        let before = Value::list(vec![Value::None, Value::list(slots), globals, heap]);
        let merged = self.merge(label, start.mark, &before, &arrivals)?;
        self.enter_state(&merged)
    }

    /// Ends the path that gave `result` with a jump or a trap. `rare` says that not every cell need
    /// come this way, so that what cannot be recorded may be left to those that do.
    pub(super) fn conclude(&mut self, result: Res, rare: bool) -> Res<()> {
        let (exit, value) = match result {
            Ok(value) => (None, value),
            Err(Unwind::Break) => (Some(Exit::Break), Value::None),
            Err(Unwind::Continue) => (Some(Exit::Continue), Value::None),
            Err(Unwind::Return(value)) => (Some(Exit::Return), value),
            Err(Unwind::Diverted) => return Ok(()),
            Err(Unwind::Fault(fault)) => {
                self.trap(*fault, false);
                return Ok(());
            }
            Err(Unwind::Obstacle(obstacle)) if rare && !obstacle.fatal && obstacle.needs.is_empty() => {
                self.trap(obstacle.reason, true);
                return Ok(());
            }
            Err(other) => return Err(other),
        };
        let state = self.state(value);
        let recording = self.recording();
        match recording.targets.iter_mut().rev().find(|target| exit.is_none_or(|exit| target.exit == exit)) {
            Some(target) => {
                target.arrivals.push(state);
                recording.recorder.push(Node::Jump { label: target.label, args: vec![] });
            }
            // A `return` from the function around a hot loop: the last round runs at once.
            None => recording.recorder.push(Node::Trap),
        }
        Ok(())
    }

    fn trap(&mut self, reason: Diagnostic, likely: bool) {
        let recording = self.recording();
        recording.recorder.push(Node::Trap);
        if likely || recording.trap.is_none() {
            recording.trap = Some(reason);
        }
    }

    /// Wraps the nodes since `mark` in a block, and returns the state after it.
    fn merge(&mut self, label: Label, mark: Mark, before: &Value, arrivals: &[Value]) -> Res {
        let recording = self.recording();
        let mut body = recording.recorder.take(mark);
        let mut template = Template::exactly(arrivals[0].clone());
        for arrival in &arrivals[1..] {
            recording.widen(&mut template, arrival, Widening::Paths);
        }
        // What was computed inside leaves as a parameter too, even if all paths agree on it.
        template.value = template.value.clone().rewritten(Some(before), &mut |value| {
            let Value::Array(array) = value else { return None };
            let var = array.data.var()?;
            let inside = recording.recorder.made_since(var, mark) && !template.parameters.contains(&var);
            inside.then(|| recording.parameter(&mut template, array, Widening::Paths))
        });
        let (mut endings, mut parameters) = (vec![], vec![]);
        for arrival in arrivals {
            let Some(bindings) = template.bind(arrival, &recording.texts) else {
                return Err(obstacle("its paths cannot be merged", vec![], true));
            };
            let mark = recording.recorder.mark();
            let args = recording.arguments(&bindings);
            recording.recorder.push(Node::Jump { label, args });
            endings.push(recording.recorder.take(mark));
            parameters = bindings.into_iter().map(|(parameter, _)| parameter).collect();
        }
        replace_jumps(&mut body, label, &mut endings.into_iter());
        recording.recorder.close(label, parameters, &[], &body);
        recording.recorder.push(Node::Block { label, body });
        Ok(template.value)
    }
}

type Path<'a> = Box<dyn FnOnce(&mut Interpreter) -> Res + 'a>;

#[inline]
fn caught(exit: Exit, result: Res) -> Res {
    match (exit, result) {
        (Exit::Break, Err(Unwind::Break)) | (Exit::Continue, Err(Unwind::Continue)) => Ok(Value::None),
        (Exit::Return, Err(Unwind::Return(value))) => Ok(value),
        (_, result) => result,
    }
}
