//! Laying a plot out as a grid of panels on shared axes.

use rustc_hash::FxHashSet;

use super::axes::Axis;
use super::plot::{Kind, Plot, Point, Series, position};
use super::scene::{Anchor, FAINT, INK, NORMAL, Paint, Rect, SMALL, Scene, Xy};
use super::{font, legend};

const ONE_PANEL: Xy = (420.0, 280.0);
const EACH_OF_MANY: Xy = (250.0, 185.0);
const GAP: Xy = (22.0, 40.0);
const TICK: f64 = 4.0;
/// Lines with more points than this carry no markers.
const MAX_MARKED: usize = 24;
/// A scatter with more points than this is thinned, which keeps files small.
const MAX_MARKS: usize = 5000;
/// The share of a category's room that its bars fill.
const BAR_ROOM: f64 = 0.8;

struct Panel<'a> {
    area: Rect,
    x: &'a Axis,
    y: &'a Axis,
}

pub(super) fn scene(plot: &Plot) -> Scene {
    let count = plot.panels.len().max(1);
    let columns = if count <= 3 { count } else { (count as f64).sqrt().ceil() as usize };
    let (width, height) = if count == 1 { ONE_PANEL } else { EACH_OF_MANY };
    let width = width.max(plot.categories.len() as f64 * (SMALL + 2.0));
    let (x, y) = (Axis::x(plot, width / 65.0), Axis::y(plot, height / 45.0));
    let label_width = font::widest(x.ticks.iter().map(|tick| &tick.1), SMALL);
    let upright = label_width + 4.0 > width / x.ticks.len() as f64;
    let few = |series: &Series| series.kind == Kind::Line && series.points.len() <= MAX_MARKED;
    let marked = plot.series.iter().all(few);
    let mut scene = Scene::default();
    for index in 0..count {
        let corner = ((index % columns) as f64 * (width + GAP.0), (index / columns) as f64 * (height + GAP.1));
        let panel = Panel { area: Rect::new(corner, (width, height)), x: &x, y: &y };
        panel.grid(&mut scene, index % columns == 0);
        panel.series(&mut scene, plot, index, marked);
        panel.frame(&mut scene, (index + columns >= count).then_some(upright));
        if let Some(heading) = plot.panels.get(index) {
            scene.text(heading, (panel.area.middle().0, corner.1 - 11.0), SMALL + 1.0, Anchor::Middle);
        }
    }
    let all = (columns as f64 * (width + GAP.0) - GAP.0, count.div_ceil(columns) as f64 * (height + GAP.1) - GAP.1);
    let bounds = scene.bounds();
    scene.text(&plot.x_name, (all.0 / 2.0, bounds.bottom + NORMAL), NORMAL, Anchor::Middle);
    scene.text(&plot.y_name, (bounds.left - NORMAL - 2.0, all.1 / 2.0), NORMAL, Anchor::Middle).upright = true;
    legend::draw(&mut scene, plot, (all.0 + 20.0, 8.0), marked);
    scene.title(plot.title.as_deref(), all.0 / 2.0);
    plot.notes.iter().for_each(|note| scene.footnote(note));
    if marks(plot) > MAX_MARKS {
        scene.footnote(&format!("Dense regions show a sample of the {} points.", marks(plot)));
    }
    scene
}

fn marks(plot: &Plot) -> usize {
    plot.series.iter().filter(|series| series.kind == Kind::Point).map(|series| series.points.len()).sum()
}

/// The middle and the width, in units of x, of each of a series' bars relative to its category.
pub(super) fn bar_slot(plot: &Plot, series: &Series) -> (f64, f64) {
    let mut groups = Vec::new();
    plot.series
        .iter()
        .filter(|other| other.kind == Kind::Bar)
        .for_each(|other| _ = position(&mut groups, &other.group));
    groups.sort_unstable();
    let width = BAR_ROOM / groups.len() as f64;
    ((position(&mut groups, &series.group) as f64 + 0.5) * width - BAR_ROOM / 2.0, width)
}

impl Panel<'_> {
    fn at(&self, x: f64, y: f64) -> Xy {
        let (width, height) = self.area.size();
        (self.area.left + self.x.along(x) * width, self.area.bottom - self.y.along(y) * height)
    }

    fn grid(&self, scene: &mut Scene, labelled: bool) {
        let Rect { left, right, .. } = self.area;
        for (value, label) in &self.y.ticks {
            let y = self.at(0.0, *value).1;
            scene.path([(left, y), (right, y)], Paint::line(FAINT, 0.7));
            scene.path([(left - TICK, y), (left, y)], Paint::line(INK, 1.0));
            if labelled {
                scene.text(label, (left - TICK - 3.0, y), SMALL, Anchor::End);
            }
        }
    }

    /// `labels` says whether the x labels, if there are to be any, stand upright.
    fn frame(&self, scene: &mut Scene, labels: Option<bool>) {
        let Rect { left, top, right, bottom } = self.area;
        scene.path([(left, top), (left, bottom), (right, bottom)], Paint::line(INK, 1.0));
        for (value, label) in &self.x.ticks {
            let x = self.at(*value, 0.0).0;
            scene.path([(x, bottom), (x, bottom + TICK)], Paint::line(INK, 1.0));
            match labels {
                Some(true) => scene.text(label, (x, bottom + TICK + 3.0), SMALL, Anchor::End).upright = true,
                Some(false) => _ = scene.text(label, (x, bottom + TICK + 9.0), SMALL, Anchor::Middle),
                None => {}
            }
        }
    }

    fn series(&self, scene: &mut Scene, plot: &Plot, panel: usize, marked: bool) {
        let mut all: Vec<&Series> = plot.in_panel(panel).collect();
        all.sort_by_key(|series| series.kind);
        let marks = marks(plot);
        for series in all {
            let style = legend::style(plot, series.group);
            let middles = series.points.iter().map(|point| self.at(point.x, point.y));
            match series.kind {
                Kind::Histogram => scene.path(self.steps(series), legend::histogram_paint(style)),
                Kind::Bar => {
                    let (shift, width) = bar_slot(plot, series);
                    for point in &series.points {
                        let x = point.x + shift;
                        let ((left, top), (right, bottom)) =
                            (self.at(x - width * 0.47, point.y), self.at(x + width * 0.47, 0.0));
                        scene.rect(Rect { left, top, right, bottom }, Paint::fill(style.color, 1.0));
                        self.whisker(scene, &Point { x, ..*point }, Paint::line(INK, 1.0));
                    }
                }
                Kind::Line => {
                    if series.points.iter().any(|point| point.spread > 0.0) {
                        let edge =
                            |way: f64| simplify(series.points.iter().map(|p| self.at(p.x, p.y + way * p.spread)));
                        let outline: Vec<Xy> = edge(1.0).into_iter().chain(edge(-1.0).into_iter().rev()).collect();
                        scene.path(outline, Paint::fill(style.color, 0.2));
                    }
                    scene.path(simplify(middles.clone()), style.line());
                    if marked || series.points.len() == 1 {
                        middles.for_each(|at| style.mark(scene, at, 3.0, 1.0));
                    }
                    if let [only] = &series.points[..] {
                        self.whisker(scene, only, Paint::line(style.color, 1.2));
                    }
                }
                Kind::Point => {
                    let (radius, opacity) = if marks > 300 { (1.7, 0.45) } else { (3.5, 1.0) };

                    for point in self.thin(&series.points, MAX_MARKS as f64 / marks as f64) {
                        self.whisker(scene, point, Paint::line(style.color, 1.2));
                        style.mark(scene, self.at(point.x, point.y), radius, opacity);
                    }
                }
            }
        }
    }

    fn steps(&self, series: &Series) -> Vec<Xy> {
        let half = series.bin / 2.0;
        let mut outline: Vec<Xy> =
            series.points.iter().flat_map(|p| [self.at(p.x - half, p.y), self.at(p.x + half, p.y)]).collect();
        let floor = self.at(0.0, 0.0).1;
        outline.extend([(outline[outline.len() - 1].0, floor), (outline[0].0, floor)]);
        outline
    }

    fn whisker(&self, scene: &mut Scene, point: &Point, paint: Paint) {
        const CAP: f64 = 3.0;
        if point.spread > 0.0 {
            let ((x, top), (_, bottom)) =
                (self.at(point.x, point.y + point.spread), self.at(point.x, point.y - point.spread));
            let ends = [(x - CAP, top), (x + CAP, top), (x, top), (x, bottom), (x - CAP, bottom), (x + CAP, bottom)];
            scene.path(ends, paint);
        }
    }

    /// This share of the points, spread through the rows, which show where the data are dense, and one more for
    /// each patch of the panel that those miss, so that no outlier is lost.
    fn thin<'p>(&self, points: &'p [Point], share: f64) -> impl Iterator<Item = &'p Point> {
        const PATCH: f64 = 4.0;
        // Multiples of the golden ratio spread evenly, and fall in step with no period in the rows.
        const GOLDEN: f64 = 0.618_033_988_749_895;
        let mut covered = FxHashSet::default();
        let keep = move |(row, point): &(usize, &Point)| {
            let (x, y) = self.at(point.x, point.y);
            covered.insert(((x / PATCH) as i32, (y / PATCH) as i32)) || (*row as f64 * GOLDEN).fract() < share
        };
        points.iter().enumerate().filter(keep).map(|(_, point)| point)
    }
}

/// Keeps the ends and the extremes within each pixel's width, which is all that can be seen of a line.
fn simplify(points: impl Iterator<Item = Xy>) -> Vec<Xy> {
    let points: Vec<Xy> = points.collect();
    let visible = |column: &[Xy]| {
        let by_height = |a: &usize, b: &usize| column[*a].1.total_cmp(&column[*b].1);
        let (top, bottom) = ((0..column.len()).min_by(by_height), (0..column.len()).max_by(by_height));
        let mut kept: Vec<usize> = [0, column.len() - 1].into_iter().chain(top).chain(bottom).collect();
        kept.sort_unstable();
        kept.dedup();
        kept.into_iter().map(|at| column[at]).collect::<Vec<_>>()
    };
    points.chunk_by(|a, b| a.0.floor() == b.0.floor()).flat_map(visible).collect()
}
