//! Lays operands out as their result is, so that a kernel can go through all elements and lanes as one run.

use smallvec::smallvec;

use super::chain::{self, Link, Value};
use super::memory::Buffer;
use super::op::{Access, Func, Unary};
use super::step::{Operand, Step};
use super::vector::Vector;

/// Numbers in the order of a result's, or one number for them all.
#[derive(Clone, Copy)]
pub struct Flat {
    pub start: *const f64,
    pub splat: bool,
}

impl Flat {
    /// # Safety
    /// The result must have a vector at `at`.
    #[inline(always)]
    pub unsafe fn get<V: Vector>(self, at: usize) -> V {
        // SAFETY: the caller's promise.
        unsafe { if self.splat { V::splat(*self.start) } else { V::load(self.start.add(at)) } }
    }
}

/// The copies that go before and after a kernel.
pub struct Staging<'a> {
    shape: &'a [usize],
    width: usize,
    before: Vec<Step>,
    after: Vec<Step>,
    buffers: Vec<Buffer>,
}

impl<'a> Staging<'a> {
    pub fn new(shape: &'a [usize], width: usize) -> Staging<'a> {
        Staging { shape, width, before: vec![], after: vec![], buffers: vec![] }
    }

    fn copy(&self, from: Operand, access: &Access, to: Operand, masked: bool) -> Step {
        let (func, args) = (Func::Unary(Unary::Copy), smallvec![(Value::Memory(from), access)]);
        chain::plan(&[Link { func, args, out: Value::Memory(to), masked }], self.shape, self.width)
    }

    /// Room of the result's size.
    pub fn scratch(&mut self) -> Operand {
        let buffer = Buffer::new(self.shape.iter().product::<usize>() * self.width);
        let start = buffer.start();
        self.buffers.push(buffer);
        Operand { start, width: self.width }
    }

    pub fn operand(&mut self, operand: Operand, access: &Access) -> Flat {
        let single = self.shape.iter().all(|len| *len == 1);
        match *access {
            Access::Same if operand.width == self.width => Flat { start: operand.start, splat: false },
            Access::Same if single => Flat { start: operand.start, splat: true },
            Access::One(element) if single || !operand.varies() => {
                Flat { start: operand.at(element, 0), splat: !operand.varies() }
            }
            _ => {
                let copy = self.scratch();
                self.before.push(self.copy(operand, access, copy, false));
                Flat { start: copy.start, splat: false }
            }
        }
    }

    /// Where a kernel that writes every lane is to put its result.
    pub fn result(&mut self, out: Operand, masked: bool) -> Operand {
        if !masked || !out.varies() {
            return out;
        }
        let unmasked = self.scratch();
        self.after.push(self.copy(unmasked, &Access::Same, out, true));
        unmasked
    }

    pub fn then(&mut self, step: Step) {
        self.before.push(step);
    }

    /// One step that does it all.
    pub fn finish(self) -> Step {
        let (mut steps, buffers) = (self.before, self.buffers);
        steps.extend(self.after);
        if steps.len() == 1 && buffers.is_empty() {
            return steps.remove(0);
        }
        Step::scalar(move |lanes| {
            let _kept = &buffers;
            // SAFETY: they were planned with this step, and on buffers that it keeps.
            steps.iter_mut().fold(0, |faults, step| faults | unsafe { step.run(lanes) })
        })
    }
}
