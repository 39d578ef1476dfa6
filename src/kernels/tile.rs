//! The inner loop of every product: a tile of totals that stays in registers.

use super::element::{max, min};
use super::fold::{combine, finish};
use super::op::{Fold, Pairing};
use super::vector::{Numbers, Vector};

/// A pairing as a type, so that each gets its own loops. Every join is symmetric, which lets a
/// kernel take its operands in either order.
pub trait Algebra: 'static {
    const PAIRING: Pairing;
    const FOLD: Fold;
}

macro_rules! algebras {
    ($($pairing:ident $fold:ident),*) => {
        $(
            pub struct $pairing;
            impl Algebra for $pairing {
                const PAIRING: Pairing = Pairing::$pairing;
                const FOLD: Fold = Fold::$fold;
            }
        )*

        pub fn with_algebra<U: UsesAlgebra>(pairing: Pairing, user: U) -> U::Output {
            match pairing {
                $(Pairing::$pairing => user.with::<$pairing>(),)*
            }
        }
    };
}

algebras!(
    MultiplySum Sum, AddMin Min, AddMax Max, MultiplyMax Max, MinMax Max, MaxMin Min, DistanceSum Sum,
    SquaredDistanceSum Sum
);

pub trait UsesAlgebra {
    type Output;
    fn with<A: Algebra>(self) -> Self::Output;
}

/// Joins two values and folds them into a total.
#[inline(always)]
pub fn accumulate<A: Algebra, V: Numbers>(total: V, a: V, b: V) -> V {
    let joined = match A::PAIRING {
        Pairing::MultiplySum => return a.fma(b, total),
        Pairing::AddMin | Pairing::AddMax => a.add(b),
        Pairing::MultiplyMax => a.mul(b),
        Pairing::MinMax => min(a, b),
        Pairing::MaxMin => max(a, b),
        Pairing::DistanceSum => a.sub(b).abs(),
        Pairing::SquaredDistanceSum => a.sub(b).mul(a.sub(b)),
    };
    combine(A::FOLD, total, joined)
}

/// Numbers in a grid: `across` from one row of a tile to the next, `along` from one term to the next.
#[derive(Clone, Copy)]
pub struct Grid {
    pub start: *mut f64,
    pub across: usize,
    pub along: usize,
}

/// `out[row][column]` is the fold over `len` terms of `left[row][term]` joined with
/// `right[term][column]`. Columns are adjacent in `right` and `out`, and `left` may have them too.
#[derive(Clone, Copy)]
pub struct Tiling {
    pub left: Grid,
    pub right: Grid,
    pub out: Grid,
    pub rows: usize,
    pub len: usize,
    pub columns: usize,
}

impl Tiling {
    /// Computes `M` rows of `N` vectors. `left` has columns unless it is to be `SPLAT`.
    ///
    /// # Safety
    /// The rows and columns must exist.
    #[inline(always)]
    pub unsafe fn tile<A: Algebra, V: Vector, const M: usize, const N: usize, const SPLAT: bool>(
        &self,
        row: usize,
        column: usize,
    ) {
        let mut totals = [[V::splat(A::FOLD.neutral()); N]; M];
        let mut left = self.left.start.wrapping_add(row * self.left.across + if SPLAT { 0 } else { column });
        let mut right = self.right.start.wrapping_add(column);
        // SAFETY: the caller's promise.
        unsafe {
            for _ in 0..self.len {
                for m in 0..M {
                    let at = left.add(m * self.left.across);
                    for n in 0..N {
                        let a = if SPLAT { V::splat(*at) } else { V::load(at.add(n * V::LEN)) };
                        totals[m][n] = accumulate::<A, V>(totals[m][n], a, V::load(right.add(n * V::LEN)));
                    }
                }
                (left, right) = (left.wrapping_add(self.left.along), right.wrapping_add(self.right.along));
            }
            for m in 0..M {
                for n in 0..N {
                    let to = self.out.start.add((row + m) * self.out.across + column + n * V::LEN);
                    finish(A::FOLD, totals[m][n]).store(to);
                }
            }
        }
    }

    /// Covers the rows from `first` in tiles, as far as whole tiles go, and gives the next row. The
    /// last tile of a row overlaps its neighbour, and writes the same values again.
    ///
    /// # Safety
    /// The grids must be as large as the tiling says.
    #[inline(always)]
    pub unsafe fn cover<A: Algebra, V: Vector, const M: usize, const N: usize, const SPLAT: bool>(
        &self,
        first: usize,
    ) -> usize {
        let Some(last_column) = self.columns.checked_sub(N * V::LEN) else { return first };
        let mut row = first;
        while row + M <= self.rows {
            for tile in 0..self.columns.div_ceil(N * V::LEN) {
                // SAFETY: the tile ends at or before the last row and column.
                unsafe { self.tile::<A, V, M, N, SPLAT>(row, last_column.min(tile * N * V::LEN)) };
            }
            row += M;
        }
        row
    }
}
