//! A scene as PNG.

use tiny_skia::{FillRule, LineJoin, Path, PathBuilder, Pixmap, Stroke, StrokeDash, Transform};

use super::scene::{Color, Paint, Scene, Shape, Xy};
use super::{Result, font};
use crate::diagnostic::Diagnostic;

/// Pixels to a CSS pixel: 288 to the inch, which suits print.
const SCALE: f64 = 3.0;
/// A page that would be larger is drawn at a smaller scale.
const MAX_PIXELS: f64 = 24e6;

pub(super) fn write(scene: &Scene) -> Result<Vec<u8>> {
    let page = scene.page();
    let (width, height) = page.size();
    let scale = SCALE.min((MAX_PIXELS / (width * height)).sqrt());
    let mut image = Pixmap::new((width * scale).ceil() as u32, (height * scale).ceil() as u32)
        .ok_or_else(|| Diagnostic::new("this figure is too large for a PNG").help("save it as .svg"))?;
    image.fill(tiny_skia::Color::WHITE);
    let view = Transform::from_translate(-page.left as f32, -page.top as f32).post_scale(scale as f32, scale as f32);
    for shape in &scene.shapes {
        let (path, paint, place) = match shape {
            Shape::Path(points, paint) => (polyline(points, paint.fill.is_some()), *paint, view),
            Shape::Circle((x, y), radius, paint) => {
                (PathBuilder::from_circle(*x as f32, *y as f32, *radius as f32), *paint, view)
            }
            Shape::Text(text) => {
                if let Some(lacking) = font::lacks(&text.text) {
                    return Err(Diagnostic::new(format!("the font for PNG has no `{lacking}`, in \"{}\"", text.text))
                        .help("save the figure as .svg, which uses the viewer's fonts"));
                }
                let place = view
                    .pre_translate(text.at.0 as f32, text.at.1 as f32)
                    .pre_rotate(if text.upright { -90.0 } else { 0.0 })
                    .pre_translate(-text.lead() as f32, text.drop() as f32);
                (font::outline(&text.text, text.size), Paint::fill(text.color, 1.0), place)
            }
        };
        if let Some(path) = path {
            draw(&mut image, &path, paint, place);
        }
    }
    image.encode_png().map_err(|error| Diagnostic::new(format!("cannot make a PNG: {error}")))
}

fn polyline(points: &[Xy], closed: bool) -> Option<Path> {
    let mut path = PathBuilder::new();
    let (&(x, y), rest) = points.split_first()?;
    path.move_to(x as f32, y as f32);
    rest.iter().for_each(|&(x, y)| path.line_to(x as f32, y as f32));
    if closed {
        path.close();
    }
    path.finish()
}

fn draw(image: &mut Pixmap, path: &Path, paint: Paint, place: Transform) {
    let ink = |Color(red, green, blue), opacity: f64| {
        let mut ink = tiny_skia::Paint::default();
        ink.set_color_rgba8(red, green, blue, (opacity * 255.0).round() as u8);
        ink
    };
    if let Some((color, opacity)) = paint.fill {
        image.fill_path(path, &ink(color, opacity), FillRule::Winding, place, None);
    }
    if let Some((color, width)) = paint.stroke {
        let dash = StrokeDash::new(paint.dash.to_vec(), 0.0);
        let stroke = Stroke { width: width as f32, line_join: LineJoin::Round, dash, ..Stroke::default() };
        image.stroke_path(path, &ink(color, 1.0), &stroke, place, None);
    }
}
