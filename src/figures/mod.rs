//! Figures. Each is plain data, laid out as a scene of shapes that becomes SVG, PNG or terminal text.

mod axes;
pub mod bubbles;
pub mod diagram;
mod font;
mod legend;
mod panels;
pub mod plot;
mod png;
mod scene;
mod statistics;
mod style;
mod svg;
mod terminal;
#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};

use crate::diagnostic::Diagnostic;
use bubbles::Bubbles;
use diagram::Diagram;
use plot::Plot;
use scene::Scene;
pub use terminal::Screen;

type Result<T> = std::result::Result<T, Diagnostic>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Figure {
    Plot(Plot),
    Bubbles(Bubbles),
    Diagram(Diagram),
}

impl Figure {
    fn scene(&self) -> Scene {
        match self {
            Figure::Plot(plot) => panels::scene(plot),
            Figure::Bubbles(bubbles) => bubbles.scene(),
            Figure::Diagram(diagram) => diagram.scene(),
        }
    }

    /// The same for equal figures, and for no others. Unlike `==`, it takes NaN to equal itself.
    pub fn identity(&self) -> String {
        format!("{self:?}")
    }

    pub fn to_svg(&self) -> String {
        svg::write(&self.scene())
    }

    pub fn to_png(&self) -> Result<Vec<u8>> {
        png::write(&self.scene())
    }

    /// The figure as lines of text for a terminal.
    pub fn to_text(&self, screen: Screen) -> String {
        match self {
            Figure::Plot(plot) => terminal::plot(plot, screen),
            Figure::Bubbles(bubbles) => terminal::bubbles(bubbles, screen),
            Figure::Diagram(diagram) => terminal::diagram(diagram),
        }
    }
}
