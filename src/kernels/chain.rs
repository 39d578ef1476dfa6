//! Plans a chain of element-wise operations into instructions, and walks its blocks.

use smallvec::{SmallVec, smallvec};

use super::BLOCK;
use super::lengthy::{self, is_lengthy};
use super::machine::{Block, Code, Form, Instruction, Source, execute};
use super::memory::Buffer;
use super::op::{Access, Binary, Dims, Func, Op, Unary};
use super::step::{Kernel, Lanes, Operand, Step, all_lanes};
use super::vector::Wide;

/// The most operands that a function has.
const MAX_OPERANDS: usize = 3;

#[derive(Clone, Copy, PartialEq)]
pub enum Value {
    Memory(Operand),
    Temporary(usize),
}

/// One operation of a chain.
pub struct Link<'a> {
    pub func: Func,
    pub args: SmallVec<[(Value, &'a Access); MAX_OPERANDS]>,
    pub out: Value,
    pub masked: bool,
}

fn strided_shape(op: &Op) -> Option<&Dims> {
    match op {
        Op::Map { shape, access, .. } if access.iter().any(|a| matches!(a, Access::Strided { .. })) => Some(shape),
        _ => None,
    }
}

/// Whether it is an element-wise function of a few instructions. Only those share a chain.
pub fn is_brief(op: &Op) -> bool {
    matches!(op, Op::Map { func, .. } if !is_lengthy(*func))
}

/// Whether, by shape alone, a `Map` may join a chain of them.
///
/// A chain runs block by block. So a place that one of its calls writes may be read by the others
/// only with `Access::Same`, unless the chain's size is 1.
pub fn fusable(chain: &[&Op], next: &Op) -> bool {
    let shape = strided_shape(next);
    matches!(next, Op::Map { .. })
        && chain.iter().all(|op| {
            is_brief(op)
                && is_brief(next)
                && op.size() == next.size()
                && strided_shape(op).zip(shape).is_none_or(|(a, b)| a == b)
        })
}

/// The shape that a chain is walked in.
pub fn common_shape<'a>(ops: impl Iterator<Item = &'a Op> + Clone) -> Dims {
    let size = ops.clone().next().map_or(0, Op::size);
    ops.filter_map(strided_shape).next().cloned().unwrap_or_else(|| smallvec![size])
}

/// A loop over blocks: the last of the axes of the shape that it stands for, and its length.
#[derive(Clone, Copy)]
struct Loop {
    axis: Option<usize>,
    len: usize,
}

pub fn stride(access: &Access, shape: &[usize], axis: Option<usize>) -> usize {
    match (access, axis) {
        (Access::Same, Some(axis)) => shape[axis + 1..].iter().product(),
        (Access::Strided { strides, .. }, Some(axis)) => strides[axis],
        _ => 0,
    }
}

/// At least two loops, outermost first. Axes that every operand crosses evenly share one.
fn loops(links: &[Link], shape: &[usize]) -> SmallVec<[Loop; 4]> {
    let mut loops: SmallVec<[Loop; 4]> = SmallVec::new();
    for (axis, &len) in shape.iter().enumerate().filter(|(_, len)| **len != 1) {
        let (axis, mut accesses) = (Some(axis), links.iter().flat_map(|link| &link.args).map(|arg| arg.1));
        match loops.last_mut() {
            Some(last) if accesses.all(|a| stride(a, shape, last.axis) == stride(a, shape, axis) * len) => {
                *last = Loop { axis, len: last.len * len }
            }
            _ => loops.push(Loop { axis, len }),
        }
    }
    while loops.len() < 2 {
        loops.insert(0, Loop { axis: None, len: 1 });
    }
    loops
}

type Program = SmallVec<[Instruction; 6]>;

struct Planner<'a> {
    shape: &'a [usize],
    outer: &'a [Loop],
    rows: Loop,
    columns: Loop,
    width: usize,
    /// A block for each operand that has to be collected, then one for each temporary.
    scratch: *mut f64,
    program: Program,
    /// For each instruction, its stride in each outer loop.
    outer_strides: Vec<usize>,
}

/// An operand that is ready to be read by an instruction.
type Ready<'a> = (Source, Option<(Operand, &'a Access)>);

impl Planner<'_> {
    fn scratch_block(&self, number: usize) -> Ready<'static> {
        let start = self.scratch.wrapping_add(number * BLOCK);
        (Source { start, row_stride: 0, column_stride: 0, lane_bits: 0, splat: false }, None)
    }

    fn emit(&mut self, code: Code, (source, origin): Ready) {
        self.program.push(Instruction { code, source });
        let strides = self.outer.iter().map(|outer| match origin {
            Some((operand, access)) => stride(access, self.shape, outer.axis) * operand.width,
            None => 0,
        });
        self.outer_strides.extend(strides);
    }

    fn ready<'a>(&mut self, (value, access): (Value, &'a Access), position: usize) -> Ready<'a> {
        let operand = match value {
            Value::Memory(operand) => operand,
            Value::Temporary(number) => return self.scratch_block(MAX_OPERANDS + number),
        };
        let (Access::One(offset) | Access::Strided { offset, .. }) = *access else {
            return self.strided(operand, access, 0, position);
        };
        self.strided(operand, access, offset, position)
    }

    fn strided<'a>(&mut self, operand: Operand, access: &'a Access, offset: usize, position: usize) -> Ready<'a> {
        let column_stride = stride(access, self.shape, self.columns.axis) * operand.width;
        let source = Source {
            start: operand.at(offset, 0),
            row_stride: stride(access, self.shape, self.rows.axis) * operand.width,
            column_stride,
            lane_bits: if operand.varies() { !0 } else { 0 },
            splat: if self.width > 1 { !operand.varies() } else { column_stride == 0 },
        };
        let ready = (source, Some((operand, access)));
        if self.width > 1 || column_stride <= 1 {
            return ready;
        }
        let collected = self.scratch_block(position);
        self.emit(Code::Collect, ready);
        self.emit(Code::Operand, collected);
        collected
    }

    /// Computes a link into the accumulator, which may already hold one of its operands.
    fn compute(&mut self, link: &Link, held: Option<usize>) {
        let func = link.func;
        if held.is_none() {
            let first = self.ready(link.args[0], 0);
            self.emit(if first.0.splat { Code::LoadSplat } else { Code::Load }, first);
        }
        let brief = |swapped, splat| Code::of(Form { func, swapped, splat }).expect("the function is brief");
        match func {
            Func::Unary(Unary::Copy) => {}
            Func::Unary(_) => self.emit(brief(false, false), self.scratch_block(0)),
            Func::Binary(binary) => {
                let other = self.ready(link.args[1 - held.unwrap_or(0)], 1);
                let swapped = held == Some(1) && !commutes(binary);
                self.emit(brief(swapped, other.0.splat), other);
            }
            Func::Select => {
                let (yes, no) = (self.ready(link.args[1], 1), self.ready(link.args[2], 2));
                self.emit(Code::Select, yes);
                self.emit(Code::Operand, no);
            }
        }
    }
}

fn commutes(binary: Binary) -> bool {
    use Binary::*;
    matches!(binary, Add | Multiply | Min | Max | Equal | NotEqual | And | Or)
}

/// Which operand of a link can stay in the accumulator from the link before it.
fn held_operand(before: &Link, link: &Link) -> Option<usize> {
    let either_order = match link.func {
        Func::Binary(binary) => {
            commutes(binary) || Code::of(Form { func: link.func, swapped: true, splat: false }).is_some()
        }
        _ => false,
    };
    let candidates = if either_order { 2 } else { 1 };
    link.args[..candidates].iter().position(|&(value, access)| value == before.out && *access == Access::Same)
}

/// How often a temporary is read before it is next written.
fn reads(temporary: Value, later: &[Link]) -> usize {
    let end = later.iter().position(|link| link.out == temporary).map_or(later.len(), |last| last + 1);
    later[..end].iter().flat_map(|link| &link.args).filter(|arg| arg.0 == temporary).count()
}

/// Plans links whose results are `width` wide and of the size of `shape`.
pub fn plan(links: &[Link], shape: &[usize], width: usize) -> Step {
    if shape.contains(&0) {
        return Step::scalar(|_| 0);
    }
    if is_lengthy(links[0].func) {
        return lengthy::plan(&links[0], shape, width);
    }
    if let Some(step) = (links.len() > 1).then(|| super::outer::plan(links, shape, width)).flatten() {
        return step;
    }
    let loops = loops(links, shape);
    let [outer @ .., rows, columns] = &loops[..] else { unreachable!("there are two loops") };
    let blocks = links.iter().map(|link| match link.out {
        Value::Temporary(number) => MAX_OPERANDS + number + 1,
        _ if link.args.iter().any(|arg| stride(arg.1, shape, columns.axis) > 1) => MAX_OPERANDS,
        _ => 0,
    });
    let scratch = Buffer::new(blocks.max().unwrap_or(0) * BLOCK);
    let (program, outer_strides) = (Program::new(), Vec::new());
    let mut planner = Planner {
        shape,
        outer,
        rows: *rows,
        columns: *columns,
        width,
        scratch: scratch.start(),
        program,
        outer_strides,
    };
    let mut held = None;
    for (index, link) in links.iter().enumerate() {
        planner.compute(link, held);
        let later = &links[index + 1..];
        held = later.first().and_then(|next| held_operand(link, next));
        let in_memory = matches!(link.out, Value::Memory(_));
        if in_memory || reads(link.out, later) > usize::from(held.is_some()) {
            let to = planner.ready((link.out, &Access::Same), 0);
            planner.emit(if in_memory && link.masked && width > 1 { Code::StoreMasked } else { Code::Store }, to);
        }
    }
    let Planner { program, outer_strides, .. } = planner;
    let walk = Walk {
        program,
        rows: rows.len,
        columns: columns.len,
        width,
        outer: outer.iter().map(|outer| outer.len).collect(),
        outer_strides,
        _scratch: scratch,
    };
    match (width, shape.iter().product()) {
        (1, 1) => Step::new(Single(walk)),
        (1, _) => Step::new(AlongElements(walk)),
        _ => Step::new(AcrossLanes(walk)),
    }
}

/// A planned chain: instructions for planes of `rows x columns`, and the loops over those planes.
struct Walk {
    program: Program,
    rows: usize,
    columns: usize,
    width: usize,
    outer: Vec<usize>,
    outer_strides: Vec<usize>,
    _scratch: Buffer,
}

impl Walk {
    /// Moves the instructions on to the next plane and gives true, or back to the first and gives false.
    #[inline(always)]
    fn next_plane(&mut self, planes_done: &mut usize) -> bool {
        *planes_done += 1;
        !self.outer.is_empty() && self.carry(*planes_done)
    }

    fn carry(&mut self, mut planes_done: usize) -> bool {
        for (level, &len) in self.outer.iter().enumerate().rev() {
            let wraps = planes_done.is_multiple_of(len);
            for (instruction, strides) in self.program.iter_mut().zip(self.outer_strides.chunks(self.outer.len())) {
                let (start, stride) = (&mut instruction.source.start, strides[level]);
                *start = if wraps { start.wrapping_sub(stride * (len - 1)) } else { start.wrapping_add(stride) };
            }
            if !wraps {
                return true;
            }
            planes_done /= len;
        }
        false
    }
}

const FIRST: Block = Block { row: 0, column: 0, lane: 0, len: 1, mask: std::ptr::null() };

/// A uniform fault is a fault in every lane.
#[inline(always)]
fn in_every_lane(faults: u64) -> u64 {
    if faults == 0 { 0 } else { !0 }
}

/// A uniform chain of one element.
struct Single(Walk);

impl Kernel for Single {
    #[inline(always)]
    unsafe fn run<W: Wide>(&mut self, _: &mut Lanes) -> u64 {
        // SAFETY: every operand has this one element.
        in_every_lane(unsafe { execute::<f64, 1>(&self.0.program, FIRST) })
    }
}

/// A uniform chain, whose blocks are runs of columns.
struct AlongElements(Walk);

impl Kernel for AlongElements {
    #[inline(always)]
    unsafe fn run<W: Wide>(&mut self, _: &mut Lanes) -> u64 {
        const SHORT: usize = 8;
        let (walk, mut faults, mut planes_done) = (&mut self.0, 0, 0);
        loop {
            let (program, columns) = (&walk.program[..], walk.columns);
            for row in 0..walk.rows {
                let mut column = 0;
                while column < columns {
                    // A block leaves either nothing, or enough for another of its kind.
                    let left = columns - column;
                    let fitting = |most: usize| if left <= most { left } else { most.min(left - most / 2) };
                    let mut block = Block { row, column, ..FIRST };
                    // SAFETY: the block lies in its row, and fills at least half of the registers.
                    faults |= unsafe {
                        if left >= BLOCK / 2 {
                            block.len = fitting(BLOCK);
                            execute::<W, { BLOCK / 4 }>(program, block)
                        } else if left >= SHORT / 2 {
                            block.len = fitting(SHORT);
                            execute::<W, { SHORT / 4 }>(program, block)
                        } else {
                            execute::<f64, 1>(program, block)
                        }
                    };
                    column += block.len;
                }
            }
            if !walk.next_plane(&mut planes_done) {
                return in_every_lane(faults);
            }
        }
    }
}

/// A varying chain, whose blocks are the lanes of one element.
struct AcrossLanes(Walk);

impl Kernel for AcrossLanes {
    #[inline(always)]
    unsafe fn run<W: Wide>(&mut self, lanes: &mut Lanes) -> u64 {
        let (walk, mut faults, mut planes_done) = (&mut self.0, 0, 0);
        loop {
            let program = &walk.program[..];
            for lane in (0..walk.width / BLOCK).map(|block| block * BLOCK) {
                let mask = match lanes.active_in_block(lane) {
                    0 => continue,
                    active if active == all_lanes(BLOCK) => std::ptr::null(),
                    _ => lanes.mask.0.as_ptr().wrapping_add(lane),
                };
                for row in 0..walk.rows {
                    for column in 0..walk.columns {
                        let block = Block { row, column, lane, len: BLOCK, mask };
                        // SAFETY: the element and its lanes exist.
                        faults |= unsafe { execute::<W, { BLOCK / 4 }>(program, block) } << lane;
                    }
                }
            }
            if !walk.next_plane(&mut planes_done) {
                return faults;
            }
        }
    }
}
