//! Assembles nests into a function: its loops, and the pointers that they move.

use iced_x86::Register::{self, DX, EAX, R8, R9, R10, R11, R12, R13, R14, R15, RAX, RBP, RBX, RDI, RDX};

use super::GROUP;
use super::nest::{Item, Nest};
use super::registers;
use super::trace::{Address, Node};
use super::x86::{Assembly, BYTES, Memory, emit};
use crate::kernels::MAX_WIDTH;
use crate::kernels::op::Dims;

/// Takes the active lanes and `Executable::own`, and gives the lanes that faulted.
pub type Function = unsafe extern "sysv64" fn(u64, *mut f64) -> u64;

/// The registers for counters and pointers. `rax` gathers faults, `rcx` is for scratch, `rdx` holds the
/// active lanes yet to be done, and `rdi` and `rsi` the arguments.
const FREE: [Register; 10] = [R8, R9, R10, R11, RBX, RBP, R12, R13, R14, R15];
/// A function must give back all but so many of those as it found them.
const UNSAVED: usize = 4;
/// The most bytes between a pointer and its addresses, and that a loop moves one. Their sums fit 32 bits.
const REACH: usize = 1 << 29;

/// A nest, with a pointer for each set of addresses that move together.
pub struct Layout {
    nest: Nest,
    pointers: Vec<(*mut f64, Dims)>,
    /// The most loops that are open at once.
    depth: usize,
}

fn serves((start, strides): &(*mut f64, Dims), address: &Address) -> bool {
    *strides == address.strides && start.addr().abs_diff(address.start.addr()) < REACH
}

impl Layout {
    /// `None` if there are too few registers, or the numbers lie too far apart.
    pub fn of(mut nest: Nest) -> Option<Layout> {
        let items = std::mem::take(&mut nest.items);
        let rounds = nest.width.div_ceil(GROUP);
        let mut layout = Layout { nest, pointers: vec![], depth: 1 };
        layout.survey(&items, &[rounds])?;
        layout.nest.items = items;
        (layout.registers() <= FREE.len()).then_some(layout)
    }

    fn registers(&self) -> usize {
        self.pointers.len() + self.depth
    }

    fn survey(&mut self, items: &[Item], open: &[usize]) -> Option<()> {
        self.depth = self.depth.max(open.len());
        items.iter().try_for_each(|item| match item {
            Item::Loop { rounds, items } => self.survey(items, &[open, &[*rounds]].concat()),
            Item::Body { nodes, .. } => nodes.iter().try_for_each(|node| {
                let (Node::Load(address) | Node::Store(address, _) | Node::Pick(address, _) | Node::Put(address, _)) =
                    node
                else {
                    return Some(());
                };
                if !self.pointers.iter().any(|pointer| serves(pointer, address)) {
                    self.pointers.push((address.start, address.strides.clone()));
                }
                address.strides.iter().zip(open).all(|(stride, rounds)| stride * rounds * BYTES < REACH).then_some(())
            }),
        })
    }

    fn memory(&self, address: &Address) -> Memory {
        let pointer = self.pointers.iter().position(|pointer| serves(pointer, address)).expect("it was surveyed");
        let offset = address.start.addr().wrapping_sub(self.pointers[pointer].0.addr()) as i64;
        Memory { base: FREE[pointer], offset, indexed: false }
    }

    /// Moves the pointers by so many rounds of the loop at `level`.
    fn advance(&self, assembly: &mut Assembly, level: usize, rounds: i32) {
        for ((_, strides), register) in self.pointers.iter().zip(FREE) {
            if let Some(&stride) = strides.get(level).filter(|stride| **stride > 0) {
                emit!(assembly, Add_rm64_imm32 register, (stride * BYTES) as i32 * rounds);
            }
        }
    }

    fn repeat(&self, assembly: &mut Assembly, level: usize, rounds: usize, body: impl FnOnce(&mut Assembly)) {
        if rounds == 1 {
            return body(assembly);
        }
        let counter = FREE[self.pointers.len() + level];
        emit!(assembly, Mov_rm64_imm32 counter, rounds as i32);
        let head = assembly.here();
        body(assembly);
        self.advance(assembly, level, 1);
        emit!(assembly, Sub_rm64_imm8 counter, 1);
        assembly.again_unless_zero(head);
        if level > 0 {
            self.advance(assembly, level, -(rounds as i32));
        }
    }

    fn items(&self, assembly: &mut Assembly, items: &[Item], level: usize) {
        for item in items {
            match *item {
                Item::Loop { rounds, ref items } => {
                    self.repeat(assembly, level, rounds, |assembly| self.items(assembly, items, level + 1))
                }
                Item::Body { ref nodes, parts, size, skipped } => {
                    let memory = |address: &Address, part: usize| {
                        let first = self.memory(address);
                        let along = if address.spread { (skipped + part * size) * BYTES } else { 0 };
                        Memory { offset: first.offset + along as i64, ..first }
                    };
                    registers::assemble(assembly, nodes, parts, size, self.nest.width > 1, &memory);
                }
            }
        }
    }

    fn assemble(&self, assembly: &mut Assembly) {
        for ((start, _), register) in self.pointers.iter().zip(FREE) {
            emit!(assembly, Mov_r64_imm64 register, start.expose_provenance() as u64);
        }
        let Nest { width, ref items } = self.nest;
        if width == 1 {
            return self.items(assembly, items, 1);
        }
        // The faults turn with the groups, so that the present group's are always the lowest bits.
        emit!(assembly, Mov_r64_rm64 RDX, RDI);
        self.repeat(assembly, 0, width / GROUP, |assembly| {
            emit!(assembly, Test_rm16_r16 DX, DX);
            assembly.unless_zero(|assembly| self.items(assembly, items, 1));
            emit!(assembly, Shr_rm64_imm8 RDX, GROUP as u32);
            emit!(assembly, Ror_rm64_imm8 RAX, GROUP as u32);
        });
        if width < MAX_WIDTH {
            emit!(assembly, Ror_rm64_imm8 RAX, (MAX_WIDTH - width) as u32);
        }
    }
}

/// Assembles a `Function` that runs the nests in turn, and gives its offset in the code.
pub fn function(assembly: &mut Assembly, layouts: &[Layout]) -> usize {
    let saved = &FREE[UNSAVED..layouts.iter().map(Layout::registers).fold(UNSAVED, usize::max)];
    let start = assembly.here();
    saved.iter().for_each(|&register| emit!(assembly, Push_r64 register));
    emit!(assembly, Xor_r32_rm32 EAX, EAX);
    layouts.iter().for_each(|layout| layout.assemble(assembly));
    saved.iter().rev().for_each(|&register| emit!(assembly, Pop_r64 register));
    emit!(assembly, VEX_Vzeroupper);
    emit!(assembly, Retnq);
    start
}
