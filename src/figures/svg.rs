//! A scene as SVG. Text stays text, so that it can be edited.

use std::fmt::{self, Write};

use super::scene::{Anchor, Color, Paint, Scene, Shape, Text};

pub(super) fn write(scene: &Scene) -> String {
    let mut svg = String::new();
    // Writing to a string cannot fail.
    let _ = document(scene, &mut svg);
    svg
}

fn document(scene: &Scene, out: &mut String) -> fmt::Result {
    let page = scene.page();
    let (left, top, (width, height)) = (page.left, page.top, page.size());
    writeln!(
        out,
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="{left} {top} {width} {height}" font-family="Helvetica, Arial, sans-serif" stroke-linejoin="round">"#
    )?;
    writeln!(out, r#"<rect x="{left}" y="{top}" width="{width}" height="{height}" fill="white"/>"#)?;
    for shape in &scene.shapes {
        match shape {
            Shape::Path(points, paint) => {
                let points: Vec<_> = points.iter().map(|(x, y)| format!("{x:.1},{y:.1}")).collect();
                let element = if paint.fill.is_some() { "polygon" } else { "polyline" };
                writeln!(out, r#"<{element} points="{}"{paint}/>"#, points.join(" "))?;
            }
            Shape::Circle((x, y), radius, paint) => {
                writeln!(out, r#"<circle cx="{x:.1}" cy="{y:.1}" r="{radius:.2}"{paint}/>"#)?;
            }
            Shape::Text(text) => label(text, out)?,
        }
    }
    writeln!(out, "</svg>")
}

fn label(text: &Text, out: &mut String) -> fmt::Result {
    let ((x, y), size, color) = (text.at, text.size, text.color);
    let anchor = match text.anchor {
        Anchor::Start => "start",
        Anchor::Middle => "middle",
        Anchor::End => "end",
    };
    let baseline = y + text.drop();
    write!(out, r#"<text x="{x:.1}" y="{baseline:.1}" font-size="{size}" text-anchor="{anchor}" fill="{color}""#)?;
    if text.upright {
        write!(out, r#" transform="rotate(-90 {x:.1} {y:.1})""#)?;
    }
    writeln!(out, ">{}</text>", text.text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"))
}

impl fmt::Display for Color {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "#{:02x}{:02x}{:02x}", self.0, self.1, self.2)
    }
}

impl fmt::Display for Paint {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.fill {
            Some((color, 1.0)) => write!(out, r#" fill="{color}""#)?,
            Some((color, opacity)) => write!(out, r#" fill="{color}" fill-opacity="{opacity}""#)?,
            None => write!(out, r#" fill="none""#)?,
        }
        if let Some((color, width)) = self.stroke {
            write!(out, r#" stroke="{color}" stroke-width="{width}""#)?;
        }
        if !self.dash.is_empty() {
            let lengths: Vec<_> = self.dash.iter().map(f32::to_string).collect();
            write!(out, r#" stroke-dasharray="{}""#, lengths.join(" "))?;
        }
        Ok(())
    }
}
