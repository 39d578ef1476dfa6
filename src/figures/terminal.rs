//! Figures as text: plots in Braille dots, bubbles as characters, a diagram as an outline.

use std::fmt::Write;

use super::axes::{Axis, significant};
use super::bubbles::Bubbles;
use super::diagram::{Diagram, Part};
use super::plot::{Kind, Plot, Series};
use super::scene::{Color, printable};
use super::{legend, panels};

const ROWS: usize = 14;
const COLUMNS: (usize, usize) = (20, 72);

#[derive(Clone, Copy, Debug)]
pub struct Screen {
    pub columns: usize,
    pub color: bool,
}

impl Default for Screen {
    fn default() -> Screen {
        Screen { columns: 80, color: false }
    }
}

impl Screen {
    fn paint(self, text: char, color: Option<Color>) -> String {
        // Black is left to the terminal's own colour, which shows on any background.
        match color.filter(|color| self.color && *color != Color(0, 0, 0)) {
            Some(Color(red, green, blue)) => format!("\x1b[38;2;{red};{green};{blue}m{text}\x1b[0m"),
            None => text.into(),
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Cell {
    dots: u8,
    marker: Option<char>,
    color: Option<Color>,
}

/// Cells of two by four dots.
struct Canvas<'a> {
    cells: Vec<Cell>,
    columns: usize,
    x: &'a Axis,
    y: &'a Axis,
}

type Dot = (usize, usize);

impl Canvas<'_> {
    fn at(&self, x: f64, y: f64) -> Dot {
        let scale = |along: f64, dots: usize| ((along * dots as f64) as usize).min(dots - 1);
        (scale(self.x.along(x), self.columns * 2), scale(1.0 - self.y.along(y), ROWS * 4))
    }

    fn cell(&mut self, (x, y): Dot, color: Color) -> &mut Cell {
        let cell = &mut self.cells[y / 4 * self.columns + x / 2];
        cell.color = Some(color);
        cell
    }

    fn line(&mut self, from: Dot, to: Dot, color: Color) {
        const BITS: [[u8; 4]; 2] = [[0x01, 0x02, 0x04, 0x40], [0x08, 0x10, 0x20, 0x80]];
        let steps = from.0.abs_diff(to.0).max(from.1.abs_diff(to.1)).max(1);
        for step in 0..=steps {
            let between = |from: usize, to: usize| (from * (steps - step) + to * step + steps / 2) / steps;
            let (x, y) = (between(from.0, to.0), between(from.1, to.1));
            self.cell((x, y), color).dots |= BITS[x % 2][y % 4];
        }
    }

    fn draw(&mut self, plot: &Plot, series: &Series) {
        /// How many markers name a line.
        const MARKERS: usize = 6;
        let style = legend::style(plot, series.group);
        let (shift, width) = if series.kind == Kind::Bar { panels::bar_slot(plot, series) } else { (0.0, series.bin) };
        let mut previous = None;
        for (index, point) in series.points.iter().enumerate() {
            let x = point.x + shift;
            let at = self.at(x, point.y);
            match series.kind {
                Kind::Line => self.line(previous.replace(at).unwrap_or(at), at, style.color),
                Kind::Point => self.line(at, at, style.color),
                Kind::Bar | Kind::Histogram if point.y == 0.0 => continue,
                Kind::Bar | Kind::Histogram => {
                    let (left, right) = (self.at(x - width / 2.0, 0.0), self.at(x + width / 2.0, 0.0));
                    (left.0..right.0.max(left.0 + 1)).for_each(|x| self.line((x, left.1), (x, at.1), style.color));
                }
            }
            let sparse = series.points.len() <= self.columns / 3;
            if sparse && point.spread > 0.0 {
                self.line(self.at(x, point.y - point.spread), self.at(x, point.y + point.spread), style.color);
            }
            let named = plot.groups.len() > 1
                && (sparse
                    || series.kind == Kind::Point
                    || index % series.points.len().div_ceil(MARKERS) == series.group % MARKERS);
            if named || (sparse && series.kind >= Kind::Line) {
                self.cell(at, style.color).marker = Some(style.character());
            }
        }
    }

    fn write(&self, out: &mut String, margin: usize, screen: Screen) {
        for (row, cells) in self.cells.chunks(self.columns).enumerate() {
            let tick = self.y.ticks.iter().find(|tick| self.at(0.0, tick.0).1 / 4 == row);
            let mut line =
                format!("{:>margin$} {}", tick.map_or("", |tick| &tick.1), if tick.is_some() { '┤' } else { '│' });
            for cell in cells {
                let dots = char::from_u32(0x2800 + u32::from(cell.dots)).filter(|_| cell.dots != 0);
                line += &screen.paint(cell.marker.or(dots).unwrap_or(' '), cell.color);
            }
            let _ = writeln!(out, "{}", line.trim_end());
        }
        let (mut rule, mut labels) = (vec!['─'; self.columns], String::new());
        for (value, label) in &self.x.ticks {
            let (column, label) = (self.at(*value, 0.0).0 / 2, printable(label));
            let (start, used) =
                ((margin + 2 + column).saturating_sub(label.chars().count() / 2), labels.chars().count());
            if start > used || used == 0 {
                rule[column] = '┬';
                labels += &(" ".repeat(start - used) + &label);
            }
        }
        let _ = writeln!(out, "{:margin$} └{}\n{labels}", "", String::from_iter(rule));
    }
}

fn heading(title: Option<&str>) -> String {
    title.map_or_else(String::new, |title| printable(title) + "\n")
}

pub(super) fn plot(plot: &Plot, screen: Screen) -> String {
    let y = Axis::y(plot, ROWS as f64 / 3.0);
    let margin = y.ticks.iter().map(|tick| tick.1.chars().count()).max().unwrap_or(0);
    let columns = screen.columns.saturating_sub(margin + 6).clamp(COLUMNS.0, COLUMNS.1);
    let x = Axis::x(plot, (columns as f64 / 11.0).max(3.0));
    let mut out = heading(plot.title.as_deref());
    for panel in 0..plot.panels.len().max(1) {
        let which = plot.panels.get(panel).map_or_else(String::new, |panel| format!(" ({})", printable(panel)));
        let _ = writeln!(out, "{}{which}", printable(&plot.y_name));
        let mut canvas = Canvas { cells: vec![Cell::default(); ROWS * columns], columns, x: &x, y: &y };
        plot.in_panel(panel).for_each(|series| canvas.draw(plot, series));
        canvas.write(&mut out, margin, screen);
    }
    let _ = writeln!(out, "{}", format!("{:margin$}  {:^columns$}", "", printable(&plot.x_name)).trim_end());
    let entry = |group: usize| {
        let style = legend::style(plot, group);
        format!("{} {}", screen.paint(style.character(), Some(style.color)), printable(&plot.groups[group]))
    };
    let name = legend::heading(plot).map(|name| printable(&name) + ":");
    let key: Vec<String> = name.into_iter().chain(legend::entries(plot).into_iter().map(entry)).collect();
    for line in [key.join("  ")].iter().chain(&plot.notes).filter(|line| !line.is_empty()) {
        let _ = writeln!(out, "{line}");
    }
    out
}

pub(super) fn bubbles(bubbles: &Bubbles, screen: Screen) -> String {
    const SIZES: [[char; 3]; 2] = [['∙', '•', '●'], ['∘', 'o', 'O']];
    let largest = bubbles.largest();
    let character = |value: f64| match value {
        _ if value.is_nan() => '×',
        _ if value.is_infinite() => ' ',
        0.0 => '.',
        _ => SIZES[usize::from(value < 0.0)][((value.abs() / largest * 3.0) as usize).min(2)],
    };
    let widest =
        |labels: &[arcstr::ArcStr]| labels.iter().map(|label| printable(label).chars().count()).max().unwrap_or(0);
    let (margin, count) = (widest(&bubbles.rows), bubbles.columns.len());
    let room = screen.columns.saturating_sub(margin + 1).max(COLUMNS.0);
    let width = (widest(&bubbles.columns) + 1).min(room / count).max(2);
    let shown = count.min(room / width);
    let mut out = heading(bubbles.title.as_deref());
    // Labels too long for their column run downwards.
    let across = if widest(&bubbles.columns) < width { width } else { 1 };
    let mut line = |label: &str, cell: &dyn Fn(usize) -> String| {
        let cells: String = (0..shown).map(|column| format!("{:>width$}", cell(column))).collect();
        let _ = writeln!(out, "{}", format!("{:>margin$}{cells}", printable(label)).trim_end());
    };
    for start in (0..widest(&bubbles.columns)).step_by(across) {
        line("", &|column| printable(&bubbles.columns[column]).chars().skip(start).take(across).collect());
    }
    for (label, row) in bubbles.rows.iter().zip(bubbles.values.chunks(count)) {
        line(label, &|column| character(row[column]).into());
    }
    let mut key = vec![format!("∙ • ●: up to {}", significant(largest, 3))];
    key.extend(bubbles.values.iter().any(|value| *value < 0.0 && value.is_finite()).then(|| "∘ o O: negative".into()));
    key.extend(bubbles.notes().map(String::from));
    key.extend((shown < count).then(|| format!("{shown} of {count} columns")));
    out + &key.join("; ") + "\n"
}

pub(super) fn diagram(diagram: &Diagram) -> String {
    let (mut out, mut paths) = (heading(diagram.title.as_deref()), vec![String::new(); diagram.layers.len()]);
    outline(diagram, &diagram.parts, ("", ""), &mut paths, &mut out);
    let width = diagram.connections.iter().map(|link| paths[link.from].chars().count()).max().unwrap_or(0);
    for link in &diagram.connections {
        let (arrow, rule) = link.rule.as_ref().map_or(("╌╌▶", "fixed".into()), |rule| ("──▶", printable(rule)));
        let to = if link.from == link.to { "itself" } else { &paths[link.to] };
        let _ = writeln!(out, "{:>width$} {arrow} {to} ({rule}){}", paths[link.from], gain(link.gain.as_deref()));
    }
    out
}

fn gain(gain: Option<&str>) -> String {
    gain.map_or_else(String::new, |gain| format!(" ◆ {}", printable(gain)))
}

fn outline(diagram: &Diagram, parts: &[Part], (indent, path): (&str, &str), paths: &mut [String], out: &mut String) {
    for (index, part) in parts.iter().enumerate() {
        let (branch, below) = if index + 1 == parts.len() { ('└', ' ') } else { ('├', '│') };
        match part {
            Part::Layer(at) => {
                let layer = &diagram.layers[*at];
                let (name, detail) = (printable(&layer.name), printable(&layer.detail));
                let _ = writeln!(out, "{indent}{branch}─ {name}: {detail}{}", gain(layer.gain.as_deref()));
                paths[*at] = format!("{path}{name}");
            }
            Part::Module(name, parts) => {
                let name = printable(name);
                let _ = writeln!(out, "{indent}{branch}─ {name}");
                outline(diagram, parts, (&format!("{indent}{below}  "), &format!("{path}{name}.")), paths, out);
            }
        }
    }
}
