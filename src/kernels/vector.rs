//! One interface to a number, a SIMD register and a row of registers, so that each function is
//! written once and gives the same bits on all three.

use fearless_simd::prelude::*;
use fearless_simd::{f64x2, f64x4, i64x4, mask64x4, u64x4};

/// Operations on the 64 bits of each element.
pub trait Word: Copy {
    fn add_bits(self, other: Self) -> Self;
    fn and(self, other: Self) -> Self;
    fn or(self, other: Self) -> Self;
    fn xor(self, other: Self) -> Self;
    fn shl(self, by: u32) -> Self;
    fn shr(self, by: u32) -> Self;
}

/// Arithmetic on each of some numbers. A comparison gives a mask: elements whose bits are all set or all clear.
pub trait Numbers: Word {
    fn splat(value: f64) -> Self;
    fn add(self, other: Self) -> Self;
    fn sub(self, other: Self) -> Self;
    fn mul(self, other: Self) -> Self;
    fn div(self, other: Self) -> Self;
    /// `self * factor + term`, rounded once.
    fn fma(self, factor: Self, term: Self) -> Self;
    /// Either operand if one is NaN or both are zeros.
    fn raw_min(self, other: Self) -> Self;
    /// Either operand if one is NaN or both are zeros.
    fn raw_max(self, other: Self) -> Self;
    fn sqrt(self) -> Self;
    fn floor(self) -> Self;
    fn ceil(self) -> Self;
    fn round_even(self) -> Self;
    fn less(self, other: Self) -> Self;
    fn less_equal(self, other: Self) -> Self;
    fn equal(self, other: Self) -> Self;
    fn unequal(self, other: Self) -> Self;
    /// Where either is NaN.
    fn unordered(self, other: Self) -> Self;
    /// Picks by this mask.
    fn select(self, set: Self, clear: Self) -> Self;
    /// Whether any of this mask is set, or may be, where the numbers are not at hand.
    fn any(self) -> bool;

    /// `select`, for a result that goes back where `old` came from. The compiler would turn that
    /// into a masked store, which on some processors takes six times as long.
    #[inline(always)]
    fn overwrite(self, new: Self, old: Self) -> Self {
        old.xor(old.xor(new).and(self))
    }
    #[inline(always)]
    fn splat_bits(bits: u64) -> Self {
        Self::splat(f64::from_bits(bits))
    }
    #[inline(always)]
    fn not(self) -> Self {
        self.xor(Self::splat_bits(!0))
    }
    #[inline(always)]
    fn abs(self) -> Self {
        self.and(Self::splat_bits(!0 >> 1))
    }
    #[inline(always)]
    fn neg(self) -> Self {
        self.xor(Self::splat(-0.0))
    }
}

/// `LEN` numbers that are at hand.
pub trait Vector: Numbers {
    const LEN: usize;
    /// # Safety
    /// `LEN` elements must be readable.
    unsafe fn load(from: *const f64) -> Self;
    /// # Safety
    /// `LEN` elements must be writable.
    unsafe fn store(self, to: *mut f64);
    /// This mask, one bit an element.
    fn bitmask(self) -> u64;
}

/// The register of four numbers that kernels are instantiated for.
pub trait Wide: Vector + 'static {
    /// Whether `fma` is one instruction.
    const FUSES: bool;
    fn from_array(values: [f64; 4]) -> Self;
    /// The first and the second numbers of four pairs.
    ///
    /// # Safety
    /// Two numbers must be readable at each address.
    unsafe fn unzip(pairs: [*const f64; 4]) -> (Self, Self);
    /// Runs `work` in a function of its own that may use this register's instructions.
    #[inline(never)]
    fn enter<R>(work: impl FnOnce() -> R) -> R {
        Self::enter_here(work)
    }
    /// As `enter`, with one call fewer. It must not be used inside another.
    fn enter_here<R>(work: impl FnOnce() -> R) -> R;
}

/// Defines methods that are always inlined: SIMD instructions can be used only in a function that
/// has been inlined into `Wide::enter`.
macro_rules! inlined {
    ($(fn $name:ident($($parameters:tt)*) -> $result:ty $body:block)*) => {
        $(#[inline(always)] fn $name($($parameters)*) -> $result $body)*
    };
}

impl Word for u64 {
    inlined! {
        fn add_bits(self, other: Self) -> Self { self.wrapping_add(other) }
        fn and(self, other: Self) -> Self { self & other }
        fn or(self, other: Self) -> Self { self | other }
        fn xor(self, other: Self) -> Self { self ^ other }
        fn shl(self, by: u32) -> Self { self << by }
        fn shr(self, by: u32) -> Self { self >> by }
    }
}

impl Word for f64 {
    inlined! {
        fn add_bits(self, other: Self) -> Self { f64::from_bits(self.to_bits().wrapping_add(other.to_bits())) }
        fn and(self, other: Self) -> Self { f64::from_bits(self.to_bits() & other.to_bits()) }
        fn or(self, other: Self) -> Self { f64::from_bits(self.to_bits() | other.to_bits()) }
        fn xor(self, other: Self) -> Self { f64::from_bits(self.to_bits() ^ other.to_bits()) }
        fn shl(self, by: u32) -> Self { f64::from_bits(self.to_bits() << by) }
        fn shr(self, by: u32) -> Self { f64::from_bits(self.to_bits() >> by) }
    }
}

#[inline(always)]
fn mask(set: bool) -> f64 {
    f64::from_bits(u64::from(set).wrapping_neg())
}

impl Vector for f64 {
    const LEN: usize = 1;
    #[inline(always)]
    unsafe fn load(from: *const f64) -> Self {
        // SAFETY: the caller's promise.
        unsafe { *from }
    }
    #[inline(always)]
    unsafe fn store(self, to: *mut f64) {
        // SAFETY: the caller's promise.
        unsafe { *to = self }
    }
    inlined! {
        fn bitmask(self) -> u64 { self.to_bits() >> 63 }
    }
}

impl Numbers for f64 {
    inlined! {
        fn splat(value: f64) -> Self { value }
        fn add(self, other: Self) -> Self { self + other }
        fn sub(self, other: Self) -> Self { self - other }
        fn mul(self, other: Self) -> Self { self * other }
        fn div(self, other: Self) -> Self { self / other }
        fn fma(self, factor: Self, term: Self) -> Self { self.mul_add(factor, term) }
        fn raw_min(self, other: Self) -> Self { if self < other { self } else { other } }
        fn raw_max(self, other: Self) -> Self { if self > other { self } else { other } }
        fn sqrt(self) -> Self { f64::sqrt(self) }
        fn floor(self) -> Self { f64::floor(self) }
        fn ceil(self) -> Self { f64::ceil(self) }
        fn round_even(self) -> Self { self.round_ties_even() }
        fn less(self, other: Self) -> Self { mask(self < other) }
        fn less_equal(self, other: Self) -> Self { mask(self <= other) }
        fn equal(self, other: Self) -> Self { mask(self == other) }
        fn unequal(self, other: Self) -> Self { mask(self != other) }
        fn unordered(self, other: Self) -> Self { mask(self.is_nan() | other.is_nan()) }
        fn select(self, set: Self, clear: Self) -> Self { if self.is_sign_negative() { set } else { clear } }
        fn any(self) -> bool { self.bitmask() != 0 }
    }
}

/// An instruction set that kernels are compiled for.
pub trait InstructionSet: Simd {
    const FUSES: bool;
    fn proof() -> Self;
    #[inline(always)]
    fn unordered(a: f64x4<Self>, b: f64x4<Self>) -> f64x4<Self> {
        (a.is_nan() | b.is_nan()).to_vector().bitcast()
    }
}

#[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
mod sets {
    pub use fearless_simd::x86::{Avx2, Sse2 as Baseline};

    impl super::InstructionSet for Avx2 {
        const FUSES: bool = true;
        #[inline(always)]
        fn proof() -> Self {
            // SAFETY: only `step::dispatch` names this set, after it has been detected.
            unsafe { Self::assume_supported() }
        }
        #[cfg(target_arch = "x86_64")]
        #[inline(always)]
        fn unordered(a: super::f64x4<Self>, b: super::f64x4<Self>) -> super::f64x4<Self> {
            use std::arch::x86_64::{_CMP_UNORD_Q, _mm256_cmp_pd};
            // SAFETY: a vector of this set is proof that the processor has it.
            fearless_simd::SimdFrom::simd_from(a.simd, unsafe { _mm256_cmp_pd::<_CMP_UNORD_Q>(a.into(), b.into()) })
        }
    }
}
#[cfg(target_arch = "aarch64")]
mod sets {
    pub use fearless_simd::aarch64::Neon as Baseline;
}
#[cfg(not(any(target_arch = "x86", target_arch = "x86_64", target_arch = "aarch64")))]
mod sets {
    pub use fearless_simd::Fallback as Baseline;
}
pub use sets::*;

impl InstructionSet for Baseline {
    const FUSES: bool = cfg!(target_arch = "aarch64");
    #[inline(always)]
    fn proof() -> Self {
        // SAFETY: every processor of the target has its baseline.
        #[cfg(any(target_arch = "x86", target_arch = "x86_64", target_arch = "aarch64"))]
        return unsafe { Self::assume_supported() };
        #[cfg(not(any(target_arch = "x86", target_arch = "x86_64", target_arch = "aarch64")))]
        return Self::new();
    }
}

#[derive(Clone, Copy)]
pub struct Quad<S: Simd>(f64x4<S>);

impl<S: InstructionSet> Quad<S> {
    inlined! {
        fn bits(self) -> u64x4<S> { self.0.bitcast() }
        fn from_bits(bits: u64x4<S>) -> Self { Quad(bits.bitcast()) }
        fn mask(self) -> mask64x4<S> { mask64x4::from_vector(self.0.bitcast::<i64x4<S>>()) }
        fn from_mask(mask: mask64x4<S>) -> Self { Quad(mask.to_vector().bitcast()) }
    }

    /// Without the instruction this is long, and inlining it everywhere would slow the build.
    #[inline(never)]
    fn emulated_fma(self, factor: Self, term: Self) -> Self {
        Quad(self.0.mul_add_precise(factor.0, term.0))
    }
}

impl<S: InstructionSet> Word for Quad<S> {
    inlined! {
        fn add_bits(self, other: Self) -> Self { Self::from_bits(self.bits() + other.bits()) }
        fn and(self, other: Self) -> Self { Self::from_bits(self.bits() & other.bits()) }
        fn or(self, other: Self) -> Self { Self::from_bits(self.bits() | other.bits()) }
        fn xor(self, other: Self) -> Self { Self::from_bits(self.bits() ^ other.bits()) }
        fn shl(self, by: u32) -> Self { Self::from_bits(self.bits() << by) }
        fn shr(self, by: u32) -> Self { Self::from_bits(self.bits() >> by) }
    }
}

impl<S: InstructionSet> Vector for Quad<S> {
    const LEN: usize = 4;
    #[inline(always)]
    unsafe fn load(from: *const f64) -> Self {
        // SAFETY: the caller's promise.
        Quad(f64x4::load_array_ref(S::proof(), unsafe { &*from.cast() }))
    }
    #[inline(always)]
    unsafe fn store(self, to: *mut f64) {
        // SAFETY: the caller's promise.
        unsafe { *to.cast() = self.0.to_array() }
    }
    inlined! {
        fn bitmask(self) -> u64 { self.mask().to_bitmask() }
    }
}

impl<S: InstructionSet> Numbers for Quad<S> {
    inlined! {
        fn splat(value: f64) -> Self { Quad(f64x4::splat(S::proof(), value)) }
        fn add(self, other: Self) -> Self { Quad(self.0 + other.0) }
        fn sub(self, other: Self) -> Self { Quad(self.0 - other.0) }
        fn mul(self, other: Self) -> Self { Quad(self.0 * other.0) }
        fn div(self, other: Self) -> Self { Quad(self.0 / other.0) }
        fn fma(self, factor: Self, term: Self) -> Self {
            if S::FUSES { Quad(self.0.mul_add_precise(factor.0, term.0)) } else { self.emulated_fma(factor, term) }
        }
        fn raw_min(self, other: Self) -> Self { Quad(self.0.min(other.0)) }
        fn raw_max(self, other: Self) -> Self { Quad(self.0.max(other.0)) }
        fn sqrt(self) -> Self { Quad(self.0.sqrt()) }
        fn floor(self) -> Self { Quad(self.0.floor()) }
        fn ceil(self) -> Self { Quad(self.0.ceil()) }
        fn round_even(self) -> Self { Quad(self.0.round_ties_even()) }
        fn less(self, other: Self) -> Self { Self::from_mask(self.0.simd_lt(other.0)) }
        fn less_equal(self, other: Self) -> Self { Self::from_mask(self.0.simd_le(other.0)) }
        fn equal(self, other: Self) -> Self { Self::from_mask(self.0.simd_eq(other.0)) }
        fn unequal(self, other: Self) -> Self { Self::from_mask(!self.0.simd_eq(other.0)) }
        fn unordered(self, other: Self) -> Self { Quad(S::unordered(self.0, other.0)) }
        fn select(self, set: Self, clear: Self) -> Self { Quad(self.mask().select(set.0, clear.0)) }
        fn any(self) -> bool { self.bitmask() != 0 }
    }
}

impl<S: InstructionSet> Wide for Quad<S> {
    const FUSES: bool = S::FUSES;
    inlined! {
        fn from_array(values: [f64; 4]) -> Self { Quad(f64x4::load_array(S::proof(), values)) }
    }
    #[inline(always)]
    unsafe fn unzip([a, b, c, d]: [*const f64; 4]) -> (Self, Self) {
        let set = S::proof();
        // SAFETY: the caller's promise.
        let (even, odd) = unsafe {
            (
                f64x2::load_array_ref(set, &*a.cast()).combine(f64x2::load_array_ref(set, &*c.cast())),
                f64x2::load_array_ref(set, &*b.cast()).combine(f64x2::load_array_ref(set, &*d.cast())),
            )
        };
        // The compiler makes one shuffle of each.
        let pick = |half: usize| [even[half], odd[half], even[half + 2], odd[half + 2]];
        (Self::from_array(pick(0)), Self::from_array(pick(1)))
    }
    #[inline(always)]
    fn enter_here<R>(work: impl FnOnce() -> R) -> R {
        S::proof().vectorize(work)
    }
}

/// Two vectors side by side. Their instructions alternate, which hides the latency of each.
#[derive(Clone, Copy)]
pub struct Pair<V>(pub V, pub V);

pub type Four<V> = Pair<Pair<V>>;
pub type Eight<V> = Pair<Four<V>>;

macro_rules! on_both {
    ($($name:ident($($operand:ident),*))*) => {
        inlined! {$(
            fn $name(self $(, $operand: Self)*) -> Self {
                Pair(self.0.$name($($operand.0),*), self.1.$name($($operand.1),*))
            }
        )*}
    };
}

impl<V: Word> Word for Pair<V> {
    on_both! { add_bits(other) and(other) or(other) xor(other) }
    inlined! {
        fn shl(self, by: u32) -> Self { Pair(self.0.shl(by), self.1.shl(by)) }
        fn shr(self, by: u32) -> Self { Pair(self.0.shr(by), self.1.shr(by)) }
    }
}

impl<V: Vector> Vector for Pair<V> {
    const LEN: usize = 2 * V::LEN;
    #[inline(always)]
    unsafe fn load(from: *const f64) -> Self {
        // SAFETY: the two halves make up the caller's `LEN` elements.
        unsafe { Pair(V::load(from), V::load(from.add(V::LEN))) }
    }
    #[inline(always)]
    unsafe fn store(self, to: *mut f64) {
        // SAFETY: the two halves make up the caller's `LEN` elements.
        unsafe {
            self.0.store(to);
            self.1.store(to.add(V::LEN));
        }
    }
    inlined! {
        fn bitmask(self) -> u64 { self.0.bitmask() | self.1.bitmask() << V::LEN }
    }
}

impl<V: Numbers> Numbers for Pair<V> {
    on_both! {
        add(other) sub(other) mul(other) div(other) fma(factor, term) raw_min(other) raw_max(other)
        sqrt() floor() ceil() round_even()
        less(other) less_equal(other) equal(other) unequal(other) unordered(other) select(set, clear)
    }
    inlined! {
        fn splat(value: f64) -> Self { let half = V::splat(value); Pair(half, half) }
        fn any(self) -> bool { self.0.or(self.1).any() }
    }
}
