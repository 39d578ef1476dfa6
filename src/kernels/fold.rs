//! Folds and scans along an axis. Lanes are just more of the inner axis.

use super::element::{max, min, plain_zero};
use super::op::{Axis, Fold};
use super::step::{Kernel, Lanes, Operand, Step};
use super::vector::{Eight, Four, Numbers, Vector, Wide};

/// `values` and `out` are equally wide. A scan keeps every `running` value.
pub fn plan(fold: Fold, axis: Axis, running: bool, values: Operand, out: Operand) -> Step {
    let axis = Axis { inner: axis.inner * out.width, ..axis };
    Step::new(Folding { fold, axis, running, values: values.start, out: out.start })
}

#[inline(always)]
pub fn combine<V: Numbers>(fold: Fold, total: V, value: V) -> V {
    match fold {
        Fold::Sum => total.add(value),
        Fold::Product => total.mul(value),
        Fold::Min => min(value, total),
        Fold::Max => max(value, total),
    }
}

#[inline(always)]
pub fn finish<V: Numbers>(fold: Fold, total: V) -> V {
    if matches!(fold, Fold::Min | Fold::Max) { plain_zero(total) } else { total }
}

#[derive(Clone, Copy)]
struct Folding {
    fold: Fold,
    axis: Axis,
    running: bool,
    values: *const f64,
    out: *mut f64,
}

impl Folding {
    /// Folds as many whole vectors of columns as there are from `column`, and gives the next column.
    #[inline(always)]
    unsafe fn columns<V: Vector>(self, fold: Fold, outer: usize, mut column: usize) -> usize {
        let Axis { len, inner, .. } = self.axis;
        while column + V::LEN <= inner {
            let (first, mut total) = (outer * len * inner + column, V::splat(fold.neutral()));
            // SAFETY: the vector's columns exist, all along the axis.
            unsafe {
                for index in 0..len {
                    total = combine(fold, total, V::load(self.values.add(first + index * inner)));
                    if self.running {
                        finish(fold, total).store(self.out.add(first + index * inner));
                    }
                }
                if !self.running {
                    finish(fold, total).store(self.out.add(outer * inner + column));
                }
            }
            column += V::LEN;
        }
        column
    }

    /// The minimum or maximum of a run of at least one vector, which may be taken in any order.
    #[inline(always)]
    unsafe fn extreme<W: Wide>(self, fold: Fold, outer: usize) {
        let (len, mut parts) = (self.axis.len, [0.0; 16]);
        // SAFETY: each vector lies in the run; the last overlaps the one before it.
        unsafe {
            let run = self.values.add(outer * len);
            let mut total = Four::<W>::load(run.add(len - parts.len()));
            for vector in 0..len / parts.len() {
                total = combine(fold, total, Four::<W>::load(run.add(vector * parts.len())));
            }
            total.store(parts.as_mut_ptr());
            *self.out.add(outer) = finish(fold, parts.into_iter().fold(fold.neutral(), |a, b| combine(fold, a, b)));
        }
    }

    #[inline(always)]
    unsafe fn all<W: Wide>(self, fold: Fold) {
        let any_order = matches!(fold, Fold::Min | Fold::Max) && !self.running;
        for outer in 0..self.axis.outer {
            // SAFETY: the caller's promise.
            unsafe {
                if any_order && self.axis.inner == 1 && self.axis.len >= Four::<W>::LEN {
                    self.extreme::<W>(fold, outer);
                } else {
                    let column = self.columns::<Eight<W>>(fold, outer, 0);
                    let column = self.columns::<W>(fold, outer, column);
                    self.columns::<f64>(fold, outer, column);
                }
            }
        }
    }
}

impl Kernel for Folding {
    #[inline(always)]
    unsafe fn run<W: Wide>(&mut self, _: &mut Lanes) -> u64 {
        // SAFETY: the caller's promise.
        unsafe {
            match self.fold {
                Fold::Sum => self.all::<W>(Fold::Sum),
                Fold::Product => self.all::<W>(Fold::Product),
                Fold::Min => self.all::<W>(Fold::Min),
                Fold::Max => self.all::<W>(Fold::Max),
            }
        }
        0
    }
}
