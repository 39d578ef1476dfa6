//! The k-th smallest.

use super::element::plain_zero;
use super::op::Axis;
use super::order::{key, number};
use super::step::{Kernel, Lanes, Operand, Step};
use super::vector::{Numbers, Pair, Vector, Wide, Word};

/// The largest k that is found by insertion; above it, by selection.
const MAX_DEPTH: usize = 8;

pub fn plan_kth(axis: Axis, each: bool, args: &[Operand], out: Operand) -> Step {
    let (values, ranks, shifts) = (args[0], args[1], args.get(2).copied());
    let spare = Vec::with_capacity(if axis.len > MAX_DEPTH { axis.len } else { 0 });
    Step::new(Kth { places: Places { axis, each, values, ranks, shifts, out }, spare })
}

#[derive(Clone, Copy)]
struct Places {
    axis: Axis,
    each: bool,
    values: Operand,
    ranks: Operand,
    shifts: Option<Operand>,
    out: Operand,
}

struct Kth {
    places: Places,
    spare: Vec<i64>,
}

// These rest on the promise of `Kernel::run`.
impl Places {
    /// The largest k that an active lane asks for and that the axis has.
    #[inline(always)]
    unsafe fn depth<W: Wide>(self, lanes: &Lanes) -> usize {
        let count = if self.each { self.axis.outer * self.axis.inner } else { 1 };
        let (len, mut parts) = (self.axis.len as f64, [0.0; 4]);
        // SAFETY: there are `count` ranks.
        unsafe {
            if self.ranks.varies() {
                let mut most = Pair::<W>::splat(0.0);
                for lane in (0..self.ranks.width).step_by(Pair::<W>::LEN) {
                    let active = lanes.mask.get::<Pair<W>>(lane);
                    for element in 0..count {
                        let rank = Pair::<W>::load(self.ranks.at(element, lane));
                        most = most.raw_max(rank.less_equal(Numbers::splat(len)).and(active).and(rank));
                    }
                }
                most.0.raw_max(most.1).store(parts.as_mut_ptr());
            } else {
                parts[0] = (0..count).map(|at| *self.ranks.at(at, 0)).filter(|&rank| rank <= len).fold(0.0, f64::max);
            }
        }
        parts.into_iter().fold(1.0, f64::raw_max).ceil() as usize
    }

    /// Keeps the `DEPTH` smallest of a vector of columns in order, and picks each column's k-th.
    #[inline(always)]
    unsafe fn insert<V: Vector, const DEPTH: usize>(self, first: *const f64, splat: bool, lane: usize, rank: V) -> V {
        let infinity = V::splat(f64::INFINITY);
        let (mut kept, mut spoilt) = ([infinity; DEPTH], rank.unordered(rank));
        macro_rules! value {
            ($index:expr) => {{
                // SAFETY: the columns exist, all along the axis.
                let value = unsafe {
                    let at = first.add($index * self.axis.inner * self.values.width);
                    let value = if splat { V::splat(*at) } else { V::load(at) };
                    if let Some(shifts) = self.shifts { value.add(shifts.lanes($index, lane)) } else { value }
                };
                spoilt = spoilt.or(value.unordered(value));
                value
            }};
        }
        // The first few values meet only those before them.
        for index in 0..DEPTH {
            if index < self.axis.len {
                let mut value = value!(index);
                for slot in 0..index {
                    (kept[slot], value) = (kept[slot].raw_min(value), kept[slot].raw_max(value));
                }
                kept[index] = value;
            }
        }
        for index in DEPTH..self.axis.len {
            let mut value = value!(index);
            for slot in 0..DEPTH {
                (kept[slot], value) = (kept[slot].raw_min(value), kept[slot].raw_max(value));
            }
        }
        let mut picked = kept[0];
        for slot in 1..DEPTH {
            picked = V::splat(slot as f64).less(rank).select(kept[slot], picked);
        }
        plain_zero(V::splat(self.axis.len as f64).less(rank).select(infinity, picked)).or(spoilt)
    }

    #[inline(always)]
    unsafe fn by_insertion<W: Wide, const DEPTH: usize>(self) {
        let Places { axis: Axis { outer, len, inner }, each, values, ranks, out, .. } = self;
        for plane in 0..outer {
            let mut column = 0;
            while column < inner {
                let (first, result) = (plane * len * inner + column, plane * inner + column);
                let rank = if each { result } else { 0 };
                // SAFETY: a vector is the lanes of one column, or as many columns as remain.
                unsafe {
                    if out.varies() {
                        for lane in (0..out.width).step_by(Pair::<W>::LEN) {
                            self.insert::<Pair<W>, DEPTH>(
                                values.at(first, lane),
                                !values.varies(),
                                lane,
                                ranks.lanes(rank, lane),
                            )
                            .store(out.at(result, lane));
                        }
                    } else if column + W::LEN <= inner {
                        let rank = if each { W::load(ranks.at(rank, 0)) } else { W::splat(*ranks.start) };
                        self.insert::<W, DEPTH>(values.at(first, 0), false, 0, rank).store(out.at(result, 0));
                        column += W::LEN - 1;
                    } else {
                        *out.at(result, 0) =
                            self.insert::<f64, DEPTH>(values.at(first, 0), false, 0, *ranks.at(rank, 0));
                    }
                }
                column += 1;
            }
        }
    }

    unsafe fn by_selection(self, lanes: &Lanes, spare: &mut Vec<i64>) {
        let Axis { outer, len, inner } = self.axis;
        for lane in lanes.writers(self.out) {
            for result in 0..outer * inner {
                let first = result / inner * len * inner + result % inner;
                spare.clear();
                // SAFETY: the column, its rank and its result exist.
                unsafe {
                    let shift = |index| self.shifts.map_or(0.0, |shifts| *shifts.at(index, lane));
                    spare
                        .extend((0..len).map(|index| key(*self.values.at(first + index * inner, lane) + shift(index))));
                    *self.out.at(result, lane) =
                        select(spare, *self.ranks.at(if self.each { result } else { 0 }, lane));
                }
            }
        }
    }
}

fn select(values: &mut [i64], rank: f64) -> f64 {
    if rank.is_nan() || values.contains(&key(f64::NAN)) {
        return f64::NAN;
    }
    match (rank.ceil() as usize).saturating_sub(1) {
        index if index < values.len() => number(*values.select_nth_unstable(index).1),
        _ => f64::INFINITY,
    }
}

impl Kernel for Kth {
    #[inline(always)]
    unsafe fn run<W: Wide>(&mut self, lanes: &mut Lanes) -> u64 {
        let places = self.places;
        // SAFETY: the caller's promise.
        unsafe {
            match places.depth::<W>(lanes) {
                1 => places.by_insertion::<W, 1>(),
                2 => places.by_insertion::<W, 2>(),
                3 => places.by_insertion::<W, 3>(),
                4 | 5 => places.by_insertion::<W, 5>(),
                6 => places.by_insertion::<W, 6>(),
                7..=MAX_DEPTH => places.by_insertion::<W, MAX_DEPTH>(),
                _ => places.by_selection(lanes, &mut self.spare),
            }
        }
        0
    }
}
