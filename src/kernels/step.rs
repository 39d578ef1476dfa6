//! What all kernels share: operands, the state of the lanes, and the choice of instruction set.

use super::stream::Stream;
use super::vector::{Vector, Wide};
use super::{BLOCK, MAX_WIDTH};

/// Where an operand or a result lies.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Operand {
    pub start: *mut f64,
    /// The number of lanes if it is varying, and 1 if it is uniform.
    pub width: usize,
}

impl Operand {
    /// An operand that is only read.
    pub fn uniform(values: &[f64]) -> Operand {
        Operand { start: values.as_ptr().cast_mut(), width: 1 }
    }

    #[inline(always)]
    pub fn varies(self) -> bool {
        self.width > 1
    }

    /// The address of an element as a lane sees it. Widths are powers of 2.
    #[inline(always)]
    pub fn at(self, element: usize, lane: usize) -> *mut f64 {
        self.start.wrapping_add(element * self.width + (lane & (self.width - 1)))
    }

    /// An element as `V::LEN` lanes from `lane` see it.
    ///
    /// # Safety
    /// The element and the lanes must exist.
    #[inline(always)]
    pub unsafe fn lanes<V: Vector>(self, element: usize, lane: usize) -> V {
        let at = self.at(element, lane);
        // SAFETY: the caller's promise.
        unsafe { if self.varies() { V::load(at) } else { V::splat(*at) } }
    }
}

/// One number a lane.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct Row(pub [f64; MAX_WIDTH]);

impl Row {
    pub const ZERO: Row = Row([0.0; MAX_WIDTH]);

    #[inline(always)]
    pub fn get<V: Vector>(&self, lane: usize) -> V {
        // SAFETY: the slice holds one vector.
        unsafe { V::load(self.0[lane..lane + V::LEN].as_ptr()) }
    }

    #[inline(always)]
    pub fn set<V: Vector>(&mut self, lane: usize, value: V) {
        // SAFETY: the slice holds one vector.
        unsafe { value.store(self.0[lane..lane + V::LEN].as_mut_ptr()) }
    }
}

/// The bits of the first `width` lanes.
#[inline(always)]
pub fn all_lanes(width: usize) -> u64 {
    !0 >> (MAX_WIDTH - width)
}

/// The numbers of the lanes whose bits are set.
#[inline(always)]
pub fn each_lane(mut lanes: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (lanes != 0).then(|| lanes.trailing_zeros() as usize);
        lanes &= lanes.wrapping_sub(1);
        lane
    })
}

/// The streams of the lanes of a wide bank, a row for each word of their state.
pub struct Streams(pub [Row; 4]);

/// What a step needs besides its operands.
pub struct Lanes<'a> {
    pub active: u64,
    /// `active` as a mask. Empty at width 1.
    pub mask: &'a Row,
    pub streams: StreamsOf<'a>,
}

pub enum StreamsOf<'a> {
    One(&'a mut Stream),
    Many(&'a mut Streams),
}

impl Streams {
    #[inline(always)]
    pub fn get(&self, lane: usize) -> Stream {
        Stream(self.0.each_ref().map(|row| row.0[lane].to_bits()))
    }

    #[inline(always)]
    pub fn set(&mut self, lane: usize, stream: Stream) {
        for (row, word) in self.0.iter_mut().zip(stream.0) {
            row.0[lane] = f64::from_bits(word);
        }
    }
}

impl Lanes<'_> {
    #[inline(always)]
    pub fn one(stream: &mut Stream) -> Lanes<'_> {
        Lanes { active: 1, mask: &Row::ZERO, streams: StreamsOf::One(stream) }
    }

    /// The active lanes of the block that starts at `lane`.
    #[inline(always)]
    pub fn active_in_block(&self, lane: usize) -> u64 {
        self.active >> lane & all_lanes(BLOCK)
    }

    /// The active lanes that have their own copy of `out`: just the first, if it is uniform.
    #[inline(always)]
    pub fn writers(&self, out: Operand) -> impl Iterator<Item = usize> + use<> {
        each_lane(if out.varies() { self.active } else { 1 })
    }

    /// Which numbers of the vector at `at` belong to active lanes, in a run of rows of `width` lanes.
    #[inline(always)]
    pub fn active_from<V: Vector>(&self, at: usize, width: usize) -> u64 {
        all_lanes(V::LEN) & if width == 1 { !0 } else { self.active >> (at & (width - 1)) }
    }

    /// Lends `work` a lane's stream.
    #[inline(always)]
    pub fn with_stream<T>(&mut self, lane: usize, work: impl FnOnce(&mut Stream) -> T) -> T {
        match &mut self.streams {
            StreamsOf::One(stream) => work(stream),
            StreamsOf::Many(streams) => {
                let mut stream = streams.get(lane);
                let result = work(&mut stream);
                streams.set(lane, stream);
                result
            }
        }
    }
}

/// A loop that is compiled for each instruction set.
pub trait Kernel: 'static {
    /// Gives the lanes that faulted, idle ones perhaps among them. Must be `#[inline(always)]`.
    ///
    /// # Safety
    /// The operands that it was planned with must be alive, and of the sizes that its `Op` implies.
    unsafe fn run<W: Wide>(&mut self, lanes: &mut Lanes) -> u64;
}

/// A planned operation.
pub struct Step(Box<dyn FnMut(&mut Lanes) -> u64>);

impl Step {
    pub fn new(kernel: impl Kernel) -> Step {
        fn compiled<W: Wide>(mut kernel: impl Kernel) -> Step {
            Step::scalar(move |lanes| {
                W::enter_here(
                    // SAFETY: only `Step::run` calls this, and its caller makes the same promise.
                    #[inline(always)]
                    || unsafe { kernel.run::<W>(lanes) },
                )
            })
        }
        dispatch!(W => compiled::<W>(kernel))
    }

    /// A step without SIMD. `work` may rely on the promise of `Step::run`.
    pub fn scalar(work: impl FnMut(&mut Lanes) -> u64 + 'static) -> Step {
        Step(Box::new(work))
    }

    /// # Safety
    /// As for `Kernel::run`.
    #[inline(always)]
    pub unsafe fn run(&mut self, lanes: &mut Lanes) -> u64 {
        (self.0)(lanes)
    }
}

/// Whether to use AVX2: if the processor has it, unless `NETRIG_SIMD` is `baseline`.
#[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
pub fn uses_avx2() -> bool {
    static CHOSEN: std::sync::LazyLock<bool> = std::sync::LazyLock::new(|| {
        fearless_simd::Level::new().as_avx2().is_some() && std::env::var_os("NETRIG_SIMD") != Some("baseline".into())
    });
    *CHOSEN
}

/// Evaluates an expression with `$wide` naming the best register of this processor.
macro_rules! dispatch {
    ($wide:ident => $work:expr) => {
        'chosen: {
            use $crate::kernels::vector;
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            if $crate::kernels::step::uses_avx2() {
                type $wide = vector::Quad<vector::Avx2>;
                break 'chosen $work;
            }
            type $wide = vector::Quad<vector::Baseline>;
            break 'chosen $work;
        }
    };
}
pub(super) use dispatch;
