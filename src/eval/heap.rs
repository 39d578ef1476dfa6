//! The heap, where the parts of networks live.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Interpreter;
use super::location::Location;
use crate::value::{Form, Part, Record, Value};

impl Interpreter {
    pub(super) fn heap_size(&self) -> usize {
        self.parts().len()
    }

    fn parts(&self) -> &[Value] {
        self.heap.children().unwrap_or_default()
    }

    fn parts_mut(&mut self) -> &mut Vec<Value> {
        self.heap.children_mut().expect("the heap is a record")
    }

    pub(crate) fn allocate(&mut self, record: Record) -> Part {
        self.parts_mut().push(record.into());
        Part(self.heap_size() as u32 - 1)
    }

    /// A part, without a recording noting that it was read: for messages, and outside recordings.
    pub fn peek(&self, part: Part) -> Option<&Arc<Record>> {
        if let Some(Value::Record(record)) = self.parts().get(part.0 as usize) { Some(record) } else { None }
    }

    /// A part. Only a recording can lose one, where its paths built different networks.
    pub fn part(&mut self, part: Part) -> super::Res<Arc<Record>> {
        self.touch(Location::Part(part.0));
        self.peek(part).cloned().ok_or_else(|| self.expected("a network", &Value::Unsettled))
    }

    /// Sets a field of a part that has just been read.
    pub fn store(&mut self, part: Part, field: usize, value: impl Into<Value>) {
        self.touch(Location::Part(part.0));
        if let Some(fields) = self.parts_mut()[part.0 as usize].children_mut() {
            fields[field] = value.into();
        }
    }

    /// Copies these parts of `heap` into this one, and gives `value` with the copies in their place.
    pub(crate) fn copy_parts(&mut self, heap: &Value, parts: &[Part], value: &Value) -> Value {
        let start = self.heap_size() as u32;
        let copies: FxHashMap<Part, Part> = parts.iter().copied().zip((start..).map(Part)).collect();
        let moved =
            |value: &Value| value.rewritten(None, &mut |value| Some(Value::Part(*copies.get(&value.as_part()?)?)));
        let originals = heap.children().unwrap_or_default();
        self.parts_mut().extend(parts.iter().map(|part| moved(&originals[part.0 as usize])));
        moved(value)
    }

    pub(crate) fn copy_own_parts(&mut self, parts: &[Part], value: &Value) -> Value {
        parts.iter().for_each(|part| self.touch(Location::Part(part.0)));
        self.copy_parts(&self.heap.clone(), parts, value)
    }

    /// Brings a cell's result out of the cell's heap, with the networks that it holds.
    pub(super) fn adopt(&mut self, heap: &Value, value: &Value) -> Value {
        self.copy_parts(heap, &reachable(heap, [value]).0, value)
    }

    /// Leaves the heap with only the parts that `value` leads to, and gives `value` with their new positions.
    pub(super) fn keep_only(&mut self, value: &Value) -> Value {
        let heap = std::mem::replace(&mut self.heap, Record::positional(Form::Heap, vec![]).into());
        self.adopt(&heap, value)
    }

    /// Frees the unreachable parts after the first `older`, which Rust code may still hold.
    pub(super) fn collect_garbage(&mut self, older: usize) {
        if self.heap_size() <= older || self.ticks < self.next_collection {
            return;
        }
        let roots = self.stack.iter().chain([&self.globals, &self.frame.closure]).chain(&self.parts()[..older]);
        let (live, work) = reachable(&self.heap, roots);
        self.next_collection = self.ticks + (work + self.heap_size()) as u64 / 8;
        let live: FxHashSet<Part> = live.into_iter().collect();
        let parts = self.parts_mut();
        for (i, part) in parts.iter_mut().enumerate().skip(older) {
            if !live.contains(&Part(i as u32)) {
                *part = Value::None;
            }
        }
        parts.truncate(parts.iter().rposition(|part| !part.is_none()).map_or(0, |last| last + 1).max(older));
    }

    /// What `print` writes for a value.
    pub fn show(&self, value: &Value) -> String {
        if let Value::Figure(figure) = value {
            return figure.to_text(self.host().screen()).trim_end().into();
        }
        let Some(part) = value.as_part() else { return crate::value::display::block(value) };
        // A summary evaluates options; on a copy, looking changes nothing.
        let mut copy = Interpreter::resume(self.shared.clone(), self.snapshot());
        copy.keeper = self.keeper.clone().filter(|_| !self.stores_cells());
        copy.printed = Some(String::new());
        copy.summary(part).unwrap_or_else(|_| self.describe_part(part))
    }

    pub fn describe_part(&self, part: Part) -> String {
        let Some(record) = self.peek(part).filter(|record| record.form != Form::Weights) else {
            return "a part".into();
        };
        let noun = record.form.describe().trim_start_matches("a ");
        format!("the {noun} `{}`", record.values[0].as_text().map_or("", |name| name.as_str()))
    }
}

/// The parts that the roots lead to, and how many values were looked at.
fn reachable<'a>(heap: &'a Value, roots: impl IntoIterator<Item = &'a Value>) -> (Vec<Part>, usize) {
    let (mut found, mut seen, mut work) = (vec![], FxHashSet::default(), 0);
    let mut pending: Vec<&Value> = roots.into_iter().collect();
    while let Some(value) = pending.pop() {
        value.walk(&mut |value| {
            work += 1;
            if let Some(part) = value.as_part().filter(|part| seen.insert(*part)) {
                found.push(part);
                pending.extend(heap.children().and_then(|parts| parts.get(part.0 as usize)));
            }
        });
    }
    (found, work)
}
