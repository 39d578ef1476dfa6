//! Loops. Every loop counts from `first` to `last`; a `while` has no last.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::branch::{Exit, Position};
use super::columns::Columns;
use super::ragged::Ragged;
use super::recording::obstacle;
use super::template::Template;
use super::widen::Widening;
use super::{Interpreter, Res, Unwind};
use crate::diagnostic::{Diagnostic, Span};
use crate::kernels::{Binary, Unary};
use crate::lanes::graph::{Node, Var};
use crate::syntax::ast::{BinaryOp, Expr, ExprKind, Place, Variable};
use crate::value::{Array, Form, Value};

/// A recording writes out loops of up to this many rounds, unless with those around them that would
/// make more than so many copies of the body.
const SHORT: usize = 6;
const MAX_COPIES: usize = 24;
/// It writes out this many if the body needs to know its round.
const MAX_UNROLLED: usize = 256;
/// The rows of room for an array that grows in a loop of unknown length, and in any loop.
const USUAL_ROOM: usize = 1024;
const MAX_ROOM: usize = 1 << 20;

pub(super) struct Loop<'a> {
    pub site: Span,
    /// The frame's slots that only the body uses.
    pub slots: Range<u32>,
    /// Runs one round. It must take all its values from the frame, where a cached program finds them.
    pub body: &'a dyn Fn(&mut Interpreter, Value) -> Res<()>,
}

/// Where a recording stood, to go back to.
struct Checkpoint {
    position: Position,
    state: Value,
}

impl Interpreter {
    pub(super) fn for_loop(&mut self, variable: &Variable, items: &Expr, body: &Expr, site: Span) -> Res<()> {
        let run = |this: &mut Self, item| {
            this.declare(variable.place, item);
            this.eval(body).map(drop)
        };
        let slots = slots_with(variable, body);
        if let ExprKind::Binary(BinaryOp::Range, first, last) = &items.kind {
            let (first, last) = (self.range_end(first)?, self.range_end(last)?);
            self.require_countable(&first, &last).map_err(|unwind| unwind.at(items.span))?;
            return self.count_through(&Loop { site, slots, body: &run }, first, last);
        }
        let (items, span) = (self.eval(items)?, items.span);
        let count = self.length(&items).map_err(|unwind| match items {
            Value::Number(_) => unwind.at(span).amend(|fault| fault.help("to count, write a range: `for i in 1..n`")),
            _ => unwind.at(span),
        })?;
        if self.is_recording() && !is_numeric(&items) {
            let rounds = self.count(&count).map_err(|unwind| unwind.at(span))?;
            let body = |this: &mut Self, i: Value| this.item(&items, &i).and_then(|item| run(this, item));
            return self.unroll(&Loop { site, slots, body: &body }, 1.0, rounds);
        }
        self.holding(items, |this, slot| {
            let body = |this: &mut Self, i: Value| {
                let items = this.local(slot);
                this.item(&items, &i).and_then(|item| run(this, item))
            };
            let items = this.local(slot);
            this.count_through_rows(&Loop { site, slots, body: &body }, &items, count)
        })
    }

    /// Past 2^53, adding 1 changes nothing, and the loop would never end.
    fn require_countable(&mut self, first: &Value, last: &Value) -> Res<()> {
        const FURTHEST: f64 = (1u64 << 52) as f64;
        if first.as_number().is_some_and(|first| first.abs() < FURTHEST) {
            return Ok(());
        }
        let size = self.unary(Unary::Abs, first)?;
        let (small, empty) =
            (self.binary(Binary::Less, &size, &FURTHEST.into())?, self.binary(Binary::Less, last, first)?);
        let countable = self.binary(Binary::Or, &small, &empty)?;
        self.require(&countable, || {
            Diagnostic::new("a loop cannot count from here").help("it starts between -2^52 and 2^52")
        })
    }

    pub(super) fn while_loop(&mut self, condition: &Expr, body: &Expr, site: Span) -> Res<()> {
        let round = |this: &mut Self, _| {
            let holds = this.eval(condition)?;
            this.truth(&holds).map_err(|unwind| unwind.at(condition.span))?;
            let fails = this.not(&holds)?;
            this.when(&fails, |_| Err(Unwind::Break))?;
            this.eval(body).map(drop)
        };
        self.count_through(&Loop { site, slots: slots_of(body), body: &round }, 1.0.into(), f64::INFINITY.into())
    }

    /// Keeps a value in a slot above the frame while `body` runs.
    pub(super) fn holding<T>(&mut self, value: Value, body: impl FnOnce(&mut Self, u32) -> Res<T>) -> Res<T> {
        self.holding_all([value], body)
    }

    /// Keeps values in slots above the frame while `body`, which is told the first, runs.
    pub(super) fn holding_all<T>(
        &mut self,
        values: impl IntoIterator<Item = Value>,
        body: impl FnOnce(&mut Self, u32) -> Res<T>,
    ) -> Res<T> {
        let height = self.stack.len();
        self.stack.extend(values);
        let result = body(self, (height - self.frame.base) as u32);
        self.stack.truncate(height);
        result
    }

    /// A round for each row. If it is unknown how many there are, their room bounds it.
    pub(super) fn count_through_rows(&mut self, this_loop: &Loop, rows: &Value, count: Value) -> Res<()> {
        self.count_up_to(this_loop, 1.0.into(), count, room_of(rows))
    }

    pub(super) fn count_through(&mut self, this_loop: &Loop, first: Value, last: Value) -> Res<()> {
        self.count_up_to(this_loop, first, last, None)
    }

    fn count_up_to(&mut self, this_loop: &Loop, first: Value, last: Value, most: Option<usize>) -> Res<()> {
        let ends = first.as_number().zip(last.as_number());
        let rounds = ends.filter(|(_, last)| *last < f64::INFINITY).map(|(a, b)| (b - a + 1.0).max(0.0) as usize);
        match (ends, rounds) {
            (Some((first, last)), _) if !self.is_recording() => self.run_loop(this_loop, first, last),
            (Some((first, _)), Some(rounds @ ..=SHORT))
                if rounds <= 1 || rounds * self.recording().copies.max(1) <= MAX_COPIES =>
            {
                self.unroll(this_loop, first, rounds)
            }
            _ => {
                let start = self.checkpoint();
                let mut own = vec![];
                let result = self.record_loop(this_loop, (&first, &last), rounds.or(most), true, &mut own);
                match (result, ends, rounds) {
                    (Err(Unwind::Obstacle(mut obstacle)), ..) if obstacle.needs.iter().any(|var| own.contains(var)) => {
                        if let (Some((first, _)), Some(rounds @ ..=MAX_UNROLLED)) = (ends, rounds) {
                            self.go_back(&start)?;
                            return self.unroll(this_loop, first, rounds);
                        }
                        // With its ends known, it might be written out.
                        obstacle.needs = match self.unknown(&Value::list(vec![first, last]), "") {
                            Unwind::Obstacle(ends) => ends.needs,
                            _ => vec![],
                        };
                        obstacle.fatal = true;
                        Err(Unwind::Obstacle(obstacle))
                    }
                    (result, ..) => result,
                }
            }
        }
    }

    pub(super) fn round(&mut self, this_loop: &Loop, counter: Value) -> Res<()> {
        self.poll()?;
        let result = self.target(Exit::Continue, |this| (this_loop.body)(this, counter).map(|()| Value::None));
        self.clear(&this_loop.slots);
        result.map(drop)
    }

    fn unroll(&mut self, this_loop: &Loop, first: f64, rounds: usize) -> Res<()> {
        let copies = self.recording().copies;
        self.recording().copies = copies.max(1).saturating_mul(rounds).min(MAX_COPIES);
        let result = self.target(Exit::Break, |this| {
            (0..rounds).try_for_each(|i| this.round(this_loop, (first + i as f64).into())).map(|()| Value::None)
        });
        self.recording().copies = copies;
        self.clear(&this_loop.slots);
        result.map(drop)
    }

    /// Records a loop; `own` gathers its parameters. If the first round changes what kind of value a
    /// variable holds, `peel` lets that round be recorded apart.
    pub(super) fn record_loop(
        &mut self,
        this_loop: &Loop,
        (first, last): (&Value, &Value),
        rounds: Option<usize>,
        peel: bool,
        own: &mut Vec<Var>,
    ) -> Res<()> {
        let outer_room = self.recording().room;
        self.recording().room = outer_room.max(1).saturating_mul(rounds.unwrap_or(USUAL_ROOM)).min(MAX_ROOM);
        let round = |this: &mut Self, counter: Value| {
            if last.as_number() != Some(f64::INFINITY) {
                let over = this.binary(Binary::Less, last, &counter)?;
                this.when(&over, |_| Err(Unwind::Break))?;
            }
            this.round(this_loop, counter.clone())?;
            this.binary(Binary::Add, &counter, &1.0.into())
        };
        let result = self.target(Exit::Break, |this| {
            let start = this.checkpoint();
            if !this.widen_loop(first, rounds, peel, own, &round)? {
                this.go_back(&start)?;
                let second = round(this, first.clone())?;
                this.widen_loop(&second, rounds, false, own, &round)?;
            }
            Err(Unwind::Diverted)
        });
        self.recording().room = outer_room;
        self.clear(&this_loop.slots);
        result.map(drop)
    }

    /// Records rounds, making more and more of the state unknown, until one ends in a state that its
    /// start stands for. With `give_up`, returns false once some variable has no such stand-in.
    fn widen_loop(
        &mut self,
        first: &Value,
        trips: Option<usize>,
        give_up: bool,
        own: &mut Vec<Var>,
        round: &dyn Fn(&mut Self, Value) -> Res,
    ) -> Res<bool> {
        let entry = self.state(first.clone());
        let start = self.checkpoint();
        let mut template = Template::default();
        let counter = self.recording().parameter(&mut template, &Array::scalar(0.0), Widening::Paths);
        template.value = self.state(counter);
        loop {
            own.extend(&template.parameters);
            let counter = self.enter_state(&template.value)?;
            let next = match round(self, counter) {
                Ok(counter) => Some(self.state(counter)),
                Err(unwind) => {
                    // Half a round reads parameters that nothing will define.
                    self.conclude(Err(unwind), false)
                        .inspect_err(|_| self.recording().discard_since(&start.position))?;
                    None
                }
            };
            let recording = self.recording();
            let bindings = next.as_ref().map(|next| template.bind(next, &recording.texts));
            if let (Some(next), Some(None)) = (&next, &bindings) {
                recording.widen(&mut template, next, Widening::Paths);
                if give_up && template.unsettled {
                    return Ok(false);
                }
                self.go_back(&start)?;
                continue;
            }
            let Some(at_entry) = template.bind(&entry, &recording.texts) else {
                return Err(obstacle("its rounds cannot be merged", vec![], true));
            };
            let (label, parameters) =
                (recording.recorder.label(), at_entry.iter().map(|(var, _)| *var).collect::<Vec<_>>());
            if let Some(bindings) = bindings.flatten() {
                let args = recording.arguments(&bindings);
                let passed: FxHashMap<Var, Var> = bindings.iter().map(|(var, _)| *var).zip(args).collect();
                let args = parameters.iter().map(|var| *passed.get(var).unwrap_or(var)).collect();
                recording.recorder.push(Node::Jump { label, args });
            }
            let body = recording.recorder.take(start.position.mark);
            let entry = recording.arguments(&at_entry);
            recording.recorder.close(label, parameters, &entry, &body);
            recording.recorder.push(Node::Loop { label, entry, body, trips });
            return Ok(true);
        }
    }

    fn checkpoint(&mut self) -> Checkpoint {
        Checkpoint { state: self.state(Value::None), position: self.recording().position() }
    }

    fn go_back(&mut self, checkpoint: &Checkpoint) -> Res<()> {
        self.recording().discard_since(&checkpoint.position);
        self.enter_state(&checkpoint.state).map(drop)
    }
}

pub(super) fn slots_of(body: &Expr) -> Range<u32> {
    if let ExprKind::Block { slots, .. } = &body.kind { slots.clone() } else { 0..0 }
}

/// Slots are numbered in source order, so those in between belong to the loop's header.
pub(super) fn slots_with(variable: &Variable, body: &Expr) -> Range<u32> {
    match (variable.place, slots_of(body)) {
        (Place::Local(slot), inner) if inner.is_empty() => slot..slot + 1,
        (Place::Local(slot), inner) => slot.min(inner.start)..inner.end.max(slot + 1),
        (_, inner) => inner,
    }
}

/// Whether an unknown position can pick one of its rows.
pub(super) fn is_numeric(items: &Value) -> bool {
    match items.as_form(Form::Table) {
        Some(table) => table.values.iter().all(|column| is_numeric(column) || is_texts(column)),
        None => {
            matches!(items, Value::Array(_))
                || matches!(items.form(), Some(Form::Prefix | Form::Selection | Form::Columns))
        }
    }
}

fn room_of(rows: &Value) -> Option<usize> {
    match rows.form()? {
        Form::Table => room_of(rows.children()?.first()?),
        _ => Ragged::of(rows).map(|ragged| ragged.rows.shape[0]).or(Columns::of(rows).map(|list| list.room())),
    }
}

fn is_texts(items: &Value) -> bool {
    items.as_list().is_some_and(|items| items.iter().all(|item| item.as_text().is_some()))
}
