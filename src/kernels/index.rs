//! Operations that only move elements: gather, scatter and concatenation.

use super::math::ROUNDER;
use super::op::Axis;
use super::step::{Kernel, Lanes, Operand, Row, Step, all_lanes, each_lane};
use super::vector::{Numbers, Wide};

/// The position that stands for any number, on an axis of `len` elements.
#[inline(always)]
pub fn nearest<V: Numbers>(positions: V, len: usize) -> V {
    let one = V::splat(1.0);
    one.less_equal(positions).select(positions.floor(), one).raw_min(V::splat(len as f64))
}

/// The offsets, as bits, of positions along an axis of `len` elements `stride` apart.
#[inline(always)]
fn offsets<V: Numbers>(positions: V, len: usize, stride: usize) -> V {
    let scaled = nearest(positions, len).mul(V::splat(stride as f64));
    scaled.add(V::splat(ROUNDER - stride as f64)).xor(V::splat(ROUNDER))
}

#[inline(always)]
fn offset(position: f64, len: usize, stride: usize) -> usize {
    ((position as i64).min(len as i64).max(1) - 1) as usize * stride
}

/// Copies `len` elements for all lanes. `from` is as wide as `to`, or uniform.
///
/// # Safety
/// The elements must exist.
#[inline(always)]
pub unsafe fn copy(from: Operand, first: usize, to: Operand, target: usize, len: usize) {
    // SAFETY: the caller's promise.
    unsafe {
        if from.width != to.width {
            for element in 0..len {
                let (value, lanes) = (*from.at(first + element, 0), to.at(target + element, 0));
                (0..to.width).for_each(|lane| *lanes.add(lane) = value);
            }
        } else if len * to.width == 1 {
            *to.at(target, 0) = *from.at(first, 0);
        } else {
            std::ptr::copy(from.at(first, 0), to.at(target, 0), len * to.width);
        }
    }
}

pub struct Concat {
    pub parts: Vec<(Operand, usize)>,
    pub out: Operand,
}

impl Kernel for Concat {
    #[inline(always)]
    unsafe fn run<W: Wide>(&mut self, _: &mut Lanes) -> u64 {
        let mut target = 0;
        for &(part, len) in &self.parts {
            // SAFETY: the result is as long as all the parts.
            unsafe { copy(part, 0, self.out, target, len) };
            target += len;
        }
        0
    }
}

#[derive(Clone, Copy)]
pub struct Gather {
    pub axis: Axis,
    pub count: usize,
    pub values: Operand,
    pub positions: Operand,
    pub out: Operand,
}

impl Gather {
    /// Copies `inner` elements to each of four lanes, each from its own start.
    #[inline(always)]
    unsafe fn four_lanes<W: Wide>(self, [a, b, c, d]: [*const f64; 4], to: *mut f64) {
        let (inner, width) = (self.axis.inner, self.out.width);
        let mut element = 0;
        // SAFETY: the caller has `inner` elements at each start and at `to`.
        unsafe {
            while !self.values.varies() && element + 2 <= inner {
                let (first, second) = W::unzip([a.add(element), b.add(element), c.add(element), d.add(element)]);
                first.store(to.add(element * width));
                second.store(to.add((element + 1) * width));
                element += 2;
            }
            while element < inner {
                let at = element * self.values.width;
                W::from_array([*a.add(at), *b.add(at), *c.add(at), *d.add(at)]).store(to.add(element * width));
                element += 1;
            }
        }
    }
}

impl Kernel for Gather {
    #[inline(always)]
    unsafe fn run<W: Wide>(&mut self, _: &mut Lanes) -> u64 {
        let this @ Gather { axis: Axis { outer, len, inner }, count, values, positions, out } = *self;
        // SAFETY: offsets stay inside the axis, whatever the positions are.
        unsafe {
            if !out.varies() && inner == 1 {
                for plane in 0..outer {
                    for pick in 0..count {
                        let index = offset(*positions.start.add(pick), len, 1);
                        *out.start.add(plane * count + pick) = *values.start.add(plane * len + index);
                    }
                }
                return 0;
            }
            if !positions.varies() {
                for plane in 0..outer {
                    for pick in 0..count {
                        let first = plane * len * inner + offset(*positions.at(pick, 0), len, inner);
                        copy(values, first, out, (plane * count + pick) * inner, inner);
                    }
                }
                return 0;
            }
            let mut starts = std::mem::MaybeUninit::<Row>::uninit();
            let starts = starts.as_mut_ptr().cast::<f64>();
            let next_lane = usize::from(values.varies());
            for pick in 0..count {
                for lane in (0..out.width).step_by(W::LEN) {
                    offsets(W::load(positions.at(pick, lane)), len, inner * values.width).store(starts.add(lane));
                }
                for plane in 0..outer {
                    let (first, to) = (values.at(plane * len * inner, 0), out.at((plane * count + pick) * inner, 0));
                    for lane in (0..out.width).step_by(W::LEN) {
                        let start = |lane: usize| {
                            first.add((*starts.add(lane)).to_bits() as usize + lane * next_lane).cast_const()
                        };
                        this.four_lanes::<W>(
                            [start(lane), start(lane + 1), start(lane + 2), start(lane + 3)],
                            to.add(lane),
                        );
                    }
                }
            }
        }
        0
    }
}

#[derive(Clone, Copy)]
pub struct Scatter {
    pub axis: Axis,
    pub count: usize,
    pub values: Operand,
    pub positions: Operand,
    pub new: Operand,
    pub out: Operand,
    pub masked: bool,
}

impl Scatter {
    /// Writes the new values of one lane, or of every lane if the positions are uniform.
    ///
    /// # Safety
    /// The operands must be of the sizes that `Op::Scatter` implies.
    #[inline(always)]
    pub unsafe fn write(self, lane: Option<usize>) {
        let Scatter { axis: Axis { outer, len, inner }, count, positions, new, out, .. } = self;
        for pick in 0..count {
            // SAFETY: offsets stay inside the axis, whatever the positions are.
            unsafe {
                let offset = offset(*positions.at(pick, lane.unwrap_or(0)), len, inner);
                for plane in 0..outer {
                    let (first, target) = ((plane * count + pick) * inner, plane * len * inner + offset);
                    match lane {
                        Some(lane) => (0..inner).for_each(|at| *out.at(target + at, lane) = *new.at(first + at, lane)),
                        None => copy(new, first, out, target, inner),
                    }
                }
            }
        }
    }
}

impl Kernel for Scatter {
    #[inline(always)]
    unsafe fn run<W: Wide>(&mut self, lanes: &mut Lanes) -> u64 {
        let this @ Scatter { axis, values, out, .. } = *self;
        let everyone = !this.masked || !out.varies() || lanes.active == all_lanes(out.width);
        let size = axis.outer * axis.len * axis.inner;
        // SAFETY: the caller's promise.
        unsafe {
            if values != out && everyone {
                copy(values, 0, out, 0, size);
            } else if values != out {
                for element in 0..size {
                    for lane in (0..out.width).step_by(W::LEN) {
                        let to = out.at(element, lane);
                        lanes.mask.get::<W>(lane).overwrite(values.lanes(element, lane), W::load(to)).store(to);
                    }
                }
            }
            if everyone && !this.positions.varies() {
                this.write(None);
            } else if this.positions.varies() && (axis.outer, this.count, axis.inner) == (1, 1, 1) {
                let mut targets = Row::ZERO;
                for lane in (0..out.width).step_by(W::LEN) {
                    targets.set(lane, offsets(W::load(this.positions.at(0, lane)), axis.len, out.width));
                }
                for lane in each_lane(lanes.active) {
                    *out.start.add(targets.0[lane].to_bits() as usize + lane) = *this.new.at(0, lane);
                }
            } else {
                for lane in each_lane(lanes.active) {
                    this.write(Some(lane));
                }
            }
        }
        0
    }
}

/// A step that computes a uniform value into `from`, followed by a copy of it to every lane.
pub fn spread(mut step: Step, from: super::memory::Buffer, len: usize, out: Operand) -> Step {
    Step::scalar(move |lanes| {
        // SAFETY: the inner step was planned with this one, and the buffer holds its result.
        unsafe {
            let faults = step.run(lanes);
            copy(Operand { start: from.start(), width: 1 }, 0, out, 0, len);
            faults
        }
    })
}
