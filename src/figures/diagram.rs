//! A network's architecture, drawn with signals flowing upwards.

use arcstr::ArcStr;
use serde::{Deserialize, Serialize};

use super::font;
use super::scene::{Anchor, Color, GREY, INK, NORMAL, Paint, Rect, SMALL, Scene, WHITE, Xy};

const LAYER_HEIGHT: f64 = 42.0;
const GAP: Xy = (36.0, 58.0);
const MODULE_PADDING: f64 = 14.0;
const MODULE_HEADING: f64 = 16.0;
/// How far a feedback loop reaches to the right of its layer, and a gain element to the left.
const REACH: f64 = 26.0;
const GAIN: Color = Color(213, 94, 0);
const FEEDBACK: Color = Color(0, 114, 178);
const FIXED: &[f32] = &[5.0, 3.0];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Diagram {
    pub title: Option<ArcStr>,
    pub layers: Vec<Layer>,
    pub parts: Vec<Part>,
    pub connections: Vec<Connection>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Part {
    /// A position in the diagram's `layers`.
    Layer(usize),
    Module(ArcStr, Vec<Part>),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Layer {
    pub name: ArcStr,
    /// Such as `8 units, race`.
    pub detail: ArcStr,
    /// An input or output layer of the whole network.
    pub outer: bool,
    /// What sets the gain on its output.
    pub gain: Option<ArcStr>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Connection {
    pub from: usize,
    pub to: usize,
    pub rule: Option<ArcStr>,
    pub gain: Option<ArcStr>,
}

impl Part {
    fn holds(&self, layer: usize) -> bool {
        match self {
            Part::Layer(own) => *own == layer,
            Part::Module(_, parts) => parts.iter().any(|part| part.holds(layer)),
        }
    }
}

/// The boxes of some parts, relative to their top left corner.
#[derive(Default)]
struct Block {
    size: Xy,
    layers: Vec<(usize, Rect)>,
    modules: Vec<(ArcStr, Rect)>,
}

impl Block {
    fn place(&mut self, inner: Block, (x, y): Xy) {
        let moved = |rect: Rect| Rect::new((rect.left + x, rect.top + y), rect.size());
        self.layers.extend(inner.layers.into_iter().map(|(layer, rect)| (layer, moved(rect))));
        self.modules.extend(inner.modules.into_iter().map(|(name, rect)| (name, moved(rect))));
    }
}

impl Diagram {
    fn loops(&self, layer: usize) -> impl Iterator<Item = &Connection> {
        self.connections.iter().filter(move |link| link.from == layer && link.to == layer)
    }

    fn block(&self, part: &Part) -> Block {
        match part {
            Part::Layer(index) => {
                let layer = &self.layers[*index];
                let width = (font::width(&layer.name, NORMAL).max(font::width(&layer.detail, SMALL)) + 24.0).max(84.0);
                let beside = self.loops(*index).flat_map(|link| link.gain.iter().chain(&link.rule)).chain(&layer.gain);
                let plain = layer.gain.is_none() && self.loops(*index).next().is_none();
                // The same room on both sides keeps a chain of layers in one line.
                let side = if plain { 0.0 } else { REACH + 10.0 + font::widest(beside, SMALL) };
                let layers = vec![(*index, Rect::new((side, 0.0), (width, LAYER_HEIGHT)))];
                Block { size: (width + 2.0 * side, LAYER_HEIGHT), layers, modules: Vec::new() }
            }
            Part::Module(name, parts) => {
                let inner = self.arrange(parts);
                let width = inner.size.0.max(2.0 * font::width(name, SMALL + 1.0)) + 2.0 * MODULE_PADDING;
                let size = (width, inner.size.1 + 2.0 * MODULE_PADDING + MODULE_HEADING);
                let mut block =
                    Block { size, layers: Vec::new(), modules: vec![(name.clone(), Rect::new((0.0, 0.0), size))] };
                let corner = ((width - inner.size.0) / 2.0, MODULE_PADDING + MODULE_HEADING);
                block.place(inner, corner);
                block
            }
        }
    }

    /// Each part stands above the earlier ones that feed it; one that nothing feeds, just below its first receiver.
    fn ranks(&self, parts: &[Part]) -> Vec<usize> {
        let owner = |layer| parts.iter().position(|part| part.holds(layer));
        let links = self.connections.iter().filter_map(|link| owner(link.from).zip(owner(link.to)));
        let mut forward: Vec<(usize, usize)> = links.filter(|(from, to)| from < to).collect();
        forward.sort_unstable();
        let mut ranks = vec![0; parts.len()];
        forward.iter().for_each(|&(from, to)| ranks[to] = ranks[to].max(ranks[from] + 1));
        for part in (0..parts.len()).filter(|part| forward.iter().all(|link| link.1 != *part)) {
            let receivers = forward.iter().filter(|link| link.0 == part);
            ranks[part] = receivers.map(|link| ranks[link.1] - 1).min().unwrap_or(0);
        }
        ranks
    }

    fn arrange(&self, parts: &[Part]) -> Block {
        let ranks = self.ranks(parts);
        let mut rows: Vec<Vec<Block>> = ranks.iter().map(|_| Vec::new()).collect();
        parts.iter().zip(ranks).for_each(|(part, rank)| rows[rank].push(self.block(part)));
        rows.retain(|row| !row.is_empty());
        let width = |row: &Vec<Block>| row.iter().map(|block| block.size.0 + GAP.0).sum::<f64>() - GAP.0;
        let (mut all, widest, mut y) = (Block::default(), rows.iter().map(width).fold(0.0, f64::max), 0.0);
        for row in rows.into_iter().rev() {
            let height = row.iter().map(|block| block.size.1).fold(0.0, f64::max);
            let mut x = (widest - width(&row)) / 2.0;
            for block in row {
                let size = block.size;
                all.place(block, (x, y + (height - size.1) / 2.0));
                x += size.0 + GAP.0;
            }
            all.size = (widest, y + height);
            // Arrows that fan out over a wide row need more height to be told apart.
            y += height + GAP.1.max(widest / 12.0);
        }
        all
    }

    pub(super) fn scene(&self) -> Scene {
        let Block { size, mut layers, modules } = self.arrange(&self.parts);
        layers.sort_by_key(|(layer, _)| *layer);
        let boxes: Vec<Rect> = layers.into_iter().map(|(_, rect)| rect).collect();
        let mut scene = Scene::default();
        for (name, rect) in &modules {
            scene.rect(*rect, Paint::fill(GREY, 0.07).outlined(GREY, 0.8));
            scene.text(name, (rect.left + 7.0, rect.top + 12.0), SMALL + 1.0, Anchor::Start);
        }
        for (layer, rect) in self.layers.iter().zip(&boxes) {
            let fill = if layer.outer { Color(222, 237, 247) } else { WHITE };
            let (x, y) = rect.middle();
            scene.rect(*rect, Paint::fill(fill, 1.0).outlined(INK, 1.2));
            scene.text(&layer.name, (x, y - 8.0), NORMAL, Anchor::Middle);
            scene.text(&layer.detail, (x, y + 9.0), SMALL, Anchor::Middle).color = GREY;
            if let Some(gain) = &layer.gain {
                scene.path([(rect.left - REACH, y), (rect.left, y)], Paint::line(GAIN, 1.2));
                gain_element(&mut scene, (rect.left - REACH, y));
                scene.text(gain, (rect.left - REACH - 10.0, y), SMALL, Anchor::End).color = GAIN;
            }
        }
        let routes: Vec<_> = (0..self.connections.len()).map(|index| self.route(index, &boxes)).collect();
        let mut taken: Vec<Rect> =
            routes.iter().flatten().map(|at| Rect::new(*at, (0.0, 0.0))).chain(boxes.clone()).collect();
        for (link, route) in self.connections.iter().zip(&routes) {
            let back = boxes[link.from].top <= boxes[link.to].top;
            arrow(&mut scene, route, if back { FEEDBACK } else { INK }, link.rule.is_none());
            annotate(&mut scene, link, route, &mut taken);
        }
        self.key(&mut scene, &boxes);
        scene.title(self.title.as_deref(), size.0 / 2.0);
        scene
    }

    /// Where along a layer's edge a connection meets it, so that those of one edge keep apart and in order.
    fn port(&self, index: usize, boxes: &[Rect], leaving: bool) -> f64 {
        let ends = |link: &Connection| if leaving { (link.from, link.to) } else { (link.to, link.from) };
        let own = ends(&self.connections[index]).0;
        let rises = |link: &Connection| boxes[link.to].bottom < boxes[link.from].top;
        let shared = self.connections.iter().enumerate().filter(|(_, link)| ends(link).0 == own && rises(link));
        let order = |(at, link): (usize, &Connection)| {
            (boxes[ends(link).1].middle().0, -boxes[ends(link).1].top * f64::from(i8::from(leaving) * 2 - 1), at)
        };
        let (mine, mut before, mut count) = (order((index, &self.connections[index])), 0.0, 0.0);
        for other in shared.map(order) {
            (before, count) = (before + f64::from(other < mine), count + 1.0);
        }
        boxes[own].left + boxes[own].size().0 * (before + 1.0) / (count + 1.0)
    }

    /// The straightest curve that crosses no layer.
    fn route(&self, index: usize, boxes: &[Rect]) -> Vec<Xy> {
        const BOWS: i32 = 12;
        let link = &self.connections[index];
        let (from, to) = (boxes[link.from], boxes[link.to]);
        let twins =
            self.connections[..index].iter().filter(|other| (other.from, other.to) == (link.from, link.to)).count();
        if link.from == link.to {
            let (y, reach) = (from.middle().1, from.right + (REACH + 14.0 * twins as f64) * 4.0 / 3.0);
            return curve([(from.right, y - 10.0), (reach, y - 26.0), (reach, y + 26.0), (from.right, y + 10.0)]);
        }
        let rises = to.bottom < from.top;
        let level = !rises && to.top <= from.bottom;
        let candidate = |attempt: i32| {
            let way = if attempt % 2 == 0 { -1.0 } else { 1.0 };
            let bow = way * 30.0 * f64::from((attempt + 1) / 2);
            let (start, end, push) = if rises {
                ((self.port(index, boxes, true), from.top), (self.port(index, boxes, false), to.bottom), (bow, 0.0))
            } else if level {
                let rightwards = from.left < to.left;
                let (x0, x1, shift) = if rightwards { (from.right, to.left, -9.0) } else { (from.left, to.right, 9.0) };
                ((x0, from.middle().1 + shift), (x1, to.middle().1 + shift), (0.0, shift.signum() * bow.abs()))
            } else {
                let side = |rect: Rect| if way < 0.0 { rect.left } else { rect.right };
                let bow = bow + way * (50.0 + 14.0 * twins as f64);
                ((side(from), from.bottom - 5.0), (side(to), to.top + 5.0), (bow, 0.0))
            };
            let between = |t: f64| (start.0 + t * (end.0 - start.0) + push.0, start.1 + t * (end.1 - start.1) + push.1);
            curve([start, between(0.25), between(0.75), end])
        };
        let crossings = |route: &Vec<Xy>| {
            let near = |(layer, rect): (usize, &Rect)| {
                rect.grown(if layer == link.from || layer == link.to { -1.0 } else { 8.0 })
            };
            let crossed = |rect: &Rect| route.iter().any(|at| rect.meets(&Rect::new(*at, (0.0, 0.0))));
            boxes.iter().enumerate().map(near).filter(crossed).count()
        };
        (0..=BOWS).map(candidate).min_by_key(crossings).unwrap_or_default()
    }

    fn key(&self, scene: &mut Scene, boxes: &[Rect]) {
        let bounds = scene.bounds();
        let (x, mut y) = (bounds.right + 24.0, bounds.bottom - 8.0);
        let any = |test: &dyn Fn(&Connection) -> bool| self.connections.iter().any(test);
        let gains = any(&|link| link.gain.is_some()) || self.layers.iter().any(|layer| layer.gain.is_some());
        let entries = [
            (gains, "gain", None),
            (any(&|link| boxes[link.from].top <= boxes[link.to].top), "feedback", Some((FEEDBACK, false))),
            (any(&|link| link.rule.is_none()), "fixed weights", Some((INK, true))),
            (any(&|link| link.rule.is_some()), "learned weights", Some((INK, false))),
        ];
        for (_, label, line) in entries.into_iter().filter(|entry| entry.0) {
            match line {
                Some((color, fixed)) => arrow(scene, &[(x, y), (x + 28.0, y)], color, fixed),
                None => gain_element(scene, (x + 14.0, y)),
            }
            scene.text(label, (x + 35.0, y), SMALL, Anchor::Start);
            y -= 18.0;
        }
    }
}

/// Points along a cubic Bézier curve.
fn curve([a, b, c, d]: [Xy; 4]) -> Vec<Xy> {
    const STEPS: u8 = 40;
    let at = |t: f64| {
        let s = 1.0 - t;
        let mix = |a: f64, b: f64, c: f64, d: f64| s * s * s * a + 3.0 * s * t * (s * b + t * c) + t * t * t * d;
        (mix(a.0, b.0, c.0, d.0), mix(a.1, b.1, c.1, d.1))
    };
    (0..=STEPS).map(|step| at(f64::from(step) / f64::from(STEPS))).collect()
}

fn arrow(scene: &mut Scene, route: &[Xy], color: Color, fixed: bool) {
    const HEAD: Xy = (8.0, 3.5);
    let tip = route[route.len() - 1];
    let distance = |at: &Xy| libm::hypot(tip.0 - at.0, tip.1 - at.1);
    let last = route.iter().rposition(|at| distance(at) > HEAD.0).unwrap_or(0);
    let (dx, dy) = ((tip.0 - route[last].0) / distance(&route[last]), (tip.1 - route[last].1) / distance(&route[last]));
    let (x, y) = (tip.0 - HEAD.0 * dx, tip.1 - HEAD.0 * dy);
    scene.path([&route[..=last], &[(x, y)]].concat(), Paint::line(color, 1.3).dashed(if fixed { FIXED } else { &[] }));
    scene.path([tip, (x - HEAD.1 * dy, y + HEAD.1 * dx), (x + HEAD.1 * dy, y - HEAD.1 * dx)], Paint::fill(color, 1.0));
}

fn gain_element(scene: &mut Scene, (x, y): Xy) {
    scene.path([(x - 6.0, y), (x, y - 6.0), (x + 6.0, y), (x, y + 6.0)], Paint::fill(GAIN, 1.0).outlined(WHITE, 1.0));
}

/// Writes a connection's gain and rule beside it, where nothing else is written if that can be.
fn annotate(scene: &mut Scene, link: &Connection, route: &[Xy], taken: &mut Vec<Rect>) {
    const LINE: f64 = 13.0;
    let lines: Vec<_> =
        link.gain.iter().map(|gain| (gain, GAIN)).chain(link.rule.iter().map(|rule| (rule, GREY))).collect();
    let size = (font::widest(lines.iter().map(|line| line.0), SMALL), LINE * lines.len() as f64);

    let spots =
        [50, 35, 65, 22, 78].into_iter().map(|percent| route[route.len() * percent / 100]).flat_map(|(x, y)| {
            let corners = [
                (x + 9.0, y - size.1 / 2.0),
                (x - 9.0 - size.0, y - size.1 / 2.0),
                (x + 4.0, y + 4.0),
                (x - 4.0 - size.0, y + 4.0),
                (x - size.0 / 2.0, y - size.1 - 7.0),
            ];
            corners.map(|corner| ((x, y), Rect::new(corner, size)))
        });

    let clashes = |(_, rect): &(Xy, Rect)| {
        taken
            .iter()
            .filter(|other| other.meets(&rect.grown(2.0)))
            .map(|other| 1 + other.size().0 as usize)
            .sum::<usize>()
    };
    let Some((at, rect)) = spots.min_by_key(clashes).filter(|_| !lines.is_empty()) else { return };
    taken.push(rect);
    if link.gain.is_some() {
        gain_element(scene, at);
    }
    for ((text, color), line) in lines.into_iter().zip(0..) {
        scene.text(text, (rect.left, rect.top + (f64::from(line) + 0.5) * LINE), SMALL, Anchor::Start).color = color;
    }
}
