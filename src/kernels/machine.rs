//! The accumulator machine that runs element-wise chains. It holds one block of values in
//! registers, and takes it through a list of instructions.

use super::element::{Brief, briefs, pick};
use super::op::{Binary, Func, Unary};
use super::vector::Vector;

#[derive(Clone, Copy, Debug)]
pub struct Instruction {
    pub code: Code,
    pub source: Source,
}

/// Where an instruction's operand lies, for each block.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Source {
    pub start: *mut f64,
    pub row_stride: usize,
    pub column_stride: usize,
    /// All bits set if each lane has its own value, and otherwise none.
    pub lane_bits: usize,
    /// Whether one number stands for the whole block.
    pub splat: bool,
}

/// Which block is being worked on.
#[derive(Clone, Copy)]
pub struct Block {
    pub row: usize,
    pub column: usize,
    pub lane: usize,
    /// The first half of the registers hold its start and the rest hold its end. They overlap if
    /// it is short, so that one pass serves any length from a half to all of the registers.
    pub len: usize,
    /// The mask of its active lanes, or null if all are active.
    pub mask: *const f64,
}

impl Source {
    #[inline(always)]
    pub fn at(&self, block: Block) -> *mut f64 {
        let offset =
            block.row.wrapping_mul(self.row_stride).wrapping_add(block.column.wrapping_mul(self.column_stride));
        self.start.wrapping_add(offset).wrapping_add(block.lane & self.lane_bits)
    }
}

impl Block {
    /// Where the values of one of `R` registers lie in the block.
    #[inline(always)]
    fn offset<V: Vector, const R: usize>(self, register: usize) -> usize {
        if register < R / 2 { register * V::LEN } else { self.len.wrapping_sub((R - register) * V::LEN) }
    }

    #[inline(always)]
    unsafe fn load<V: Vector, const R: usize>(self, from: *const f64, splat: bool, register: usize) -> V {
        // SAFETY: the caller has a block, or for a splat one number, at `from`.
        unsafe { if splat { V::splat(*from) } else { V::load(from.add(self.offset::<V, R>(register))) } }
    }

    /// Applies a brief function to the registers and an operand, and gives the bits of its faults.
    #[inline(always)]
    unsafe fn apply<F: Brief, V: Vector, const R: usize>(self, held: &mut [V; R], form: Form, from: *const f64) -> u64 {
        // SAFETY (of both uses): the caller has the operand at `from`.
        macro_rules! outcome {
            ($register:expr) => {{
                let own = held[$register];
                let other = match form.func {
                    Func::Binary(_) => unsafe { self.load::<V, R>(from, form.splat, $register) },
                    _ => own,
                };
                let (a, b) = if form.swapped { (other, own) } else { (own, other) };
                F::of(a, b)
            }};
        }
        let mut faults = 0;
        if form.func.can_fault() {
            let mut any = V::splat(0.0);
            if form.func == Func::Unary(Unary::CheckNumber) {
                // One comparison looks at two registers.
                for register in 0..R.div_ceil(2) {
                    any = any.or(held[register].unordered(held[R - 1 - register]));
                }
            } else {
                for register in 0..R {
                    any = any.or(outcome!(register).1);
                }
            }
            if any.any() {
                std::hint::cold_path();
                for register in 0..R {
                    faults |= outcome!(register).1.bitmask() << (register * V::LEN);
                }
            }
        }
        for register in 0..R {
            held[register] = outcome!(register).0;
        }
        faults
    }
}

/// A brief function, and how it takes its operands.
#[derive(Clone, Copy, PartialEq)]
pub struct Form {
    pub func: Func,
    /// Whether the accumulator is the second operand.
    pub swapped: bool,
    pub splat: bool,
}

/// Gives each form its own code, so that one jump reaches code without a branch.
macro_rules! instruction_set {
    (unary: $($unary:ident)*; binary: $($binary:ident $swapped:literal $vector:ident $splat:ident,)*) => {
        instruction_set! {
            $($unary $unary Func::Unary(Unary::$unary), false false;)*
            $($vector $binary Func::Binary(Binary::$binary), $swapped false; $splat $binary Func::Binary(Binary::$binary), $swapped true;)*
        }
    };
    ($($code:ident $brief:ident $func:expr, $swapped:literal $splat:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub enum Code {
            Load,
            LoadSplat,
            Store,
            StoreMasked,
            /// Copies elements a column's stride apart to the next instruction's operand.
            Collect,
            /// Picks, by the accumulator, its operand or the next instruction's.
            Select,
            /// Holds a second operand for the instruction before it.
            Operand,
            $($code,)*
        }

        impl Code {
            pub fn of(form: Form) -> Option<Code> {
                match form {
                    $(Form { func, swapped: $swapped, splat: $splat } if func == $func => Some(Code::$code),)*
                    _ => None,
                }
            }
        }

        /// Takes a block through the instructions in `R` registers, and gives the bits of its faults.
        ///
        /// # Safety
        /// Each instruction's operand must exist for this block.
        #[inline(always)]
        pub unsafe fn execute<V: Vector, const R: usize>(program: &[Instruction], block: Block) -> u64 {
            let (mut held, mut faults) = ([V::splat(0.0); R], 0);
            let mut program = program.iter();
            while let Some(instruction) = program.next() {
                let at = instruction.source.at(block);
                // SAFETY: the caller's promise; and the planner follows each instruction that has
                // two operands with the second.
                unsafe {
                    match instruction.code {
                        Code::Load => load(&mut held, block, at, false),
                        Code::LoadSplat => load(&mut held, block, at, true),
                        Code::Store => store(&held, block, at),
                        Code::StoreMasked => store_masked(&held, block, at),
                        Code::Collect => {
                            let to = program.next().unwrap_unchecked().source.start;
                            for element in 0..block.len {
                                *to.add(element) = *at.add(element * instruction.source.column_stride);
                            }
                        }
                        Code::Select => {
                            select(&mut held, block, &instruction.source, &program.next().unwrap_unchecked().source)
                        }
                        Code::Operand => {}
                        $(Code::$code => {
                            faults |= block.apply::<briefs::$brief, V, R>(&mut held, Form { func: $func, swapped: $swapped, splat: $splat }, at)
                        })*
                    }
                }
            }
            faults
        }
    };
}

instruction_set! {
    unary: Negate Abs Sign Floor Ceil Round Sqrt Not CheckNumber Require;
    binary:
    Add false Add AddSplat,
    Subtract false Subtract SubtractSplat,
    Subtract true SubtractFrom SubtractFromSplat,
    Multiply false Multiply MultiplySplat,
    Divide false Divide DivideSplat,
    Divide true DivideInto DivideIntoSplat,
    Min false Min MinSplat,
    Max false Max MaxSplat,
    Less false Less LessSplat,
    Less true Greater GreaterSplat,
    LessEqual false LessEqual LessEqualSplat,
    LessEqual true GreaterEqual GreaterEqualSplat,
    Equal false Equal EqualSplat,
    NotEqual false NotEqual NotEqualSplat,
    And false And AndSplat,
    Or false Or OrSplat,
    CheckPosition false CheckPosition CheckPositionSplat,
}

// The functions below are parts of `execute`, and rest on its caller's promise.

#[inline(always)]
unsafe fn load<V: Vector, const R: usize>(held: &mut [V; R], block: Block, from: *const f64, splat: bool) {
    for register in 0..R {
        // SAFETY: the operand exists.
        held[register] = unsafe { block.load::<V, R>(from, splat, register) };
    }
}

#[inline(always)]
unsafe fn store<V: Vector, const R: usize>(held: &[V; R], block: Block, to: *mut f64) {
    for register in 0..R {
        // SAFETY: the result exists.
        unsafe { held[register].store(to.add(block.offset::<V, R>(register))) };
    }
}

#[inline(always)]
unsafe fn store_masked<V: Vector, const R: usize>(held: &[V; R], block: Block, to: *mut f64) {
    // SAFETY: the result exists, and a block with a mask is a whole one.
    unsafe {
        if block.mask.is_null() {
            return store(held, block, to);
        }
        for register in 0..R {
            let lane = register * V::LEN;
            V::load(block.mask.add(lane)).overwrite(held[register], V::load(to.add(lane))).store(to.add(lane));
        }
    }
}

#[inline(always)]
unsafe fn select<V: Vector, const R: usize>(held: &mut [V; R], block: Block, yes: &Source, no: &Source) {
    let (yes_at, no_at) = (yes.at(block), no.at(block));
    macro_rules! all {
        ($yes_splat:literal, $no_splat:literal) => {
            for register in 0..R {
                // SAFETY: both operands exist.
                let (yes, no) = unsafe {
                    (block.load::<V, R>(yes_at, $yes_splat, register), block.load::<V, R>(no_at, $no_splat, register))
                };
                held[register] = pick(held[register], yes, no);
            }
        };
    }
    match (yes.splat, no.splat) {
        (false, false) => all!(false, false),
        (false, true) => all!(false, true),
        (true, false) => all!(true, false),
        (true, true) => all!(true, true),
    }
}
