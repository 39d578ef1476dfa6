//! From an operation and its operands to a step.

use smallvec::{SmallVec, smallvec};

use super::chain::Link;
use super::index::{self, Concat, Gather, Scatter};
use super::memory::Buffer;
use super::op::{Access, Axis, Dims, Func, Op, Sampler};
use super::step::{Operand, Step};
use super::{draw, fold, kth, order, product};

/// The calls of one step, with operands that have been checked against their sizes.
pub enum Located<'a> {
    Chain { links: Vec<Link<'a>>, shape: Dims, width: usize },
    Other { op: &'a Op, args: Vec<Operand>, out: Operand, masked: bool },
}

/// Multiplies sizes, which must not wrap around: the safety of every kernel rests on them.
fn size(lengths: &[usize]) -> usize {
    if lengths.contains(&0) {
        return 0;
    }
    lengths.iter().try_fold(1usize, |size, &len| size.checked_mul(len)).expect("a size fits in memory")
}

fn reach(access: &Access, shape: &[usize]) -> usize {
    match access {
        _ if shape.contains(&0) => 0,
        Access::Same => size(shape),
        Access::One(element) => element.saturating_add(1),
        Access::Strided { offset, strides } => {
            assert_eq!(strides.len(), shape.len(), "there is a stride for each axis");
            let spans = strides.iter().zip(shape).map(|(&stride, len)| size(&[stride, len - 1]));
            spans.fold(offset.saturating_add(1), usize::saturating_add)
        }
    }
}

/// How many elements an operation reads of each operand, and how many it writes.
pub fn sizes(op: &Op) -> (SmallVec<[usize; 3]>, usize) {
    let along = |axis: &Axis, len| size(&[axis.outer, len, axis.inner]);
    match op {
        Op::Map { func, shape, access } => {
            let arity = match func {
                Func::Unary(_) => 1,
                Func::Binary(_) => 2,
                Func::Select => 3,
            };
            assert_eq!(access.len(), arity, "there is an access for each operand of {func:?}");
            (access.iter().map(|access| reach(access, shape)).collect(), size(shape))
        }
        Op::Fold(_, axis) => (smallvec![along(axis, axis.len)], along(axis, 1)),
        Op::Scan(_, axis) => (smallvec![along(axis, axis.len)], along(axis, axis.len)),
        Op::Kth { axis, each, shifted } => {
            let needed = [along(axis, axis.len), if *each { along(axis, 1) } else { 1 }, axis.len];
            (needed[..2 + usize::from(*shifted)].into(), along(axis, 1))
        }
        Op::Order { len } => (smallvec![*len], *len),
        &Op::Product { rows, len, columns, .. } => {
            (smallvec![size(&[rows, len]), size(&[len, columns])], size(&[rows, columns]))
        }
        Op::Gather { axis, count } | Op::Scatter { axis, count } => {
            let (all, picked) = (along(axis, axis.len), along(axis, *count));
            assert!(axis.len > 0 || picked == 0, "an empty axis has no positions");
            match op {
                Op::Gather { .. } => (smallvec![all, *count], picked),
                _ => (smallvec![all, *count, picked], all),
            }
        }
        Op::Concat(lengths) => (lengths[..].into(), lengths.iter().copied().fold(0, usize::saturating_add)),
        Op::Draw { sampler: Sampler::Gamma | Sampler::Poisson, len } => (smallvec![*len], *len),
        Op::Draw { sampler: Sampler::Binomial, len } => (smallvec![*len, *len], *len),
        Op::Draw { .. } | Op::Permutation { .. } | Op::Key | Op::SaveStream => (smallvec![], op.size()),
        Op::RestoreStream => (smallvec![4], 0),
        Op::DeriveStream => (smallvec![1, 1], 0),
    }
}

/// Plans any operation but a `Map`. The result is at least as wide as each operand.
pub fn plan(op: &Op, args: &[Operand], out: Operand, masked: bool) -> Step {
    if op.uses_stream() {
        return draw::plan(op, args, out);
    }
    if op.size() == 0 {
        return Step::scalar(|_| 0);
    }
    let only_moves = matches!(op, Op::Gather { .. } | Op::Scatter { .. } | Op::Concat(_));
    if out.varies() && !only_moves && !args.iter().any(|arg| arg.varies()) {
        let once = Buffer::new(op.size());
        let step = plan(op, args, Operand { start: once.start(), width: 1 }, false);
        return index::spread(step, once, op.size(), out);
    }
    match *op {
        Op::Fold(fold, axis) => fold::plan(fold, axis, false, args[0], out),
        Op::Scan(fold, axis) => fold::plan(fold, axis, true, args[0], out),
        Op::Kth { axis, each, .. } => kth::plan_kth(axis, each, args, out),
        Op::Order { len } => order::plan(len, args[0], out),
        Op::Product { pairing, rows, len, columns } => {
            product::plan(pairing, [rows, len, columns], args[0], args[1], out)
        }
        Op::Gather { axis, count } => Step::new(Gather { axis, count, values: args[0], positions: args[1], out }),
        Op::Scatter { axis, count } => {
            Step::new(Scatter { axis, count, values: args[0], positions: args[1], new: args[2], out, masked })
        }
        Op::Concat(ref lengths) => {
            Step::new(Concat { parts: args.iter().copied().zip(lengths.iter().copied()).collect(), out })
        }
        _ => unreachable!("{op:?} is planned as a chain"),
    }
}
