//! Figures as SVG, two panels to a row.

mod chart;
mod map;

use std::error::Error;

use plotters::coord::Shift;
use plotters::prelude::*;

use crate::problem::Figure;

const PANEL: (u32, u32) = (560, 400);
const FONT: (&str, u32) = ("sans-serif", 15);
/// Colours that differ also to the colour-blind.
const DISTINCT: [RGBColor; 6] = [
    RGBColor(0, 114, 178),
    RGBColor(240, 228, 66),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(86, 180, 233),
];

type Panel<'a> = DrawingArea<SVGBackend<'a>, Shift>;

/// The SVG text of some figures.
pub fn svg(figures: &[Figure]) -> Result<String, Box<dyn Error>> {
    let (mut text, columns) = (String::new(), figures.len().clamp(1, 2));
    let rows = figures.len().div_ceil(columns).max(1);
    {
        let root = SVGBackend::with_string(&mut text, (PANEL.0 * columns as u32, PANEL.1 * rows as u32))
            .into_drawing_area();
        root.fill(&WHITE)?;
        if figures.is_empty() {
            root.draw_text("There is no answer to plot.", &FONT.into(), (20, 20))?;
        }
        for (figure, panel) in figures.iter().zip(root.split_evenly((rows, columns))) {
            match figure {
                Figure::Chart { labels, series, is_logarithmic } => {
                    chart::draw(&panel, labels, series, *is_logarithmic)?
                }
                Figure::Map { title, ranges, cells, names } => {
                    map::draw(&panel, title, *ranges, cells, names.as_deref())?
                }
            }
        }
        root.present()?;
    }
    Ok(text)
}

/// The least and the greatest, kept apart.
fn range(values: impl Iterator<Item = f64>) -> std::ops::Range<f64> {
    let (low, high) = values
        .filter(|value| value.is_finite())
        .fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), value| (low.min(value), high.max(value)));
    match high - low {
        width if width > 1e-9 * high.abs().max(1e-200) => low..high,
        width if width >= 0.0 => low - 0.1 * low.abs().max(1.0)..high + 0.1 * high.abs().max(1.0),
        _ => 0.0..1.0,
    }
}

fn short(value: f64) -> String {
    let rounded: f64 = format!("{value:.3e}").parse().unwrap_or(value);
    if rounded.abs() < 1e-14 {
        "0".to_owned()
    } else if (1e-3..1e6).contains(&rounded.abs()) {
        rounded.to_string()
    } else {
        format!("{rounded:e}")
    }
}

/// The start of a user's text, without what XML cannot hold.
fn plain(text: &str, length: usize) -> String {
    text.chars().filter(|letter| !letter.is_control()).take(length).collect()
}
