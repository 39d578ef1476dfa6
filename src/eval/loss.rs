//! A function that a search calls again and again on records of one shape. It is recorded, as a hot loop is.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::cache::{Entry, Request};
use super::site::Site;
use super::{Interpreter, Res, Unwind};
use crate::diagnostic::Span;
use crate::value::{Data, Value};

/// The calls of a search that run at once. They show that the function works, and that the search goes on.
const FIRST_CALLS: usize = 3;

/// What one search has learnt. Between its calls, nothing that the function reads may change.
#[derive(Default)]
pub struct Loss {
    calls: usize,
    traps: usize,
    program: Option<(Arc<Entry>, Vec<Data>)>,
}

impl Interpreter {
    /// `function(record)`, where the record's fields are arrays. What it does to networks may be lost.
    pub fn call_loss(&mut self, loss: &mut Loss, function: &Value, record: &Value, span: Span) -> Res {
        let Value::Closure(closure) = function else { return self.call(function, [record.clone()], span) };
        let (site, fields) = (self.site(closure.function.span), record.children().unwrap_or_default());
        site.is_loss.store(true, Relaxed);
        // A function that could not be recorded is tried again only when it has been called far more often.
        let cold = site.eager_rounds.load(Relaxed) < site.cold_until.load(Relaxed);
        if loss.calls == FIRST_CALLS && !self.shared.options.eager && !cold {
            loss.program = self.loss_program(&site, function, record, span)?;
            if loss.program.is_none() {
                site.cold_until.store(site.eager_rounds.load(Relaxed).saturating_mul(4), Relaxed);
            }
        }
        loss.calls += 1;
        if let Some((entry, inputs)) = loss.program.as_ref().filter(|_| loss.traps <= FIRST_CALLS + loss.calls / 2) {
            let inputs: Vec<&[f64]> = inputs.iter().filter_map(Data::known).collect();
            let mut start = |_, factors: &mut [f64]| {
                let numbers = fields
                    .iter()
                    .filter_map(Value::as_array)
                    .flat_map(|field| field.known().unwrap_or_default().to_vec());
                factors.iter_mut().zip(numbers).for_each(|(factor, number)| *factor = number);
                self.stream
            };
            let batch = entry.program.run(&inputs, 1, &mut start, &|| self.must_stop()).ok_or(Unwind::Interrupted)?;
            if batch.trapped.is_empty() {
                site.recorded.fetch_add(1, Relaxed);
                return Ok(entry.fill(&batch.outputs, 0));
            }
            site.note_trap(entry);
            loss.traps += 1;
        }
        site.eager_rounds.fetch_add(1, Relaxed);
        self.call(function, [record.clone()], span)
    }

    fn loss_program(
        &mut self,
        site: &Site,
        function: &Value,
        record: &Value,
        span: Span,
    ) -> Res<Option<(Arc<Entry>, Vec<Data>)>> {
        let fields = record.children().unwrap_or_default();
        let outline = record.with_children(vec![Value::None; fields.len()]);
        let held = [function.clone(), outline].into_iter().chain(fields.iter().cloned());
        self.holding_all(held, |this, first| {
            let factors: Vec<u32> = (first + 2..).take(fields.len()).collect();
            let body = |this: &mut Self| {
                let (function, outline) = (this.local(first), this.local(first + 1));
                let record = outline.with_children(factors.iter().map(|slot| this.local(*slot)).collect());
                this.call(&function, [record], span)
            };
            let request = Request { inputs: &[], factors: &factors, cells: 1, keeps_state: false };
            let entry = this.program(site, &request, &body)?.ok().filter(|entry| !entry.nested);
            Ok(entry.and_then(|entry| Some((entry.clone(), this.inputs_for(&entry)?))))
        })
    }
}
