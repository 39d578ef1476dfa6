//! A matrix as a grid of circles whose areas are its magnitudes.

use arcstr::ArcStr;
use serde::{Deserialize, Serialize};

use super::axes::significant;
use super::scene::{Anchor, FAINT, GREY, INK, NORMAL, Paint, Rect, SMALL, Scene, WHITE, Xy};
use super::{Result, font};
use crate::diagnostic::Diagnostic;

const MAX_ENTRIES: usize = 1 << 16;
/// A cell's side shrinks from the second to the first, to keep the grid within `GRID`.
const CELL: (f64, f64) = (4.0, 36.0);
const GRID: f64 = 640.0;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bubbles {
    pub title: Option<ArcStr>,
    /// What the columns and the rows are.
    pub x_name: Option<ArcStr>,
    pub y_name: Option<ArcStr>,
    pub(super) rows: Vec<ArcStr>,
    pub(super) columns: Vec<ArcStr>,
    /// Row by row.
    pub(super) values: Vec<f64>,
}

impl Bubbles {
    /// Rows and columns without labels are numbered.
    pub fn new(values: &[f64], shape: [usize; 2], labels: [Option<Vec<ArcStr>>; 2]) -> Result<Bubbles> {
        if !(1..=MAX_ENTRIES).contains(&values.len()) {
            return Err(Diagnostic::new(format!(
                "`bubbles` draws from 1 to {MAX_ENTRIES} entries, not {}",
                values.len()
            )));
        }
        let numbered = |count: usize| (1..=count).map(|number| number.to_string().into()).collect();
        let [rows, columns] = labels;
        let (rows, columns) =
            (rows.unwrap_or_else(|| numbered(shape[0])), columns.unwrap_or_else(|| numbered(shape[1])));
        Ok(Bubbles { title: None, x_name: None, y_name: None, rows, columns, values: values.to_vec() })
    }

    pub(super) fn largest(&self) -> f64 {
        self.values.iter().filter(|value| value.is_finite()).fold(0.0, |most, value| value.abs().max(most))
    }

    pub(super) fn notes(&self) -> impl Iterator<Item = &'static str> {
        let any = |test: fn(f64) -> bool| self.values.iter().copied().any(test);
        [(any(f64::is_infinite), "blank: infinite"), (any(f64::is_nan), "×: missing")]
            .into_iter()
            .filter_map(|(applies, note)| applies.then_some(note))
    }

    pub(super) fn scene(&self) -> Scene {
        let (rows, columns) = (self.rows.len() as f64, self.columns.len() as f64);
        let cell = (GRID / rows.max(columns)).clamp(CELL.0, CELL.1);
        let (grid, largest) = (Rect::new((0.0, 0.0), (columns * cell, rows * cell)), self.largest());
        let middle = |index: usize| (index as f64 + 0.5) * cell;
        let mut scene = Scene::default();
        for y in (1..self.rows.len()).map(|row| row as f64 * cell) {
            scene.path([(0.0, y), (grid.right, y)], Paint::line(FAINT, 0.6));
        }
        for x in (1..self.columns.len()).map(|column| column as f64 * cell) {
            scene.path([(x, 0.0), (x, grid.bottom)], Paint::line(FAINT, 0.6));
        }
        scene.rect(grid, Paint::fill(WHITE, 0.0).outlined(INK, 1.0));
        for (index, value) in self.values.iter().enumerate() {
            let at = (middle(index % self.columns.len()), middle(index / self.columns.len()));
            bubble(&mut scene, at, *value, largest, cell);
        }
        let every = ((SMALL + 1.0) / cell).ceil() as usize;
        for (row, label) in self.rows.iter().enumerate().step_by(every) {
            scene.text(label, (-6.0, middle(row)), SMALL, Anchor::End);
        }
        let upright = font::widest(&self.columns, SMALL) + 3.0 > cell * every as f64;
        for (column, label) in self.columns.iter().enumerate().step_by(every) {
            let (below, anchor) = if upright { (6.0, Anchor::End) } else { (SMALL, Anchor::Middle) };
            scene.text(label, (middle(column), grid.bottom + below), SMALL, anchor).upright = upright;
        }
        let bounds = scene.bounds();
        if let Some(name) = &self.x_name {
            scene.text(name, (grid.middle().0, bounds.bottom + NORMAL), NORMAL, Anchor::Middle);
        }
        if let Some(name) = &self.y_name {
            scene.text(name, (bounds.left - NORMAL, grid.middle().1), NORMAL, Anchor::Middle).upright = true;
        }
        self.key(&mut scene, grid.right + 16.0, cell);
        scene.title(self.title.as_deref(), grid.middle().0);
        scene
    }

    fn key(&self, scene: &mut Scene, left: f64, cell: f64) {
        let (largest, row) = (self.largest(), cell.max(18.0));
        let mut distinct: Vec<f64> = self.values.iter().filter(|value| value.is_finite()).map(|x| x + 0.0).collect();
        distinct.sort_by(|a, b| b.total_cmp(a));
        distinct.dedup();
        if let [most, _, _, .., least] = distinct[..] {
            let between = if most > 0.0 && least < 0.0 { most / 4.0 } else { most / 2.0 + least / 2.0 };
            distinct = vec![most, between, least];
        }
        let mut y = row / 2.0;
        for value in distinct {
            bubble(scene, (left + cell / 2.0, y), value, largest, cell);
            scene.text(&significant(value, 3), (left + cell + 6.0, y), SMALL, Anchor::Start);
            y += row;
        }
        for note in self.notes() {
            scene.text(note, (left, y), SMALL, Anchor::Start).color = GREY;
            y += 16.0;
        }
    }
}

fn bubble(scene: &mut Scene, at: Xy, value: f64, largest: f64, cell: f64) {
    /// Zero is a speck, so that it differs from the blank of infinity.
    const SPECK: f64 = 0.7;
    if value.is_nan() {
        scene.text("×", at, cell.min(NORMAL), Anchor::Middle);
    } else if value.is_finite() {
        let radius = if value == 0.0 { SPECK } else { (0.45 * cell * (value.abs() / largest).sqrt()).max(SPECK) };
        let width = (cell / 12.0).min(1.2);
        match value < 0.0 {
            true => scene.circle(at, radius - width / 2.0, Paint::fill(WHITE, 1.0).outlined(INK, width)),
            false => scene.circle(at, radius, Paint::fill(INK, 1.0)),
        }
    }
}
