//! How deep and how large a value is. Every walk over a value recurses, and visits a shared part each
//! time that it occurs, so both are bounded. A branch remembers them, to be checked in constant time.

use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::Value;
use crate::diagnostic::Diagnostic;

/// How deep lists, records and functions may lie inside one another.
const MAX_DEPTH: u32 = 200;
/// The most items and fields in one value, at all depths. An array counts as one.
const MAX_ITEMS: u32 = 50_000_000;
/// The most bytes in one text.
const MAX_TEXT: usize = 100_000_000;
/// The most numbers and items that are turned into text at once.
const MAX_WRITTEN: usize = 10_000_000;

#[derive(Clone, Copy, Default)]
struct Extent {
    depth: u32,
    items: u32,
}

impl Extent {
    fn with_child(self, child: Extent) -> Extent {
        let items = self.items.saturating_add(child.items).saturating_add(1);
        Extent { depth: self.depth.max(child.depth + 1), items }
    }
}

/// A branch's extent, once it has been measured. A copy starts afresh, as it is made to be changed.
#[derive(Debug, Default)]
pub struct Measured(AtomicU64);

impl Clone for Measured {
    fn clone(&self) -> Measured {
        Measured::default()
    }
}

impl Measured {
    fn get(&self) -> Option<Extent> {
        let bits = self.0.load(Relaxed);
        (bits != 0).then_some(Extent { depth: (bits >> 32) as u32, items: bits as u32 })
    }

    fn set(&self, extent: Option<Extent>) {
        self.0.store(extent.map_or(0, |extent| u64::from(extent.depth) << 32 | u64::from(extent.items)), Relaxed);
    }

    pub(super) fn forget(&mut self) {
        *self.0.get_mut() = 0;
    }
}

impl Value {
    fn measured(&self) -> Option<&Measured> {
        match self {
            Value::List(list) => Some(&list.measured),
            Value::Record(record) => Some(&record.measured),
            Value::Closure(closure) => Some(&closure.measured),
            _ => None,
        }
    }

    fn extent(&self) -> Extent {
        let Some((measured, children)) = self.measured().zip(self.children()) else { return Extent::default() };
        measured.get().unwrap_or_else(|| {
            let extent = children.iter().map(Value::extent).fold(Extent { depth: 1, items: 0 }, Extent::with_child);
            measured.set(Some(extent));
            extent
        })
    }

    /// Refuses a value that has been wrapped in itself again and again.
    #[inline]
    pub fn check_extent(&self) -> Result<(), Diagnostic> {
        let Extent { depth, items } = self.extent();
        if depth > MAX_DEPTH {
            return Err(Diagnostic::new(format!("this value is nested more than {MAX_DEPTH} deep")));
        }
        checked_items(items as usize).map(drop)
    }

    /// Changes child `i` of a branch in place, or adds one at the end, without measuring the others again.
    pub fn change_child<E>(&mut self, i: usize, change: impl FnOnce(Value) -> Result<Value, E>) -> Result<(), E> {
        let whole = self.extent();
        let children = self.children_mut().expect("only a branch has children");
        let added = i == children.len();
        if added {
            children.push(Value::None);
        }
        let old = children[i].extent();
        children[i] = change(std::mem::take(&mut children[i]))?;
        let new = children[i].extent();
        // If the deepest child has become shallower, only a look at the others gives the depth.
        if new.depth >= old.depth || old.depth + 1 < whole.depth {
            let others = Extent { items: whole.items.saturating_sub(old.items + u32::from(!added)), ..whole };
            self.measured().into_iter().for_each(|measured| measured.set(Some(others.with_child(new))));
        }
        Ok(())
    }

    /// Refuses a value whose text would be too long to make.
    pub fn check_writable(&self) -> Result<(), Diagnostic> {
        let (items, bytes) = (Cell::new(0), Cell::new(0));
        let too_long = self.any(&|value| {
            let rows = if let Value::Array(array) = value { &array.shape[..] } else { &[] };
            items.set(items.get() + rows.iter().map(|len| *len.max(&1)).product::<usize>());
            bytes.set(bytes.get() + value.as_text().map_or(0, |text| text.len()));
            items.get() > MAX_WRITTEN || bytes.get() > MAX_TEXT
        });
        checked_text(bytes.get())?;
        if too_long {
            return Err(Diagnostic::new(format!("this has more than {MAX_WRITTEN} values, too many to make text of"))
                .help("`save` writes a large table to a file"));
        }
        Ok(())
    }
}

/// The check for a list that is about to be made.
pub fn checked_items(count: usize) -> Result<usize, Diagnostic> {
    if count > MAX_ITEMS as usize {
        return Err(Diagnostic::new(format!("this value would hold more than {MAX_ITEMS} items"))
            .help("those of its lists and records count, at any depth; an array counts as one"));
    }
    Ok(count)
}

pub fn checked_text(bytes: usize) -> Result<(), Diagnostic> {
    if bytes > MAX_TEXT { Err(Diagnostic::new(format!("this text is longer than {MAX_TEXT} bytes"))) } else { Ok(()) }
}
