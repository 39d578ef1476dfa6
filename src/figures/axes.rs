//! The range and the ticks of a plot's axes.

use arcstr::ArcStr;

use super::plot::{Kind, Plot};

/// The share of the data's range that is left free at each end.
const PADDING: f64 = 0.04;

/// Nothing smaller can be divided by safely.
const NEGLIGIBLE: f64 = 1e-150;

pub(super) struct Axis {
    pub low: f64,
    pub high: f64,
    pub ticks: Vec<(f64, ArcStr)>,
}

impl Axis {
    /// From 0 at the low end to 1 at the high end.
    pub fn along(&self, value: f64) -> f64 {
        (value - self.low) / (self.high - self.low)
    }

    pub fn x(plot: &Plot, ticks: f64) -> Axis {
        if !plot.categories.is_empty() {
            let ticks = (0..).map(f64::from).zip(plot.categories.iter().cloned()).collect();
            return Axis { low: -0.6, high: plot.categories.len() as f64 - 0.4, ticks };
        }
        let edges = plot.series.iter().flat_map(|series| {
            series.points.iter().flat_map(|point| [point.x - series.bin / 2.0, point.x + series.bin / 2.0])
        });
        Axis::over(edges, ticks, false)
    }

    pub fn y(plot: &Plot, ticks: f64) -> Axis {
        let from_zero = plot.series.iter().any(|series| series.kind <= Kind::Bar);
        let points = plot.series.iter().flat_map(|series| &series.points);
        let ends = points.flat_map(|point| [point.y - point.spread, point.y + point.spread]);
        Axis::over(ends.chain(from_zero.then_some(0.0)), ticks, from_zero)
    }

    fn over(values: impl Iterator<Item = f64>, ticks: f64, from_zero: bool) -> Axis {
        let (mut least, mut most, mut whole) = (f64::INFINITY, f64::NEG_INFINITY, true);
        for value in values {
            (least, most, whole) = (least.min(value), most.max(value), whole && value.fract() == 0.0);
        }
        if is_constant(least, most) {
            let reach = if most.abs() < NEGLIGIBLE { 1.0 } else { most.abs() / 10.0 };
            (least, most, whole) = (if from_zero { 0.0 } else { least - reach }, most + reach, false);
        }
        let padded =
            |end: f64, way: f64| if from_zero && end == 0.0 { end } else { end + way * PADDING * (most - least) };
        let (low, high) = (padded(least, -1.0), padded(most, 1.0));
        let step = round_step((high - low) / ticks).max(if whole && most - least > 1.0 { 1.0 } else { 0.0 });
        let at = ((low / step).ceil() as i64..=(high / step).floor() as i64).map(|tick| tick as f64 * step);
        Axis { low, high, ticks: at.map(|value| (value, tick_label(value, step, low.abs().max(high.abs())))).collect() }
    }
}

/// Values that differ only by rounding are drawn as the constant that they are.
pub(super) fn is_constant(least: f64, most: f64) -> bool {
    most - least <= (1e-12 * most.abs()).max(NEGLIGIBLE)
}

/// The nearest of 1, 2 and 5 times a power of ten.
pub(super) fn round_step(step: f64) -> f64 {
    let power = libm::pow(10.0, libm::log10(step).floor());
    power
        * match step / power {
            ..1.5 => 1.0,
            ..3.2 => 2.0,
            ..7.1 => 5.0,
            _ => 10.0,
        }
}

fn is_plain(magnitude: f64) -> bool {
    (1e-4..1e7).contains(&magnitude)
}

fn tick_label(value: f64, step: f64, largest: f64) -> ArcStr {
    let exponent = |number: f64| (libm::log10(number) + 1e-9).floor();
    let text = if is_plain(largest) {
        format!("{value:.*}", -exponent(step) as usize)
    } else if value == 0.0 {
        "0".into()
    } else {
        format!("{value:.*e}", (exponent(largest) - exponent(step)) as usize)
    };
    text.replace('-', "−").into()
}

/// A number to at most so many significant digits.
pub(super) fn significant(value: f64, digits: usize) -> ArcStr {
    let rounded: f64 = format!("{value:.*e}", digits - 1).parse().unwrap_or(value);
    let text = if rounded == 0.0 || is_plain(rounded.abs()) { rounded.to_string() } else { format!("{rounded:e}") };
    text.replace('-', "−").into()
}

/// Short labels for rising numbers, with enough digits to tell them apart.
pub(super) fn distinct_labels(sorted: &[f64]) -> Vec<ArcStr> {
    let labels = |digits| {
        sorted.iter().map(|value| significant(*value, if value.fract() == 0.0 { 17 } else { digits })).collect()
    };
    let differ = |labels: &Vec<ArcStr>| labels.windows(2).all(|pair| pair[0] != pair[1]);
    [4, 8].into_iter().map(labels).find(differ).unwrap_or_else(|| labels(17))
}
