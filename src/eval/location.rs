//! The places that a recorded program reads and writes.

use super::Interpreter;
use crate::value::Value;

/// Somewhere that a program's values come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Location {
    Slot(u32),
    Closure,
    Seed,
    Global(u32),
    Part(u32),
}

impl Interpreter {
    pub(super) fn at_location(&self, location: Location) -> Value {
        let item = |all: &Value, i: u32| all.children().and_then(|all| all.get(i as usize)).cloned();
        match location {
            Location::Slot(slot) => self.stack.get(self.frame.base + slot as usize).cloned(),
            Location::Closure => Some(self.frame.closure.clone()),
            // As text, it is never widened to an input.
            Location::Seed => Some(Value::text(self.seed.to_string())),
            Location::Global(index) => item(&self.globals, index),
            Location::Part(part) => item(&self.heap, part),
        }
        .unwrap_or(Value::Unsettled)
    }

    pub(super) fn put_at(&mut self, location: Location, value: Value) {
        match location {
            Location::Slot(slot) => self.stack[self.frame.base + slot as usize] = value,
            Location::Closure => self.frame.closure = value,
            Location::Seed => {}
            Location::Global(index) => self.set_global(index, value),
            Location::Part(part) => self.heap.children_mut().expect("the heap is a record")[part as usize] = value,
        }
    }

    pub(super) fn at_locations(&self, locations: &[Location]) -> Value {
        Value::list(locations.iter().map(|location| self.at_location(*location)).collect())
    }
}
