//! The instructions that compiled code uses, and the memory that runs them.

use iced_x86::{Code, Encoder, IcedError, Instruction, MemoryOperand, Register};
use memmap2::{Mmap, MmapMut};

use super::QUAD;
use super::trace::Primitive;
use crate::kernels::memory::Buffer;

pub const BYTES: usize = size_of::<f64>();

#[derive(Clone, Copy, PartialEq)]
pub struct Memory {
    pub base: Register,
    pub offset: i64,
    /// Whether it lies as many elements further on as the last `Assembly::index` said.
    pub indexed: bool,
}

impl Memory {
    /// The code's own numbers lie around `rsi`: spills from there up, and constants below.
    fn own(element: isize) -> Memory {
        Memory { base: Register::RSI, offset: (element * BYTES as isize) as i64, indexed: false }
    }

    pub fn spill(slot: usize) -> Memory {
        Memory::own((slot * QUAD) as isize)
    }

    fn operand(self) -> MemoryOperand {
        let plain = MemoryOperand::with_base_displ(self.base, self.offset);
        if self.indexed { MemoryOperand { index: Register::RCX, scale: BYTES as u32, ..plain } } else { plain }
    }
}

/// An operand that an instruction can read.
#[derive(Clone, Copy, PartialEq)]
pub enum Source {
    Register(u8),
    Vector(Memory),
}

/// Where a value can be fetched from.
#[derive(Clone, Copy, PartialEq)]
pub enum Home {
    Vector(Memory),
    Splat(Memory),
    Constant(u64),
}

fn wide(register: u8) -> Register {
    Register::YMM0 + u32::from(register)
}

fn narrow(register: u8) -> Register {
    Register::XMM0 + u32::from(register)
}

/// Assembles one instruction from its code and operands.
macro_rules! emit {
    ($assembly:expr, $code:ident) => {
        $assembly.push(Ok(iced_x86::Instruction::with(iced_x86::Code::$code)))
    };
    ($assembly:expr, $code:ident $a:expr) => {
        $assembly.push(iced_x86::Instruction::with1(iced_x86::Code::$code, $a))
    };
    ($assembly:expr, $code:ident $a:expr, $b:expr) => {
        $assembly.push(iced_x86::Instruction::with2(iced_x86::Code::$code, $a, $b))
    };
}
pub(super) use emit;

pub struct Assembly {
    encoder: Encoder,
    len: usize,
    /// The ends of forward jumps, and where they go.
    patches: Vec<(usize, usize)>,
    /// The registers' worth of room that spills need.
    pub spills: usize,
    constants: Vec<u64>,
}

/// Code that can be run and no longer written, and the numbers that it keeps.
pub struct Executable {
    pub code: Mmap,
    /// What `rsi` must hold.
    pub own: *mut f64,
    _numbers: Buffer,
}

impl Assembly {
    pub fn new() -> Assembly {
        Assembly { encoder: Encoder::new(64), len: 0, patches: vec![], spills: 0, constants: vec![] }
    }

    pub fn push(&mut self, instruction: Result<Instruction, IcedError>) {
        let encoded = instruction.and_then(|instruction| self.encoder.encode(&instruction, self.len as u64));
        self.len += encoded.expect("the operands fit the instruction");
    }

    pub fn here(&self) -> usize {
        self.len
    }

    /// Jumps back to `head` unless the last result was 0.
    pub fn again_unless_zero(&mut self, head: usize) {
        self.push(Instruction::with_branch(Code::Jne_rel32_64, head as u64));
    }

    /// Skips what `body` assembles if the last result was 0.
    pub fn unless_zero(&mut self, body: impl FnOnce(&mut Self)) {
        self.push(Instruction::with_branch(Code::Je_rel32_64, 0));
        let from = self.len;
        body(self);
        self.patches.push((from, self.len));
    }

    pub fn fetch(&mut self, out: u8, home: Home) {
        match home {
            Home::Vector(memory) => emit!(self, VEX_Vmovupd_ymm_ymmm256 wide(out), memory.operand()),
            Home::Splat(memory) => emit!(self, VEX_Vbroadcastsd_ymm_m64 wide(out), memory.operand()),
            Home::Constant(0) => self.apply(Primitive::Xor, out, out, Source::Register(out), 0),
            Home::Constant(bits) => {
                let index = self.constants.iter().position(|known| *known == bits).unwrap_or_else(|| {
                    self.constants.push(bits);
                    self.constants.len() - 1
                });
                self.fetch(out, Home::Splat(Memory::own(-1 - index as isize)));
            }
        }
    }

    /// Stores the first number of a register, or all of them.
    pub fn store(&mut self, to: Memory, from: u8, size: usize) {
        match size {
            1 => emit!(self, VEX_Vmovsd_m64_xmm to.operand(), narrow(from)),
            _ => emit!(self, VEX_Vmovupd_ymmm256_ymm to.operand(), wide(from)),
        }
    }

    pub fn index(&mut self, from: u8) {
        emit!(self, VEX_Vcvttsd2si_r64_xmmm64 Register::RCX, narrow(from));
    }

    pub fn copy(&mut self, out: u8, from: u8) {
        if out != from {
            emit!(self, VEX_Vmovapd_ymm_ymmm256 wide(out), wide(from));
        }
    }

    /// Adds a mask to the faults: to those of one register's lanes, or else to those of all.
    pub fn fault(&mut self, mask: u8, part: Option<usize>) {
        emit!(self, VEX_Vmovmskpd_r32_ymm Register::ECX, wide(mask));
        match part {
            Some(0) => {}
            Some(part) => emit!(self, Shl_rm32_imm8 Register::ECX, (part * QUAD) as u32),
            None => {
                emit!(self, Neg_rm32 Register::ECX);
                emit!(self, Sbb_r64_rm64 Register::RCX, Register::RCX);
            }
        }
        emit!(self, Or_r64_rm64 Register::RAX, Register::RCX);
    }

    /// `b` is the only operand of a unary primitive. `Fma` adds to `out`, and `Select` takes `b` where `mask`
    /// is set and `a` elsewhere.
    pub fn apply(&mut self, primitive: Primitive, out: u8, a: u8, b: Source, mask: u8) {
        let (out, a) = (wide(out), wide(a));
        macro_rules! with_b {
            ($with:ident $code:ident $($a:ident)? $(, $last:expr)?) => {
                match b {
                    Source::Register(b) => Instruction::$with(Code::$code, out, $($a,)? wide(b) $(, $last)?),
                    Source::Vector(b) => Instruction::$with(Code::$code, out, $($a,)? b.operand() $(, $last)?),
                }
            };
        }
        let round = |mode: u32| with_b!(with3 VEX_Vroundpd_ymm_ymmm256_imm8, mode | 8);
        let compare = |predicate: u32| with_b!(with4 VEX_Vcmppd_ymm_ymm_ymmm256_imm8 a, predicate);
        self.push(match primitive {
            Primitive::Add => with_b!(with3 VEX_Vaddpd_ymm_ymm_ymmm256 a),
            Primitive::Sub => with_b!(with3 VEX_Vsubpd_ymm_ymm_ymmm256 a),
            Primitive::Mul => with_b!(with3 VEX_Vmulpd_ymm_ymm_ymmm256 a),
            Primitive::Div => with_b!(with3 VEX_Vdivpd_ymm_ymm_ymmm256 a),
            Primitive::Fma => with_b!(with3 VEX_Vfmadd231pd_ymm_ymm_ymmm256 a),
            Primitive::Min => with_b!(with3 VEX_Vminpd_ymm_ymm_ymmm256 a),
            Primitive::Max => with_b!(with3 VEX_Vmaxpd_ymm_ymm_ymmm256 a),
            Primitive::Sqrt => with_b!(with2 VEX_Vsqrtpd_ymm_ymmm256),
            Primitive::Round => round(0),
            Primitive::Floor => round(1),
            Primitive::Ceil => round(2),
            Primitive::Equal => compare(0),
            Primitive::Less => compare(1),
            Primitive::LessEqual => compare(2),
            Primitive::Unordered => compare(3),
            Primitive::Unequal => compare(4),
            Primitive::Select => with_b!(with4 VEX_Vblendvpd_ymm_ymm_ymmm256_ymm a, wide(mask)),
            Primitive::AddBits => with_b!(with3 VEX_Vpaddq_ymm_ymm_ymmm256 a),
            Primitive::And => with_b!(with3 VEX_Vandpd_ymm_ymm_ymmm256 a),
            Primitive::Or => with_b!(with3 VEX_Vorpd_ymm_ymm_ymmm256 a),
            Primitive::Xor => with_b!(with3 VEX_Vxorpd_ymm_ymm_ymmm256 a),
            Primitive::Shl(by) => Instruction::with3(Code::VEX_Vpsllq_ymm_ymm_imm8, out, a, by),
            Primitive::Shr(by) => Instruction::with3(Code::VEX_Vpsrlq_ymm_ymm_imm8, out, a, by),
        });
    }

    /// `None` if the system refuses executable memory.
    pub fn finish(mut self) -> Option<Executable> {
        let mut code = MmapMut::map_anon(self.len).ok()?;
        code.copy_from_slice(&self.encoder.take_buffer());
        for (from, to) in self.patches {
            code[from - 4..from].copy_from_slice(&((to - from) as u32).to_le_bytes());
        }
        let below = self.constants.len().next_multiple_of(QUAD);
        let numbers = Buffer::new(below + self.spills * QUAD);
        let own = numbers.start().wrapping_add(below);
        for (index, bits) in self.constants.into_iter().enumerate() {
            // SAFETY: there is room below `own` for each constant.
            unsafe { *own.sub(1 + index) = f64::from_bits(bits) };
        }
        Some(Executable { code: code.make_exec().ok()?, own, _numbers: numbers })
    }
}
