//! Products: the choice of tiles for each mix of uniform and varying operands.

use std::marker::PhantomData;

use super::op::Pairing;
use super::packed;
use super::step::{Kernel, Lanes, Operand, Step};
use super::tile::{Algebra, Grid, Tiling, UsesAlgebra, accumulate, with_algebra};
use super::vector::{Vector, Wide};

/// A vector meets a matrix of up to this many columns tile by tile, and a wider one row by row.
const WIDEST_TILED: usize = 32;

/// `out` is varying if and only if an operand is.
pub fn plan(pairing: Pairing, [rows, len, columns]: [usize; 3], a: Operand, b: Operand, out: Operand) -> Step {
    let grid = |operand: Operand, across, along| Grid { start: operand.start, across, along };
    let width = out.width;
    let product = if a.varies() {
        // Each row of `a` is a product of its own, with the lanes for columns and `b` transposed.
        let (left, right) = (grid(b, b.width, columns * b.width), grid(a, len * width, width));
        let tiling = Tiling { left, right, out: grid(out, width, columns * width), rows: columns, len, columns: width };
        Product { tiling, repeats: rows, splat: !b.varies() }
    } else {
        // The lanes of `b`, if it has any, are more columns.
        let columns = columns * width;
        let tiling = Tiling {
            left: grid(a, len, 1),
            right: grid(b, 0, columns),
            out: grid(out, columns, 0),
            rows,
            len,
            columns,
        };
        Product { tiling, repeats: 1, splat: true }
    };
    with_algebra(pairing, product)
}

/// A tiling, repeated with `right` moved `across` and `out` moved `along`.
#[derive(Clone, Copy)]
struct Product {
    tiling: Tiling,
    repeats: usize,
    splat: bool,
}

impl UsesAlgebra for Product {
    type Output = Step;

    fn with<A: Algebra>(self) -> Step {
        let Tiling { left, rows, columns, .. } = self.tiling;
        if self.repeats == 1 && self.splat && packed::pays(&self.tiling) {
            packed::plan::<A>(self.tiling)
        } else if self.repeats == 1 && self.splat && rows == 1 && columns > WIDEST_TILED {
            Step::new(VectorMatrix::<A>(self.tiling, PhantomData))
        } else if columns == 1 && left.along == 1 && rows >= 4 {
            Step::new(MatrixVector::<A>(self.tiling, PhantomData))
        } else if self.splat {
            Step::new(Tiled::<A, true>(self, PhantomData))
        } else {
            Step::new(Tiled::<A, false>(self, PhantomData))
        }
    }
}

struct Tiled<A, const SPLAT: bool>(Product, PhantomData<A>);

impl<A: Algebra, const SPLAT: bool> Kernel for Tiled<A, SPLAT> {
    #[inline(always)]
    unsafe fn run<W: Wide>(&mut self, _: &mut Lanes) -> u64 {
        let mut tiling = self.0.tiling;
        for _ in 0..self.0.repeats {
            // SAFETY: the caller's promise. Each shape of tile takes the rows that the others left.
            unsafe {
                let row = tiling.cover::<A, W, 4, 2, SPLAT>(0);
                let row = tiling.cover::<A, W, 1, 8, SPLAT>(row);
                if SPLAT {
                    let row = tiling.cover::<A, W, 1, 4, true>(row);
                    let row = tiling.cover::<A, W, 4, 1, true>(row);
                    let row = tiling.cover::<A, W, 1, 1, true>(row);
                    let row = tiling.cover::<A, f64, 4, 1, true>(row);
                    tiling.cover::<A, f64, 1, 1, true>(row);
                }
            }
            tiling.right.start = tiling.right.start.wrapping_add(tiling.right.across);
            tiling.out.start = tiling.out.start.wrapping_add(tiling.out.along);
        }
        0
    }
}

/// A vector times a wide matrix, which is read in the order that it lies in memory.
struct VectorMatrix<A>(Tiling, PhantomData<A>);

impl<A: Algebra> VectorMatrix<A> {
    /// Keeps all the totals in `N` registers. The last two end with the row, and may overlap the others.
    #[inline(always)]
    unsafe fn in_registers<W: Wide, const N: usize>(&self) -> u64 {
        let Tiling { left, right, out, len, columns, .. } = self.0;
        let column = |n: usize| if n + 2 < N { n * W::LEN } else { columns - (N - n) * W::LEN };
        let mut totals = [W::splat(A::FOLD.neutral()); N];
        // SAFETY: the row is longer than `N - 2` registers, so each lies in it.
        unsafe {
            for term in 0..len {
                let (signal, row) = (W::splat(*left.start.add(term * left.along)), right.start.add(term * right.along));
                for n in 0..N {
                    totals[n] = accumulate::<A, W>(totals[n], signal, W::load(row.add(column(n))));
                }
            }
            for n in 0..N {
                super::fold::finish(A::FOLD, totals[n]).store(out.start.add(column(n)));
            }
        }
        0
    }

    /// Adds `N` terms to as many whole vectors of totals as there are from `column`, and gives the next.
    #[inline(always)]
    unsafe fn add<V: Vector, const N: usize>(&self, term: usize, mut column: usize) -> usize {
        let Tiling { left, right, out, columns, .. } = self.0;
        // SAFETY: the terms exist, and each vector lies in their rows.
        unsafe {
            let mut signals = [V::splat(0.0); N];
            for next in 0..N {
                signals[next] = V::splat(*left.start.add((term + next) * left.along));
            }
            let rows = right.start.add(term * right.along);
            while column + V::LEN <= columns {
                let mut total = V::load(out.start.add(column));
                for next in 0..N {
                    total = accumulate::<A, V>(total, signals[next], V::load(rows.add(next * right.along + column)));
                }
                super::fold::finish(A::FOLD, total).store(out.start.add(column));
                column += V::LEN;
            }
        }
        column
    }
}

impl<A: Algebra> Kernel for VectorMatrix<A> {
    #[inline(always)]
    unsafe fn run<W: Wide>(&mut self, _: &mut Lanes) -> u64 {
        const TERMS: usize = 6;
        let Tiling { out, len, columns, .. } = self.0;
        // SAFETY: the caller's promise.
        unsafe {
            // Other joins than multiplication need registers of their own.
            if const { matches!(A::PAIRING, Pairing::MultiplySum) && W::FUSES } {
                match columns.div_ceil(W::LEN) {
                    9 | 10 => return self.in_registers::<W, 10>(),
                    11 | 12 => return self.in_registers::<W, 12>(),
                    13 => return self.in_registers::<W, 13>(),
                    14 | 15 => return self.in_registers::<W, 15>(),
                    _ => {}
                }
            }
            (0..columns).for_each(|column| *out.start.add(column) = A::FOLD.neutral());
            for term in (0..len / TERMS).map(|group| group * TERMS) {
                self.add::<f64, TERMS>(term, self.add::<W, TERMS>(term, 0));
            }
            for term in len - len % TERMS..len {
                self.add::<f64, 1>(term, self.add::<W, 1>(term, 0));
            }
        }
        0
    }
}

/// A uniform matrix of at least four rows, times a vector. Each total has to take its terms in
/// order, so a register holds the totals of four rows, and the matrix is transposed on the way in.
struct MatrixVector<A>(Tiling, PhantomData<A>);

impl<A: Algebra> MatrixVector<A> {
    /// Computes the four rows from each of `firsts`.
    #[inline(always)]
    unsafe fn rows<W: Wide, const N: usize>(&self, firsts: [usize; N]) {
        let Tiling { left, right, out, len, .. } = self.0;
        let mut totals = [W::splat(A::FOLD.neutral()); N];
        let whole = len - len % 2;
        // SAFETY: the rows exist, and have `len` terms as the vector has.
        unsafe {
            for term in (0..len / 2).map(|pair| 2 * pair) {
                let (first, second) = (W::splat(*right.start.add(term)), W::splat(*right.start.add(term + 1)));
                for group in 0..N {
                    let at = left.start.add(firsts[group] * len + term).cast_const();
                    let terms = W::unzip([at, at.add(len), at.add(2 * len), at.add(3 * len)]);
                    totals[group] =
                        accumulate::<A, W>(accumulate::<A, W>(totals[group], terms.0, first), terms.1, second);
                }
            }
            for term in whole..len {
                for group in 0..N {
                    let at = left.start.add(firsts[group] * len + term);
                    let terms = W::from_array([*at, *at.add(len), *at.add(2 * len), *at.add(3 * len)]);
                    totals[group] = accumulate::<A, W>(totals[group], terms, W::splat(*right.start.add(term)));
                }
            }
            for group in 0..N {
                super::fold::finish(A::FOLD, totals[group]).store(out.start.add(firsts[group]));
            }
        }
    }
}

impl<A: Algebra> Kernel for MatrixVector<A> {
    #[inline(always)]
    unsafe fn run<W: Wide>(&mut self, _: &mut Lanes) -> u64 {
        let last = self.0.rows - W::LEN;
        for row in (0..self.0.rows).step_by(4 * W::LEN) {
            // SAFETY: groups that would pass the last row overlap the one before instead.
            unsafe {
                if row >= last {
                    self.rows::<W, 1>([last]);
                } else {
                    self.rows::<W, 4>([0, 1, 2, 3].map(|group| last.min(row + group * W::LEN)));
                }
            }
        }
        0
    }
}
