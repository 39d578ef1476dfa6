//! A plot's legend.

use super::plot::{Kind, Plot};
use super::scene::{Anchor, NORMAL, Paint, Rect, SMALL, Scene, Xy};
use super::style::Style;

/// With more groups than this, evenly spaced ones stand for all.
const MAX_ENTRIES: usize = 16;
const ROW: f64 = 18.0;
const KEY: f64 = 28.0;

pub(super) fn style(plot: &Plot, group: usize) -> Style {
    Style::of(group, plot.groups.len().max(1))
}

/// The groups that are listed. A single one needs no legend, unless a column chose it.
pub(super) fn entries(plot: &Plot) -> Vec<usize> {
    match plot.groups.len() {
        1 if plot.color_name.is_none() => Vec::new(),
        count @ ..=MAX_ENTRIES => (0..count).collect(),
        count => (0..MAX_ENTRIES / 2).map(|entry| entry * (count - 1) / (MAX_ENTRIES / 2 - 1)).collect(),
    }
}

pub(super) fn heading(plot: &Plot) -> Option<String> {
    let (name, listed, all) = (plot.color_name.as_ref()?, entries(plot).len(), plot.groups.len());
    Some(if listed < all { format!("{name} ({listed} of {all})") } else { name.to_string() })
}

/// `marked` says whether lines carry markers.
pub(super) fn draw(scene: &mut Scene, plot: &Plot, (x, mut y): Xy, marked: bool) {
    if let Some(heading) = heading(plot) {
        scene.text(&heading, (x, y), NORMAL, Anchor::Start);
        y += ROW + 2.0;
    }
    for group in entries(plot) {
        let style = style(plot, group);
        let has = |kind| plot.series.iter().any(|series| series.group == group && series.kind == kind);
        let swatch = Rect::new((x + 5.0, y - 6.0), (KEY - 10.0, 12.0));
        if has(Kind::Histogram) {
            scene.rect(swatch, histogram_paint(style));
        }
        if has(Kind::Bar) {
            scene.rect(swatch, Paint::fill(style.color, 1.0));
        }
        if has(Kind::Line) {
            scene.path([(x, y), (x + KEY, y)], style.line());
        }
        if has(Kind::Point) || (has(Kind::Line) && marked) {
            style.mark(scene, (x + KEY / 2.0, y), 3.2, 1.0);
        }
        scene.text(&plot.groups[group], (x + KEY + 6.0, y), SMALL + 1.0, Anchor::Start);
        y += ROW;
    }
}

/// Translucent, so that histograms show through each other.
pub(super) fn histogram_paint(style: Style) -> Paint {
    Paint::fill(style.color, 0.35).outlined(style.color, 1.2)
}
