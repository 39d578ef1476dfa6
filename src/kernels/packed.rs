//! Large products, copied piece by piece into the order that tiles read them in, so that each
//! piece stays in a cache while it is used (Goto & van de Geijn, 2008).

use std::marker::PhantomData;

use super::fold::finish;
use super::memory::Buffer;
use super::op::{Fold, Pairing};
use super::step::{Kernel, Lanes, Step};
use super::tile::{Algebra, Grid, Tiling, accumulate};
use super::vector::{Numbers, Pair, Vector, Wide};

/// The columns of a tile: two registers.
const TILE_COLUMNS: usize = 8;
/// Terms at a time: a strip of the right operand fits the first cache.
const TERMS: usize = 256;
/// Rows at a time: a piece of the left operand fits the second cache.
const ROWS: usize = 96;
/// Columns at a time: a piece of the right operand fits the third cache.
const COLUMNS: usize = 1024;

/// Whether the operands are reused enough to repay copying them.
pub fn pays(tiling: &Tiling) -> bool {
    const LEAST_SIDE: usize = 48;
    const LEAST_RIGHT_SIZE: usize = 96 * 96;
    tiling.rows >= LEAST_SIDE && tiling.columns >= LEAST_SIDE && tiling.len * tiling.columns >= LEAST_RIGHT_SIZE
}

pub fn plan<A: Algebra>(tiling: Tiling) -> Step {
    let terms = tiling.len.min(TERMS);
    let right = Buffer::new(terms * tiling.columns.min(COLUMNS).next_multiple_of(TILE_COLUMNS));
    Step::new(Packed::<A> { tiling, left: Buffer::new(terms * ROWS), right, algebra: PhantomData })
}

struct Packed<A> {
    tiling: Tiling,
    left: Buffer,
    right: Buffer,
    algebra: PhantomData<A>,
}

/// The awkward numbers that a piece of an operand holds.
#[derive(Clone, Copy, Default)]
struct Holds {
    nan: bool,
    zero: bool,
    infinity: bool,
    minus_infinity: bool,
}

impl Holds {
    #[inline(always)]
    fn of(values: &[f64]) -> Holds {
        let mut holds = Holds::default();
        for &value in values {
            holds.nan |= value.is_nan();
            holds.zero |= value == 0.0;
            holds.infinity |= value == f64::INFINITY;
            holds.minus_infinity |= value == f64::NEG_INFINITY;
        }
        holds
    }

    /// Whether joining these with `other`'s might give NaN on account of these.
    fn spoil(self, other: Holds, pairing: Pairing) -> bool {
        self.nan
            || match pairing {
                Pairing::AddMin | Pairing::AddMax => self.infinity && other.minus_infinity,
                Pairing::MultiplyMax => self.zero && (other.infinity || other.minus_infinity),
                _ => false,
            }
    }
}

/// `accumulate` where no NaN can arise, or where the fold is a sum. `one` is a 1 that the compiler
/// cannot see: adding by `fma` with it is exact, and uses execution units that would stand idle.
#[inline(always)]
fn accumulate_quickly<A: Algebra, W: Wide>(total: W, a: W, b: W, one: W) -> W {
    let sum = if W::FUSES { a.fma(one, b) } else { a.add(b) };
    match A::PAIRING {
        Pairing::AddMin => total.raw_min(sum),
        Pairing::AddMax => total.raw_max(sum),
        Pairing::MultiplyMax => total.raw_max(a.mul(b)),
        Pairing::MinMax => total.raw_max(a.raw_min(b)),
        Pairing::MaxMin => total.raw_min(a.raw_max(b)),
        Pairing::DistanceSum if W::FUSES => total.add(a.fma(one, b.neg()).abs()),
        _ => accumulate::<A, W>(total, a, b),
    }
}

/// Copies `count` lines of `terms` numbers into strips of `STRIP` lines, term by term. The last
/// strip is filled up with its last line.
#[inline(always)]
unsafe fn pack<const STRIP: usize>(from: Grid, count: usize, terms: usize, to: *mut f64) -> &'static [f64] {
    // SAFETY: the caller has the lines, and room for whole strips.
    unsafe {
        for first in (0..count).step_by(STRIP) {
            let (lines, strip) = (from.start.add(first * from.across), to.add(first * terms).cast::<[f64; STRIP]>());
            if from.across == 1 && first + STRIP <= count {
                (0..terms).for_each(|term| *strip.add(term) = *lines.add(term * from.along).cast());
            } else {
                let starts: [_; STRIP] =
                    std::array::from_fn(|line| lines.add(line.min(count - first - 1) * from.across));
                (0..terms).for_each(|term| *strip.add(term) = starts.map(|start| *start.add(term * from.along)));
            }
        }
        std::slice::from_raw_parts(to, count.next_multiple_of(STRIP) * terms)
    }
}

/// Two packed pieces, and the totals that they add to.
#[derive(Clone, Copy)]
struct Piece {
    left: *const f64,
    right: *const f64,
    out: Grid,
    rows: usize,
    terms: usize,
    columns: usize,
    /// Whether these are the first terms, so that `out` holds nothing yet.
    fresh: bool,
}

impl Piece {
    #[inline(always)]
    unsafe fn tile<A: Algebra, W: Wide, const M: usize, const QUICK: bool>(
        &self,
        row: usize,
        column: usize,
        out: Grid,
    ) {
        let one = W::splat(std::hint::black_box(1.0));
        let mut totals = [Pair::<W>::splat(A::FOLD.neutral()); M];
        // SAFETY: the pieces hold whole strips, and the caller has a whole tile at `out`.
        unsafe {
            if !self.fresh {
                for m in 0..M {
                    totals[m] = Pair::load(out.start.add(m * out.across));
                }
            }
            let (left, right) = (self.left.add(row * self.terms), self.right.add(column * self.terms));
            for term in 0..self.terms {
                let b = Pair::<W>::load(right.add(term * TILE_COLUMNS));
                for m in 0..M {
                    let (a, total) = (W::splat(*left.add(term * M + m)), totals[m]);
                    totals[m] = if QUICK {
                        Pair(
                            accumulate_quickly::<A, W>(total.0, a, b.0, one),
                            accumulate_quickly::<A, W>(total.1, a, b.1, one),
                        )
                    } else {
                        accumulate::<A, _>(total, Pair(a, a), b)
                    };
                }
            }
            for m in 0..M {
                finish(A::FOLD, totals[m]).store(out.start.add(m * out.across));
            }
        }
    }

    #[inline(always)]
    unsafe fn tiles<A: Algebra, W: Wide, const M: usize, const QUICK: bool>(&self) {
        let mut spare = [[0.0; TILE_COLUMNS]; M];
        let spare = Grid { start: spare.as_mut_ptr().cast(), across: TILE_COLUMNS, along: 0 };
        for column in (0..self.columns).step_by(TILE_COLUMNS) {
            for row in (0..self.rows).step_by(M) {
                let (rows, columns) = (M.min(self.rows - row), TILE_COLUMNS.min(self.columns - column));
                let out = Grid { start: self.out.start.wrapping_add(row * self.out.across + column), ..self.out };
                let whole = rows == M && columns == TILE_COLUMNS;
                // SAFETY: a tile that would pass an edge works in the spare one.
                unsafe {
                    let copy = |from: Grid, to: Grid| {
                        for m in 0..rows {
                            std::ptr::copy(from.start.add(m * from.across), to.start.add(m * to.across), columns);
                        }
                    };
                    if !whole && !self.fresh {
                        copy(out, spare);
                    }
                    self.tile::<A, W, M, QUICK>(row, column, if whole { out } else { spare });
                    if !whole {
                        copy(spare, out);
                    }
                }
            }
        }
    }
}

impl<A: Algebra> Packed<A> {
    /// The whole product, in tiles of `M` rows.
    #[inline(always)]
    unsafe fn pieces<W: Wide, const M: usize>(&self) {
        let Tiling { left, right, out, rows, len, columns } = self.tiling;
        let moved = |grid: Grid, by: usize| Grid { start: grid.start.wrapping_add(by), ..grid };
        let minds_nan = A::FOLD != Fold::Sum;
        for column in (0..columns).step_by(COLUMNS) {
            // Once a total may be NaN, every later term has to keep it so.
            let mut spoilt = false;
            for term in (0..len).step_by(TERMS) {
                let (columns, terms) = (COLUMNS.min(columns - column), TERMS.min(len - term));
                let strips = Grid { across: 1, ..moved(right, term * right.along + column) };
                // SAFETY: the pieces lie in their operands, and the buffers were made to hold them.
                unsafe {
                    let right = pack::<TILE_COLUMNS>(strips, columns, terms, self.right.start());
                    let right_holds = if minds_nan { Holds::of(right) } else { Holds::default() };
                    for row in (0..rows).step_by(ROWS) {
                        let rows = ROWS.min(rows - row);
                        let left = pack::<M>(
                            moved(left, row * left.across + term * left.along),
                            rows,
                            terms,
                            self.left.start(),
                        );
                        if minds_nan {
                            let holds = Holds::of(left);
                            spoilt |= holds.spoil(right_holds, A::PAIRING) || right_holds.spoil(holds, A::PAIRING);
                        }
                        let (left, right, out) = (left.as_ptr(), right.as_ptr(), moved(out, row * out.across + column));
                        let piece = Piece { left, right, out, rows, terms, columns, fresh: term == 0 };
                        if spoilt {
                            piece.tiles::<A, W, M, false>();
                        } else {
                            W::enter(
                                #[inline(always)]
                                || piece.tiles::<A, W, M, true>(),
                            );
                        }
                    }
                }
            }
        }
    }
}

impl<A: Algebra> Kernel for Packed<A> {
    #[inline(always)]
    unsafe fn run<W: Wide>(&mut self, _: &mut Lanes) -> u64 {
        // SAFETY: the caller's promise.
        unsafe {
            // Other joins than multiplication need registers of their own.
            if const { matches!(A::PAIRING, Pairing::MultiplySum) } {
                self.pieces::<W, 6>()
            } else {
                self.pieces::<W, 4>()
            }
        }
        0
    }
}
