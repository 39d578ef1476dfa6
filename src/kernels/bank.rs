//! A bank of lanes: their registers and streams, and the steps planned on them.

use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;

use super::chain::{self, Link, Value, fusable};
use super::element::is_true;
use super::memory::Buffer;
use super::op::{Access, Op};
use super::plan::{Located, plan, sizes};
use super::step::{Lanes, Operand, Row, Step, Streams, StreamsOf, all_lanes, dispatch, each_lane};
use super::stream::Stream;
use super::vector::{Eight, Vector, Wide};
use super::{BLOCK, MAX_WIDTH};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    /// An offset into the arena, of one value for all lanes.
    Uniform(usize),
    /// An offset into the arena, of a value laid out `[element][lane]`. It is quickest at a multiple of 8.
    Varying(usize),
    /// One of the bank's constants, which are uniform.
    Constant(usize),
    /// A value that lives only inside one chain, and varies if the chain does. Numbers start at 0.
    Temporary(usize),
}

/// An operation on places. The result is varying if an operand is or if it uses the lanes' streams,
/// and may be otherwise. It overlaps no operand, except that it may be a `Same` operand of a `Map`
/// or the first of a `Scatter`.
pub struct Call<'a> {
    pub op: &'a Op,
    pub args: SmallVec<[Place; 3]>,
    pub out: Place,
    /// Whether idle lanes of `out` must keep their values. Only for `Map` and `Scatter`.
    pub masked: bool,
}

/// Steps that always run together, from the one of index `first`.
pub struct Straight<'a> {
    pub first: usize,
    /// The calls of each step, and for each call the index of the last step that may read its result.
    pub steps: Vec<(Vec<Call<'a>>, Vec<usize>)>,
}

/// Its methods panic when given a place, a lane or a call that does not fit it.
pub struct Bank {
    width: usize,
    arena: Buffer,
    arena_len: usize,
    constants: Vec<Arc<Vec<f64>>>,
    /// Each with the index of the next: compiled code may do the work of several.
    steps: Vec<(Step, usize)>,
    /// The stream of a bank of one lane.
    stream: Box<Stream>,
    streams: Box<Streams>,
    /// The lanes that were last active, and their mask.
    mask: (u64, Box<Row>),
}

// SAFETY: steps hold only plain data and pointers, to memory that the bank owns or to constants,
// which it keeps alive and only reads.
unsafe impl Send for Bank {}

impl Bank {
    /// A bank of 1, `BLOCK` or `MAX_WIDTH` lanes, with an arena of so many zeros.
    pub fn new(width: usize, arena: usize, constants: Vec<Arc<Vec<f64>>>) -> Bank {
        assert!([1, BLOCK, MAX_WIDTH].contains(&width), "a bank cannot be {width} wide");
        let (stream, mut streams) = (Box::new(Stream::derive(0, 0.0)), Box::new(Streams([Row::ZERO; 4])));
        (0..width).for_each(|lane| streams.set(lane, *stream));
        let mask = (0, Box::new(Row::ZERO));
        Bank { width, arena: Buffer::new(arena), arena_len: arena, constants, steps: Vec::new(), stream, streams, mask }
    }

    /// Where `len` elements at a place lie.
    #[inline]
    fn locate(&self, place: Place, len: usize) -> Operand {
        let (offset, width) = match place {
            Place::Uniform(offset) => (offset, 1),
            Place::Varying(offset) => (offset, self.width),
            Place::Constant(index) => return Operand::uniform(&self.constants[index][..len]),
            Place::Temporary(_) => panic!("a temporary is used outside a chain"),
        };
        let end = len.saturating_mul(width).saturating_add(offset);
        assert!(len == 0 || end <= self.arena_len, "{len} elements at {place:?} pass the end of the arena");
        Operand { start: self.arena.start().wrapping_add(offset), width }
    }

    #[inline]
    fn locate_result(&self, place: Place, len: usize) -> Operand {
        assert!(len == 0 || !matches!(place, Place::Constant(_)), "a constant cannot be written");
        self.locate(place, len)
    }

    /// Plans one step, and gives its index. Several calls must be `fusable` maps, whose results are
    /// all varying or all uniform.
    pub fn add(&mut self, calls: &[Call]) -> usize {
        let step = match self.locate_step(calls) {
            Located::Chain { links, shape, width } => chain::plan(&links, &shape, width),
            Located::Other { op, args, out, masked } => plan(op, &args, out, masked),
        };
        self.steps.push((step, self.steps.len() + 1));
        self.steps.len() - 1
    }

    /// Replaces what it can of steps that were added by machine code, where this processor has a compiler.
    /// The results are the same, except those that no later step reads.
    pub fn compile(&mut self, runs: &[Straight]) {
        #[cfg(target_arch = "x86_64")]
        if super::step::uses_avx2() {
            let row = |row: &mut Row| Operand { start: row.0.as_mut_ptr(), width: self.width };
            let words = match self.width {
                1 => self.stream.0.each_mut().map(|word| Operand { start: std::ptr::from_mut(word).cast(), width: 1 }),
                _ => self.streams.0.each_mut().map(row),
            };
            let mut compiler = super::native::Compiler::new(row(&mut self.mask.1), words);
            for Straight { first, steps } in runs {
                let located = steps.iter().map(|(calls, last_reads)| (self.locate_step(calls), &last_reads[..]));
                compiler.add(*first, &located.collect::<Vec<_>>());
            }
            for (steps, code) in compiler.finish() {
                self.steps[steps.start] = (code, steps.end);
            }
        }
        #[cfg(not(target_arch = "x86_64"))]
        let _ = runs;
    }

    fn locate_step<'a>(&self, calls: &[Call<'a>]) -> Located<'a> {
        match calls {
            [call] if !matches!(call.op, Op::Map { .. }) => self.locate_call(call),
            _ => self.locate_chain(calls),
        }
    }

    fn locate_call<'a>(&self, call: &Call<'a>) -> Located<'a> {
        let (needed, size) = sizes(call.op);
        assert_eq!(call.args.len(), needed.len(), "the operands do not fit {:?}", call.op);
        let args: Vec<Operand> = call.args.iter().zip(needed).map(|(&place, len)| self.locate(place, len)).collect();
        let least_width =
            if call.op.uses_stream() { self.width } else { args.iter().map(|arg| arg.width).max().unwrap_or(1) };
        let out = match size {
            0 => Operand { start: self.arena.start(), width: self.width },
            _ => self.locate_result(call.out, size),
        };
        assert!(out.width >= least_width, "the result of {:?} must be varying", call.op);
        Located::Other { op: call.op, args, out, masked: call.masked }
    }

    fn locate_chain<'a>(&self, calls: &[Call<'a>]) -> Located<'a> {
        let ops: Vec<&Op> = calls.iter().map(|call| call.op).collect();
        let varies =
            calls.iter().any(|call| call.args.iter().chain([&call.out]).any(|p| matches!(p, Place::Varying(_))));
        let width = if varies { self.width } else { 1 };
        let mut links: Vec<Link> = Vec::new();
        for (index, call) in calls.iter().enumerate() {
            let Op::Map { func, access, .. } = call.op else { panic!("{:?} cannot be in a chain", call.op) };
            let (needed, size) = sizes(call.op);
            assert!(fusable(&ops[..index], call.op) && call.args.len() == needed.len(), "{:?} does not fit", call.op);
            let args = call.args.iter().zip(needed).zip(access).map(|((&place, len), access)| {
                // Where there is one element, all ways to read the first are the same.
                let access = if size == 1 && len == 1 { &Access::Same } else { access };
                let Place::Temporary(number) = place else { return (Value::Memory(self.locate(place, len)), access) };
                let written = links.iter().any(|link| link.out == Value::Temporary(number));
                assert!(written && *access == Access::Same, "a temporary is read as it was written");
                (Value::Temporary(number), access)
            });
            let args = args.collect();
            let out = match call.out {
                Place::Temporary(number) => Value::Temporary(number),
                place => {
                    let out = self.locate_result(place, size);
                    assert!(size == 0 || out.width == width, "the results of a varying chain must be varying");
                    Value::Memory(out)
                }
            };
            links.push(Link { func: *func, args, out, masked: call.masked });
        }
        Located::Chain { links, shape: chain::common_shape(ops.iter().copied()), width }
    }

    /// Runs steps in the lanes whose bits are set, and gives those of them that faulted.
    #[inline]
    pub fn run(&mut self, steps: Range<usize>, active: u64) -> u64 {
        let active = active & all_lanes(self.width);
        if active == 0 {
            return 0;
        }
        if self.width > 1 && self.mask.0 != active {
            self.set_mask(active);
        }
        let streams =
            if self.width == 1 { StreamsOf::One(&mut self.stream) } else { StreamsOf::Many(&mut self.streams) };
        let mut lanes = Lanes { active, mask: &self.mask.1, streams };
        let (mut at, mut faults) = (steps.start, 0);
        while at < steps.end {
            let (step, next) = &mut self.steps[at];
            // SAFETY: each step's operands were checked, in an arena and constants that have not moved.
            faults |= unsafe { step.run(&mut lanes) };
            at = *next;
        }
        faults & active
    }

    fn set_mask(&mut self, active: u64) {
        static MASKS: [[u64; 4]; 16] = {
            let (mut masks, mut index) = ([[0; 4]; 16], 0);
            while index < 64 {
                masks[index / 4][index % 4] = ((index / 4) as u64 >> (index % 4) & 1).wrapping_neg();
                index += 1;
            }
            masks
        };
        let (row, width) = (&mut *self.mask.1, self.width);
        dispatch!(W => W::enter(#[inline(always)] || {
            for (group, lanes) in row.0[..width].as_chunks_mut().0.iter_mut().enumerate() {
                *lanes = MASKS[(active >> (4 * group)) as usize % MASKS.len()].map(f64::from_bits);
            }
        }));
        self.mask.0 = active;
    }

    /// The lanes in which one boolean is true.
    #[inline]
    pub fn truth(&self, place: Place) -> u64 {
        let Operand { start, width } = self.locate(place, 1);
        if width == 1 {
            // SAFETY: `locate` checked the element.
            return if unsafe { *start } != 0.0 { all_lanes(self.width) } else { 0 };
        }
        dispatch!(W => W::enter(#[inline(always)] || {
            let mut lanes = 0;
            for block in 0..width / BLOCK {
                // SAFETY: `locate` checked the element's lanes.
                lanes |= is_true(unsafe { Eight::<W>::load(start.add(block * BLOCK)) }).bitmask() << (block * BLOCK);
            }
            lanes
        }))
    }

    /// Sets a lane's value; at a uniform place, every lane's.
    #[inline]
    pub fn write(&mut self, place: Place, lane: usize, values: &[f64]) {
        assert!(lane < self.width);
        let to = self.locate_result(place, values.len());
        // SAFETY: `locate` checked the elements, which `values` cannot borrow.
        unsafe {
            if !to.varies() {
                return to.start.copy_from_nonoverlapping(values.as_ptr(), values.len());
            }
            values.iter().enumerate().for_each(|(element, value)| *to.at(element, lane) = *value);
        }
    }

    #[inline]
    pub fn read(&self, place: Place, lane: usize, out: &mut [f64]) {
        assert!(lane < self.width);
        self.read_lanes(place, out.len(), 1 << lane, out, |_| 0);
    }

    /// Reads `size` elements of each of these lanes to the place that `row` gives it in `out`.
    #[inline]
    pub fn read_lanes(&self, place: Place, size: usize, lanes: u64, out: &mut [f64], row: impl Fn(usize) -> usize) {
        let from = self.locate(place, size);
        for lane in each_lane(lanes & all_lanes(self.width)) {
            for (element, value) in out[row(lane) * size..][..size].iter_mut().enumerate() {
                // SAFETY: `locate` checked the elements.
                *value = unsafe { *from.at(element, lane) };
            }
        }
    }

    pub fn stream(&self, lane: usize) -> Stream {
        assert!(lane < self.width);
        if self.width == 1 { *self.stream } else { self.streams.get(lane) }
    }

    #[inline]
    pub fn set_stream(&mut self, lane: usize, stream: Stream) {
        assert!(lane < self.width);
        if self.width == 1 { *self.stream = stream } else { self.streams.set(lane, stream) }
    }
}
