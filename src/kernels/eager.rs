//! Operations that are performed at once, on slices.

use smallvec::{SmallVec, smallvec};

use super::chain::{self, Link, Value};
use super::element::brief;
use super::index::Scatter;
use super::lengthy::{self, is_lengthy};
use super::op::{Access, Axis, Binary, Func, Op};
use super::plan::{plan, sizes};
use super::step::{Lanes, Operand};
use super::stream::Stream;
use super::vector::Numbers;

/// Up to this many elements, one at a time is quicker than planning a chain.
const FEW: usize = 8;

/// A function of single numbers, or `None` if it faults. Operands that it does not take are ignored.
#[inline]
pub fn scalar(func: Func, operands: [f64; 3]) -> Option<f64> {
    if is_lengthy(func) {
        return Some(lengthy::scalar(func, operands[0], operands[1]));
    }
    let (value, fault) = brief(func, operands);
    (!fault.any()).then_some(value)
}

/// Checks the operands' sizes, and gives the result's.
fn checked_size(op: &Op, args: &[&[f64]]) -> usize {
    let (needed, size) = sizes(op);
    let fit = args.len() == needed.len() && args.iter().zip(needed).all(|(arg, needed)| arg.len() >= needed);
    assert!(fit, "the operands do not fit {op:?}");
    size
}

fn few(func: Func, access: &[Access], args: &[&[f64]], size: usize) -> Option<Vec<f64>> {
    let mut result = Vec::with_capacity(size);
    for element in 0..size {
        let mut operands = [0.0; 3];
        for ((operand, access), arg) in operands.iter_mut().zip(access).zip(args) {
            *operand = arg[if let Access::One(only) = access { *only } else { element }];
        }
        result.push(scalar(func, operands)?);
    }
    Some(result)
}

/// The result of an operation, or `None` if it faults.
///
/// # Panics
/// If the operands are fewer, more or shorter than the operation says.
pub fn apply(op: &Op, args: &[&[f64]], stream: &mut Stream) -> Option<Vec<f64>> {
    let size = checked_size(op, args);
    if let Op::Map { func, access, .. } = op
        && size <= FEW
        && !access.iter().any(|access| matches!(access, Access::Strided { .. }))
    {
        return few(*func, access, args, size);
    }
    let mut result = Vec::with_capacity(size);
    let out = Operand { start: result.as_mut_ptr(), width: 1 };
    let args: SmallVec<[Operand; 3]> = args.iter().map(|arg| Operand::uniform(arg)).collect();
    let mut step = match op {
        Op::Map { func, shape, access } => {
            let args = args.iter().map(|&arg| Value::Memory(arg)).zip(access).collect();
            chain::plan(&[Link { func: *func, args, out: Value::Memory(out), masked: false }], shape, 1)
        }
        _ => plan(op, &args, out, false),
    };
    // SAFETY: the operands were checked and are still borrowed, and a step writes all of its result.
    unsafe {
        let faults = step.run(&mut Lanes::one(stream));
        result.set_len(size);
        (faults == 0).then_some(result)
    }
}

/// A binary function of `numbers` and `other`, in their place, with `numbers` as the operand of this `side`.
/// `other` is one number or as many. The function must not fault.
pub fn combine_in_place(op: Binary, side: usize, numbers: &mut [f64], other: &[f64]) {
    let (func, own) = (Func::Binary(op), Value::Memory(Operand { start: numbers.as_mut_ptr(), width: 1 }));
    assert!(!func.can_fault() && [1, numbers.len()].contains(&other.len()), "{op:?} cannot be done in place");
    let access = if other.len() == numbers.len() { Access::Same } else { Access::One(0) };
    let mut args: SmallVec<_> = smallvec![(Value::Memory(Operand::uniform(other)), &access)];
    args.insert(side, (own, &Access::Same));
    let mut step = chain::plan(&[Link { func, args, out: own, masked: false }], &[numbers.len()], 1);
    // SAFETY: the operands were checked, and are still borrowed.
    unsafe { step.run(&mut Lanes::one(&mut Stream([1; 4]))) };
}

/// `Op::Scatter` in place.
///
/// # Panics
/// If `values` or `new` is shorter than the axis and the positions imply.
pub fn scatter(axis: Axis, values: &mut [f64], positions: &[f64], new: &[f64]) {
    let count = positions.len();
    if checked_size(&Op::Scatter { axis, count }, &[values, positions, new]) == 0 {
        return;
    }
    let (out, positions, new) =
        (Operand { start: values.as_mut_ptr(), width: 1 }, Operand::uniform(positions), Operand::uniform(new));
    // SAFETY: the operands were checked.
    unsafe { Scatter { axis, count, values: out, positions, new, out, masked: false }.write(None) }
}
