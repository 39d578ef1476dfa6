//! How series are told apart: by colour, and also by marker and dash, for print in grey.

use std::f64::consts::TAU;

use super::scene::{Color, Paint, Scene, Xy};

/// Okabe and Ito's colours for colour-blind readers, without their yellow, which is faint on white.
const DISTINCT: [Color; 7] = [
    Color(0, 114, 178),
    Color(213, 94, 0),
    Color(0, 158, 115),
    Color(204, 121, 167),
    Color(230, 159, 0),
    Color(86, 180, 233),
    Color(0, 0, 0),
];
/// Stops of viridis, short of its palest, for more series than there are distinct colours.
const RAMP: [Color; 5] =
    [Color(68, 1, 84), Color(62, 74, 137), Color(38, 130, 142), Color(53, 183, 121), Color(180, 222, 44)];
const DASHES: [&[f32]; 4] = [&[], &[7.0, 3.0], &[2.0, 2.5], &[8.0, 3.0, 2.0, 3.0]];
/// A marker's corners (none for a circle), the angle of the first in turns, and its character.
const MARKERS: [(u8, f64, char); 5] = [(0, 0.0, '●'), (3, 0.75, '▲'), (4, 0.125, '■'), (4, 0.0, '◆'), (3, 0.25, '▼')];

#[derive(Clone, Copy)]
pub(super) struct Style {
    pub color: Color,
    index: usize,
}

impl Style {
    pub fn of(index: usize, count: usize) -> Style {
        if count <= DISTINCT.len() {
            return Style { color: DISTINCT[index], index };
        }
        // Dashes and markers that repeat along the ramp would only hide its order.
        let along = index as f64 / (count - 1) as f64 * (RAMP.len() - 1) as f64;
        let (from, to) = (RAMP[along.floor() as usize], RAMP[along.ceil() as usize]);
        let mix = |from: u8, to: u8| (f64::from(from) + (f64::from(to) - f64::from(from)) * along.fract()) as u8;
        Style { color: Color(mix(from.0, to.0), mix(from.1, to.1), mix(from.2, to.2)), index: 0 }
    }

    pub fn line(self) -> Paint {
        Paint::line(self.color, 1.8).dashed(DASHES[self.index % DASHES.len()])
    }

    pub fn character(self) -> char {
        MARKERS[self.index % MARKERS.len()].2
    }

    pub fn mark(self, scene: &mut Scene, (x, y): Xy, radius: f64, opacity: f64) {
        let (corners, first, _) = MARKERS[self.index % MARKERS.len()];
        let paint = Paint::fill(self.color, opacity);
        if corners == 0 {
            return scene.circle((x, y), radius, paint);
        }
        // A polygon needs a longer reach than a circle to look as large.
        let reach = radius * (1.0 + 1.1 / f64::from(corners));
        let angles = (0..corners).map(|corner| TAU * (first + f64::from(corner) / f64::from(corners)));
        let points: Vec<Xy> =
            angles.map(|angle| (x + reach * libm::cos(angle), y + reach * libm::sin(angle))).collect();
        scene.path(points, paint);
    }
}
