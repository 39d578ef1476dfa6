//! The shapes that every figure is made of. Lengths are CSS pixels, and y grows downwards.

use super::font;

pub(super) type Xy = (f64, f64);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Color(pub u8, pub u8, pub u8);

pub(super) const INK: Color = Color(34, 34, 34);
pub(super) const GREY: Color = Color(105, 105, 105);
pub(super) const FAINT: Color = Color(230, 230, 230);
pub(super) const WHITE: Color = Color(255, 255, 255);

/// Sizes of type.
pub(super) const SMALL: f64 = 11.0;
pub(super) const NORMAL: f64 = 13.0;
const TITLE: f64 = 15.0;
const MARGIN: f64 = 12.0;
/// A longer label is cut, so that it cannot crowd out the figure.
const MAX_LABEL_CHARS: usize = 120;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Paint {
    /// A colour and its opacity.
    pub fill: Option<(Color, f64)>,
    /// A colour and the line's width.
    pub stroke: Option<(Color, f64)>,
    pub dash: &'static [f32],
}

impl Paint {
    pub fn fill(color: Color, opacity: f64) -> Paint {
        Paint { fill: Some((color, opacity)), ..Paint::default() }
    }

    pub fn line(color: Color, width: f64) -> Paint {
        Paint::default().outlined(color, width)
    }

    pub fn outlined(self, color: Color, width: f64) -> Paint {
        Paint { stroke: Some((color, width)), ..self }
    }

    pub fn dashed(self, dash: &'static [f32]) -> Paint {
        Paint { dash, ..self }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Anchor {
    Start,
    Middle,
    End,
}

#[derive(Clone, Debug)]
pub(super) struct Text {
    pub text: String,
    /// On the text's middle height.
    pub at: Xy,
    pub size: f64,
    pub anchor: Anchor,
    pub color: Color,
    /// Reads from bottom to top.
    pub upright: bool,
}

impl Text {
    /// How far the text starts before `at`.
    pub fn lead(&self) -> f64 {
        font::width(&self.text, self.size) * self.anchor as u8 as f64 / 2.0
    }

    /// How far the baseline lies below `at`.
    pub fn drop(&self) -> f64 {
        0.35 * self.size
    }
}

#[derive(Clone, Debug)]
pub(super) enum Shape {
    /// Closed if it is filled.
    Path(Vec<Xy>, Paint),
    Circle(Xy, f64, Paint),
    Text(Text),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Rect {
    pub left: f64,
    pub top: f64,
    pub right: f64,
    pub bottom: f64,
}

impl Rect {
    pub fn new((left, top): Xy, (width, height): Xy) -> Rect {
        Rect { left, top, right: left + width, bottom: top + height }
    }

    pub fn size(&self) -> Xy {
        (self.right - self.left, self.bottom - self.top)
    }

    pub fn middle(&self) -> Xy {
        ((self.left + self.right) / 2.0, (self.top + self.bottom) / 2.0)
    }

    pub fn grown(&self, by: f64) -> Rect {
        Rect { left: self.left - by, top: self.top - by, right: self.right + by, bottom: self.bottom + by }
    }

    pub fn meets(&self, other: &Rect) -> bool {
        self.left <= other.right && other.left <= self.right && self.top <= other.bottom && other.top <= self.bottom
    }

    fn union(self, other: Rect) -> Rect {
        Rect {
            left: self.left.min(other.left),
            top: self.top.min(other.top),
            right: self.right.max(other.right),
            bottom: self.bottom.max(other.bottom),
        }
    }
}

/// A user's text on one line, without characters that XML forbids or a terminal obeys.
pub(super) fn printable(text: &str) -> String {
    let safe = |c: char| if c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}') { ' ' } else { c };
    let cut = text.chars().nth(MAX_LABEL_CHARS).map(|_| '…');
    text.chars().take(MAX_LABEL_CHARS).map(safe).chain(cut).collect()
}

/// The page is cut to fit the shapes, so they may lie anywhere.
#[derive(Default)]
pub(super) struct Scene {
    pub shapes: Vec<Shape>,
}

impl Scene {
    pub fn path(&mut self, points: impl Into<Vec<Xy>>, paint: Paint) {
        self.shapes.push(Shape::Path(points.into(), paint));
    }

    pub fn rect(&mut self, Rect { left, top, right, bottom }: Rect, paint: Paint) {
        self.path([(left, top), (right, top), (right, bottom), (left, bottom)], paint);
    }

    pub fn circle(&mut self, at: Xy, radius: f64, paint: Paint) {
        self.shapes.push(Shape::Circle(at, radius, paint));
    }

    pub fn text(&mut self, text: &str, at: Xy, size: f64, anchor: Anchor) -> &mut Text {
        self.shapes.push(Shape::Text(Text { text: printable(text), at, size, anchor, color: INK, upright: false }));
        match self.shapes.last_mut() {
            Some(Shape::Text(text)) => text,
            _ => unreachable!("a text was just added"),
        }
    }

    /// Writes the title above everything so far, centred on `x`.
    pub fn title(&mut self, title: Option<&str>, x: f64) {
        if let Some(title) = title {
            self.text(title, (x, self.bounds().top - TITLE), TITLE, Anchor::Middle);
        }
    }

    /// Writes a remark below everything so far.
    pub fn footnote(&mut self, note: &str) {
        let bounds = self.bounds();
        self.text(note, (bounds.left, bounds.bottom + SMALL), SMALL, Anchor::Start).color = GREY;
    }

    pub fn bounds(&self) -> Rect {
        let dot = |at: Xy| Rect::new(at, (0.0, 0.0));
        let bounds = |shape: &Shape| match shape {
            Shape::Path(points, _) => points.iter().copied().map(dot).reduce(Rect::union),
            Shape::Circle(at, radius, _) => Some(dot(*at).grown(*radius)),
            Shape::Text(text) => {
                let ((x, y), width, half) = (text.at, font::width(&text.text, text.size), 0.6 * text.size);
                Some(match text.upright {
                    true => Rect::new((x - half, y + text.lead() - width), (2.0 * half, width)),
                    false => Rect::new((x - text.lead(), y - half), (width, 2.0 * half)),
                })
            }
        };
        self.shapes.iter().filter_map(bounds).reduce(Rect::union).unwrap_or(dot((0.0, 0.0)))
    }

    pub fn page(&self) -> Rect {
        let Rect { left, top, right, bottom } = self.bounds().grown(MARGIN);
        Rect { left: left.floor(), top: top.floor(), right: right.ceil(), bottom: bottom.ceil() }
    }
}
