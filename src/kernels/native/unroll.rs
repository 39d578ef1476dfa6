//! Steps on a few elements, written out one element at a time, so that neighbours share one loop over the
//! lanes and pass their values in registers.

use super::nest::{Context, offset};
use super::trace::{self, Node, Symbol};
use crate::kernels::chain::stride;
use crate::kernels::fold::{combine, finish};
use crate::kernels::index::nearest;
use crate::kernels::lengthy::{is_lengthy, without_branches};
use crate::kernels::op::{Access, Axis, Op, Sampler};
use crate::kernels::plan::Located;
use crate::kernels::step::Operand;
use crate::kernels::stream::{advance, unit};
use crate::kernels::tile::{Algebra, UsesAlgebra, accumulate, with_algebra};
use crate::kernels::vector::Numbers;

/// The most elements of a chain, and the most terms of another operation.
const MAX_ELEMENTS: usize = 3;
const MAX_TERMS: usize = 8;
/// The brief functions that a lengthy one is as long as.
const LENGTHY: usize = 8;

/// Whether an array is too large for a trace to hold, so that its elements are picked from memory.
fn is_far(axis: Axis) -> bool {
    axis.outer * axis.len * axis.inner > MAX_TERMS
}

/// If the step is one to write out: its width, and about how many operations it takes.
pub fn measure(step: &Located) -> Option<(usize, usize)> {
    match *step {
        Located::Chain { ref links, ref shape, width } => {
            let size: usize = shape.iter().product();
            // For a register's worth of numbers, a lengthy function's own loop is as quick.
            let length = match links[0].func {
                func if !is_lengthy(func) => links.len(),
                func => without_branches::<Symbol>(func).filter(|_| width == 1).map(|_| LENGTHY)?,
            };
            (size <= MAX_ELEMENTS).then_some((width, size * length))
        }
        Located::Other { op, ref args, out, .. } => {
            let all = |axis: Axis| axis.outer * axis.len * axis.inner;
            let terms = match *op {
                Op::Fold(_, axis) | Op::Scan(_, axis) => all(axis),
                Op::Gather { axis, count } | Op::Scatter { axis, count } if is_far(axis) => {
                    let in_place = matches!(op, Op::Gather { .. }) || args[0] == out;
                    (in_place && !args[1].varies()).then_some(2 * axis.outer * count * axis.inner)?
                }
                Op::Gather { axis, count } | Op::Scatter { axis, count } => all(axis) * count,
                Op::Product { rows, len, columns, .. } => rows * len * columns,
                Op::Concat(_) => op.size(),
                Op::Draw { sampler: Sampler::Uniform, len } => 2 * len,
                _ => return None,
            };
            (1..=MAX_TERMS).contains(&terms).then_some((out.width, terms))
        }
    }
}

/// Traces a step that `measure` accepts. `kept` says, for each call, whether its result is read after the trace.
pub fn write_out(step: &Located, kept: &[bool], context: Context) {
    match *step {
        Located::Chain { ref links, ref shape, .. } => {
            for element in 0..shape.iter().product() {
                let moved = |access: &Access| -> usize {
                    let index = |axis: usize| element / stride(&Access::Same, shape, Some(axis)) % shape[axis];
                    (0..shape.len()).map(|axis| index(axis) * stride(access, shape, Some(axis))).sum()
                };
                context
                    .links(links, kept, |operand, access| context.address(operand, offset(access) + moved(access), []));
            }
        }
        Located::Other { op, ref args, out, masked } => {
            Call { op, args, out, masked, kept: kept[0], context }.write_out()
        }
    }
}

#[derive(Clone, Copy)]
struct Call<'a> {
    op: &'a Op,
    args: &'a [Operand],
    out: Operand,
    masked: bool,
    kept: bool,
    context: Context,
}

/// Each plane and column of an axis, as the number of its result and the element at each place on the axis.
fn columns(Axis { outer, len, inner }: Axis) -> impl Iterator<Item = (usize, impl Fn(usize) -> usize)> {
    (0..outer * inner).map(move |at| (at, move |place| (at / inner * len + place) * inner + at % inner))
}

impl Call<'_> {
    fn read(self, slot: usize, element: usize) -> Symbol {
        trace::load(self.context.address(self.args[slot], element, []))
    }

    fn write(self, element: usize, value: Symbol) {
        self.context.write(self.context.address(self.out, element, []), value, self.masked, self.kept);
        trace::push(Node::Break);
    }

    fn write_out(self) {
        let number = |n: usize| Symbol::splat(n as f64);
        let picked =
            |axis: Axis, count, at: usize, pick| (at / axis.inner * count + pick) * axis.inner + at % axis.inner;
        match *self.op {
            Op::Fold(fold, axis) | Op::Scan(fold, axis) => {
                let running = matches!(self.op, Op::Scan(..));
                for (at, element) in columns(axis) {
                    let mut total = Symbol::splat(fold.neutral());
                    for place in 0..axis.len {
                        total = combine(fold, total, self.read(0, element(place)));
                        trace::push(Node::Break);
                        if running || place == axis.len - 1 {
                            self.write(if running { element(place) } else { at }, finish(fold, total));
                        }
                    }
                }
            }
            Op::Gather { axis, count } | Op::Scatter { axis, count } if is_far(axis) => {
                for (pick, (at, element)) in (0..count).flat_map(|pick| columns(axis).map(move |column| (pick, column)))
                {
                    let index = nearest(self.read(1, pick), axis.len).sub(number(1));
                    let (values, own) = (self.args[0], picked(axis, count, at, pick));
                    let (first, along) =
                        (self.context.address(values, element(0), []), index.mul(number(axis.inner * values.width)));
                    let old = trace::push(Node::Pick(first.clone(), along));
                    if matches!(self.op, Op::Gather { .. }) {
                        self.write(own, old);
                    } else {
                        let new = self.read(2, own);
                        let new =
                            if self.masked && values.varies() { self.context.active().select(new, old) } else { new };
                        trace::push(Node::Put(first, [along, new]));
                        trace::push(Node::Break);
                    }
                }
            }
            Op::Gather { axis, count } => {
                for (pick, (at, element)) in (0..count).flat_map(|pick| columns(axis).map(move |column| (pick, column)))
                {
                    let (position, mut value) = (self.read(1, pick), self.read(0, element(0)));
                    for place in 1..axis.len {
                        value = number(place + 1).less_equal(position).select(self.read(0, element(place)), value);
                    }
                    self.write(picked(axis, count, at, pick), value);
                }
            }
            Op::Scatter { axis, count } => {
                let positions: Vec<_> = (0..count).map(|pick| nearest(self.read(1, pick), axis.len)).collect();
                for (at, element) in columns(axis) {
                    for place in 0..axis.len {
                        let mut value = self.read(0, element(place));
                        for (pick, position) in positions.iter().enumerate() {
                            let new = self.read(2, picked(axis, count, at, pick));
                            value = position.equal(number(place + 1)).select(new, value);
                        }
                        self.write(element(place), value);
                    }
                }
            }
            Op::Product { pairing, .. } => with_algebra(pairing, self),
            Op::Draw { len, .. } => {
                let words = self.context.words.map(|word| self.context.address(word, 0, []));
                let mut state = words.clone().map(trace::load);
                let mut draw = |element| {
                    let bits;
                    (bits, state) = advance(state);
                    let (to, value) = (self.context.address(self.out, element, []), unit(bits));
                    trace::store(to, value, self.kept);
                };
                (0..len).for_each(&mut draw);
                words.into_iter().zip(state).for_each(|(word, value)| self.context.write(word, value, true, true));
                trace::push(Node::Break);
            }
            Op::Concat(ref lengths) => {
                let parts = lengths.iter().enumerate().flat_map(|(slot, len)| (0..*len).map(move |at| (slot, at)));
                parts.enumerate().for_each(|(to, (slot, at))| self.write(to, self.read(slot, at)));
            }
            _ => unreachable!("{:?} is not written out", self.op),
        }
    }
}

impl UsesAlgebra for Call<'_> {
    type Output = ();

    fn with<A: Algebra>(self) {
        let Op::Product { rows, len, columns, .. } = *self.op else { return };
        for at in 0..rows * columns {
            let total = (0..len).fold(Symbol::splat(A::FOLD.neutral()), |total, term| {
                trace::push(Node::Break);
                accumulate::<A, _>(
                    total,
                    self.read(0, at / columns * len + term),
                    self.read(1, term * columns + at % columns),
                )
            });
            self.write(at, finish(A::FOLD, total));
        }
    }
}
