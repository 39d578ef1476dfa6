//! From columns of a table to series of points, and overlays of those.

use std::hash::Hash;

use arcstr::ArcStr;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::statistics::{Bins, average};
use super::{Result, axes};
use crate::diagnostic::Diagnostic;

const MAX_PANELS: usize = 64;
const MAX_COLORS: usize = 2000;
const MAX_CATEGORIES: usize = 300;
const MAX_BARS: usize = 10_000;
pub const MAX_BINS: usize = 2000;
/// Squares and differences of larger numbers overflow.
const MAX_MAGNITUDE: f64 = 1e150;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Kind {
    Histogram,
    Bar,
    #[default]
    Line,
    Point,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Band {
    Se,
    Sd,
    Ci,
}

/// A column. NaN and empty text are missing.
#[derive(Clone, Debug)]
pub enum Values {
    Numbers(Vec<f64>),
    Labels(Vec<ArcStr>),
}

#[derive(Clone, Debug)]
pub struct Variable {
    pub name: ArcStr,
    pub values: Values,
}

/// What to plot. All variables have one length, and only a histogram goes without `y`.
#[derive(Clone, Debug)]
pub struct Request {
    pub kind: Kind,
    pub x: Variable,
    pub y: Option<(ArcStr, Vec<f64>)>,
    pub color: Option<Variable>,
    pub panel: Option<Variable>,
    pub band: Option<Band>,
    pub title: Option<ArcStr>,
    /// Whether rows with the same x become one point.
    pub average: bool,
    pub bins: Option<usize>,
    pub density: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Point {
    pub x: f64,
    pub y: f64,
    /// How far the band reaches on either side of `y`.
    pub spread: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Series {
    pub kind: Kind,
    /// A position in the plot's `panels`; without one, the series is drawn in all of them.
    pub panel: Option<usize>,
    /// A position in the plot's `groups`.
    pub group: usize,
    pub points: Vec<Point>,
    /// The width of a histogram's bins.
    pub bin: f64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Plot {
    pub title: Option<ArcStr>,
    pub x_name: ArcStr,
    pub y_name: ArcStr,
    pub color_name: Option<ArcStr>,
    /// The labels of x = 0, 1, 2 ..., if x is not a number.
    pub categories: Vec<ArcStr>,
    pub panels: Vec<ArcStr>,
    /// The legend's labels. Empty if there is one series a panel.
    pub groups: Vec<ArcStr>,
    pub series: Vec<Series>,
    /// What the reader must know: what a band is, and what was left out.
    pub notes: Vec<String>,
}

/// A variable's distinct values, and for each row the position of its own.
struct Levels {
    labels: Vec<ArcStr>,
    rows: Vec<Option<u32>>,
}

impl Levels {
    /// Numbers in rising order, labels in order of first appearance.
    fn of(variable: &Variable, role: &str, limit: usize) -> Result<Levels> {
        let levels = match &variable.values {
            Values::Labels(labels) => {
                let (found, rows) = distinct(labels.iter().map(|label| (!label.is_empty()).then_some(label)));
                Levels { labels: found.into_iter().cloned().collect(), rows }
            }
            Values::Numbers(numbers) => {
                let (found, mut rows) = distinct(numbers.iter().map(|x| (!x.is_nan()).then_some((x + 0.0).to_bits())));
                let found: Vec<f64> = found.into_iter().map(f64::from_bits).collect();
                let mut sorted = found.clone();
                sorted.sort_by(f64::total_cmp);
                for level in rows.iter_mut().flatten() {
                    *level = sorted.partition_point(|x| *x < found[*level as usize]) as u32;
                }
                Levels { labels: axes::distinct_labels(&sorted), rows }
            }
        };
        if levels.labels.len() > limit {
            let (name, count) = (&variable.name, levels.labels.len());
            return Err(Diagnostic::new(format!("`{name}` has {count} different values, too many for `{role}`"))
                .help(format!("the limit is {limit}; round the values, or plot part of the table")));
        }
        Ok(levels)
    }
}

fn distinct<T: Hash + Eq + Copy>(items: impl Iterator<Item = Option<T>>) -> (Vec<T>, Vec<Option<u32>>) {
    let (mut found, mut positions) = (Vec::new(), FxHashMap::default());
    let mut position = |item| {
        *positions.entry(item).or_insert_with(|| {
            found.push(item);
            found.len() as u32 - 1
        })
    };
    let rows = items.map(|item| item.map(&mut position)).collect();
    (found, rows)
}

/// The (x, y) pairs of each panel and group.
type Cells = std::collections::BTreeMap<(u32, u32), Vec<(f64, f64)>>;

impl Request {
    fn check(&self) -> Result<()> {
        let histogram = self.kind == Kind::Histogram;
        let fault = match &self.y {
            Some(_) if histogram => "a histogram counts the values of `x`, and takes no `y`",
            None if !histogram => "this plot needs `y`, the column to draw",
            _ if histogram && self.band.is_some() => "a histogram has no `band`",
            _ if !histogram && (self.bins.is_some() || self.density) => "`bins` and `density` are for histograms",
            _ if self.bins.is_some_and(|bins| !(1..=MAX_BINS).contains(&bins)) => {
                return Err(Diagnostic::new(format!("`bins` must be from 1 to {MAX_BINS}")));
            }
            _ if !self.average && (self.kind != Kind::Point || self.band.is_some()) => {
                "`average: false` is for points without a band"
            }
            _ => return Ok(()),
        };
        Err(Diagnostic::new(fault))
    }

    pub fn plot(self) -> Result<Plot> {
        self.check()?;
        let levels = |variable: &Option<Variable>, role, limit| {
            variable.as_ref().map(|variable| Levels::of(variable, role, limit)).transpose()
        };
        let (colors, panels) = (levels(&self.color, "color", MAX_COLORS)?, levels(&self.panel, "panel", MAX_PANELS)?);
        let (categories, xs) = match self.x.values {
            Values::Numbers(numbers) if self.kind != Kind::Bar => (Vec::new(), numbers),
            _ => {
                let Levels { labels, rows } = Levels::of(&self.x, "x", MAX_CATEGORIES)?;
                (labels, rows.iter().map(|level| level.map_or(f64::NAN, f64::from)).collect())
            }
        };
        let (cells, left_out) = split(&xs, self.y.as_ref().map(|y| &y.1[..]), &panels, &colors)?;
        let bins = (self.kind == Kind::Histogram).then(|| match categories.len() {
            0 => Bins::over(cells.values().flatten().map(|pair| pair.0).collect(), self.bins),
            count => Bins { start: -0.5, width: 1.0, count },
        });
        let kind = if bins.is_some() && !categories.is_empty() { Kind::Bar } else { self.kind };
        let series = cells.into_iter().map(|((panel, group), pairs)| {
            let points = match bins {
                Some(bins) => bins.tally(pairs.iter().map(|pair| pair.0), self.density),
                None if self.average => average(pairs, self.band),
                None => pairs.into_iter().map(|(x, y)| Point { x, y, spread: 0.0 }).collect(),
            };
            let (panel, bin) = (panels.as_ref().map(|_| panel as usize), bins.map_or(0.0, |bins| bins.width));
            Series { kind, panel, group: group as usize, points, bin }
        });
        let series: Vec<Series> = series.collect();
        if kind == Kind::Bar && series.iter().map(|series| series.points.len()).sum::<usize>() > MAX_BARS {
            return Err(Diagnostic::new(format!("this plot has more than the limit of {MAX_BARS} bars")));
        }
        let band = self.band.map(|band| match band {
            Band::Se => "Mean ± 1 standard error.",
            Band::Sd => "Mean ± 1 standard deviation.",
            Band::Ci => "Mean and 95% confidence interval.",
        });
        let left_out =
            (left_out > 0).then(|| format!("Left out, as missing or infinite: {left_out} of {} rows.", xs.len()));
        let heading = |(variable, levels): (Variable, Levels)| {
            levels.labels.iter().map(|label| arcstr::format!("{} = {label}", variable.name)).collect()
        };
        Ok(Plot {
            title: self.title,
            x_name: self.x.name,
            y_name: self.y.map_or_else(|| if self.density { "density" } else { "count" }.into(), |y| y.0),
            color_name: self.color.map(|color| color.name),
            categories,
            panels: self.panel.zip(panels).map(heading).unwrap_or_default(),
            groups: colors.map(|levels| levels.labels).unwrap_or_default(),
            series,
            notes: band.map(String::from).into_iter().chain(left_out).collect(),
        })
    }
}

/// Sorts the rows by panel and group, and counts those that cannot be drawn.
fn split(xs: &[f64], ys: Option<&[f64]>, panels: &Option<Levels>, colors: &Option<Levels>) -> Result<(Cells, usize)> {
    let (mut cells, mut left_out) = (Cells::new(), 0);
    for (row, &x) in xs.iter().enumerate() {
        let level = |levels: &Option<Levels>| levels.as_ref().map_or(Some(0), |levels| levels.rows[row]);
        let y = ys.map_or(0.0, |ys| ys[row]);
        match level(panels).zip(level(colors)).filter(|_| x.is_finite() && y.is_finite()) {
            Some(_) if x.abs().max(y.abs()) > MAX_MAGNITUDE => {
                return Err(Diagnostic::new(format!("row {} holds a number too large to plot", row + 1))
                    .help(format!("the limit is {MAX_MAGNITUDE:e}; plot its logarithm")));
            }
            Some(cell) => cells.entry(cell).or_default().push((x + 0.0, y)),
            None => left_out += 1,
        }
    }
    if cells.is_empty() {
        let why = if xs.is_empty() { "the table has no rows" } else { "every row has a missing or infinite value" };
        return Err(Diagnostic::new(format!("there is nothing to plot: {why}")));
    }
    Ok((cells, left_out))
}

/// The label's position in the list, to which it is added if it is new.
pub(super) fn position<T: PartialEq + Clone>(list: &mut Vec<T>, item: &T) -> usize {
    list.iter().position(|known| known == item).unwrap_or_else(|| {
        list.push(item.clone());
        list.len() - 1
    })
}

/// All the plots on shared axes. Series with the same label keep one colour; a plot without `color` is
/// labelled by its title, or else by its y.
pub fn overlay(plots: &[&Plot]) -> Result<Plot> {
    let first = plots.first().ok_or_else(|| Diagnostic::new("there are no plots to overlay"))?;
    if plots.iter().any(|plot| plot.categories.is_empty() != first.categories.is_empty()) {
        return Err(Diagnostic::new("these plots cannot share an x axis: one has numbers, another categories")
            .help("a bar plot's x is always a set of categories"));
    }
    let (mut all, mut x_names, mut y_names) = (Plot::default(), Vec::new(), Vec::new());
    let mut color_names = Vec::new();
    for (plot, number) in plots.iter().zip(1..) {
        position(&mut x_names, &plot.x_name);
        position(&mut y_names, &plot.y_name);
        position(&mut color_names, &plot.color_name);
        plot.notes.iter().for_each(|note| _ = position(&mut all.notes, note));
        let mut groups = plot.groups.clone();
        if groups.is_empty() {
            groups.push(plot.title.clone().unwrap_or_else(|| plot.y_name.clone()));
        }
        let looks_like =
            |old: &Series, new: &Series| old.kind == new.kind && all.groups[old.group] == groups[new.group];
        if all.series.iter().any(|old| plot.series.iter().any(|new| looks_like(old, new))) {
            let name =
                plot.title.clone().filter(|_| !plot.groups.is_empty()).unwrap_or_else(|| number.to_string().into());
            groups.iter_mut().for_each(|label| *label = arcstr::format!("{label} ({name})"));
        }
        let merge = |into: &mut Vec<ArcStr>, from: &[ArcStr]| from.iter().map(|label| position(into, label)).collect();
        let [groups, panels, categories]: [Vec<usize>; 3] = [
            merge(&mut all.groups, &groups),
            merge(&mut all.panels, &plot.panels),
            merge(&mut all.categories, &plot.categories),
        ];
        for mut series in plot.series.iter().cloned() {
            series.group = groups[series.group];
            series.panel = series.panel.map(|panel| panels[panel]);
            if !categories.is_empty() {
                series.points.iter_mut().for_each(|point| point.x = categories[point.x as usize] as f64);
                series.points.sort_by(|a, b| a.x.total_cmp(&b.x));
            }
            all.series.push(series);
        }
    }
    (all.x_name, all.y_name) = (x_names.join(", ").into(), y_names.join(", ").into());
    all.color_name = first.color_name.clone().filter(|_| color_names.len() == 1);
    all.title = first.title.clone().filter(|_| {
        !first.groups.is_empty() && plots.iter().all(|plot| plot.title.is_none() || plot.title == first.title)
    });
    Ok(all)
}

impl Plot {
    pub(super) fn in_panel(&self, panel: usize) -> impl Iterator<Item = &Series> + Clone {
        self.series.iter().filter(move |series| series.panel.is_none_or(|own| own == panel))
    }
}
