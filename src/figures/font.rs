//! The one embedded font. It measures text for every format, and draws it for PNG.

use std::sync::LazyLock;

use ab_glyph::{Font, FontRef, OutlineCurve};
use tiny_skia::{Path, PathBuilder};

use super::scene::printable;

/// The condensed face is as wide as the Helvetica that an SVG asks for.
static FONT: LazyLock<FontRef<'static>> = LazyLock::new(|| {
    FontRef::try_from_slice(dejavu::sans_condensed::regular()).expect("the embedded font is well formed")
});

fn scale(size: f64) -> f32 {
    size as f32 / FONT.units_per_em().unwrap_or(1.0)
}

pub(super) fn width(text: &str, size: f64) -> f64 {
    let units: f32 = printable(text).chars().map(|c| FONT.h_advance_unscaled(FONT.glyph_id(c))).sum();
    f64::from(units * scale(size))
}

pub(super) fn widest<S: AsRef<str>>(texts: impl IntoIterator<Item = S>, size: f64) -> f64 {
    texts.into_iter().map(|text| width(text.as_ref(), size)).fold(0.0, f64::max)
}

/// The first character that the font cannot draw.
pub(super) fn lacks(text: &str) -> Option<char> {
    text.chars().find(|c| FONT.glyph_id(*c).0 == 0)
}

/// The text's outline, with its baseline starting at the origin.
pub(super) fn outline(text: &str, size: f64) -> Option<Path> {
    let (mut path, mut pen, scale) = (PathBuilder::new(), 0.0, scale(size));
    for glyph in text.chars().map(|c| FONT.glyph_id(c)) {
        let (x, y) = (|p: ab_glyph::Point| (pen + p.x) * scale, |p: ab_glyph::Point| -p.y * scale);
        let mut last = None;
        for curve in FONT.outline(glyph).into_iter().flat_map(|outline| outline.curves) {
            let (OutlineCurve::Line(from, to) | OutlineCurve::Quad(from, _, to) | OutlineCurve::Cubic(from, _, _, to)) =
                curve;
            if last.replace(to) != Some(from) {
                path.move_to(x(from), y(from));
            }
            match curve {
                OutlineCurve::Line(..) => path.line_to(x(to), y(to)),
                OutlineCurve::Quad(_, a, _) => path.quad_to(x(a), y(a), x(to), y(to)),
                OutlineCurve::Cubic(_, a, b, _) => path.cubic_to(x(a), y(a), x(b), y(b), x(to), y(to)),
            }
        }
        pen += FONT.h_advance_unscaled(glyph);
    }
    path.finish()
}
