//! Means with their bands, and a histogram's bins.

use super::axes::{is_constant, round_step};
use super::plot::{Band, Point};

/// The most bins that are chosen unasked.
const MAX_CHOSEN_BINS: f64 = 80.0;

/// One point for each x, in rising order.
pub(super) fn average(mut pairs: Vec<(f64, f64)>, band: Option<Band>) -> Vec<Point> {
    pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
    let point = |same: &[(f64, f64)]| {
        let n = same.len() as f64;
        let y = same.iter().map(|pair| pair.1).sum::<f64>() / n;
        let sd = || (same.iter().map(|pair| (pair.1 - y) * (pair.1 - y)).sum::<f64>() / (n - 1.0)).sqrt();
        let spread = band.filter(|_| same.len() > 1).map_or(0.0, |band| match band {
            Band::Sd => sd(),
            Band::Se => sd() / n.sqrt(),
            Band::Ci => student_975(same.len() - 1) * sd() / n.sqrt(),
        });
        Point { x: same[0].0, y, spread }
    };
    pairs.chunk_by(|a, b| a.0 == b.0).map(point).collect()
}

/// The 0.975 quantile of Student's t: tabled, then by Abramowitz and Stegun's 26.7.5.
fn student_975(freedom: usize) -> f64 {
    const TABLED: [f64; 5] = [12.706_205, 4.302_653, 3.182_446, 2.776_445, 2.570_582];
    const Z: f64 = 1.959_963_984_540_054;
    const Q: f64 = Z * Z;
    const TERMS: [f64; 4] = [
        (Q + 1.0) / 4.0,
        ((5.0 * Q + 16.0) * Q + 3.0) / 96.0,
        (((3.0 * Q + 19.0) * Q + 17.0) * Q - 15.0) / 384.0,
        ((((79.0 * Q + 776.0) * Q + 1482.0) * Q - 1920.0) * Q - 945.0) / 92160.0,
    ];
    let series = || Z * (1.0 + TERMS.iter().rev().fold(0.0, |sum, term| (sum + term) / freedom as f64));
    TABLED.get(freedom - 1).copied().unwrap_or_else(series)
}

#[derive(Clone, Copy)]
pub(super) struct Bins {
    pub start: f64,
    pub width: f64,
    pub count: usize,
}

impl Bins {
    /// `count` equal bins over the values; without it, Freedman and Diaconis's width, rounded.
    pub fn over(mut values: Vec<f64>, count: Option<usize>) -> Bins {
        let n = values.len();
        let mut quantile = |at: usize| *values.select_nth_unstable_by(at, f64::total_cmp).1;
        let (least, most, middle_half) = (quantile(0), quantile(n - 1), quantile(n * 3 / 4) - quantile(n / 4));
        let range = most - least;
        if is_constant(least, most) {
            return Bins { start: least - 0.5, width: 1.0, count: 1 };
        }
        if let Some(count) = count {
            return Bins { start: least, width: range / count as f64, count };
        }
        let wanted = (2.0 * middle_half / libm::cbrt(n as f64)).clamp(range / MAX_CHOSEN_BINS, range / 5.0);
        let width = round_step(wanted);
        // Each bin must span equally many whole numbers, or counts of steps would look jagged.
        let whole = values.iter().all(|value| value.fract() == 0.0);
        let (start, width) =
            if whole { (least - 0.5, width.max(1.0)) } else { ((least / width).floor() * width, width) };
        Bins { start, width, count: ((most - start) / width).ceil().max(1.0) as usize }
    }

    /// A bin holds its left edge, and the last its right edge too.
    pub fn tally(self, values: impl Iterator<Item = f64>, density: bool) -> Vec<Point> {
        /// Keeps 0.3 / 0.1, which rounds to just under 3, in the bin that starts at 0.3.
        const ROUNDING: f64 = 1e-9;
        let mut counts = vec![0.0; self.count];
        for value in values {
            counts[(((value - self.start) / self.width + ROUNDING) as usize).min(self.count - 1)] += 1.0;
        }
        let unit = if density { counts.iter().sum::<f64>() * self.width } else { 1.0 };
        let middle = |bin: usize| self.start + (bin as f64 + 0.5) * self.width;
        counts.iter().enumerate().map(|(bin, count)| Point { x: middle(bin), y: count / unit, spread: 0.0 }).collect()
    }
}
