//! Figures as SVG, two panels to a row.

use std::error::Error;

use plotters::coord::Shift;
use plotters::prelude::*;

use crate::problem::Figure;

const PANEL: (u32, u32) = (560, 400);
const LEGEND_WIDTH: u32 = 110;
const FONT: (&str, u32) = ("sans-serif", 15);
/// A longer curve is thinned.
const POINT_LIMIT: usize = 4000;
/// A positive curve that spans this factor gets a logarithmic axis.
const WIDE: f64 = 300.0;
/// Colours that differ also to the colour-blind, and a ramp from dark to light.
const DISTINCT: [RGBColor; 6] = [
    RGBColor(0, 114, 178),
    RGBColor(240, 228, 66),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(86, 180, 233),
];
const RAMP: [[f64; 3]; 4] =
    [[50.0, 20.0, 100.0], [40.0, 110.0, 150.0], [70.0, 190.0, 120.0], [250.0, 230.0, 60.0]];
const UNKNOWN: RGBColor = RGBColor(225, 225, 225);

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
                Figure::Curve { labels, points } => curve(&panel, labels, points)?,
                Figure::Map { title, ranges, cells, names } => {
                    map(&panel, title, *ranges, cells, names.as_deref())?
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

fn curve(
    panel: &Panel<'_>,
    [along, shown]: &[String; 2],
    points: &[(f64, f64)],
) -> Result<(), Box<dyn Error>> {
    let mut points: Vec<(f64, f64)> = points
        .iter()
        .copied()
        .filter(|point| point.1.abs() < 1e300)
        .step_by(points.len().div_ceil(POINT_LIMIT).max(1))
        .collect();
    let heights = range(points.iter().map(|point| point.1));
    let is_logarithmic = heights.start > 0.0 && heights.end > WIDE * heights.start;
    points.iter_mut().filter(|_| is_logarithmic).for_each(|point| point.1 = point.1.log10());
    let (across, up) = (range(points.iter().map(|point| point.0)), range(points.iter().map(|point| point.1)));
    let margin = 0.04 * (up.end - up.start);
    let mut chart = ChartBuilder::on(panel)
        .caption(shown, FONT)
        .margin(20)
        .x_label_area_size(40)
        .y_label_area_size(60)
        .build_cartesian_2d(across, up.start - margin..up.end + margin)?;
    let height = |&y: &f64| short(if is_logarithmic { 10f64.powf(y) } else { y });
    chart
        .configure_mesh()
        .x_desc(along)
        .x_labels(7)
        .y_labels(7)
        .max_light_lines(0)
        .label_style(FONT)
        .x_label_formatter(&|&x| short(x))
        .y_label_formatter(&height)
        .draw()?;
    chart.draw_series(
        LineSeries::new(points.iter().copied(), DISTINCT[0].stroke_width(2))
            .point_size(if points.len() <= 40 { 2 } else { 0 }),
    )?;
    Ok(())
}

fn map(
    panel: &Panel<'_>,
    title: &str,
    ranges: [(f64, f64); 2],
    cells: &faer::Mat<f64>,
    names: Option<&[String]>,
) -> Result<(), Box<dyn Error>> {
    let ([across, up], values) = (
        ranges.map(|(low, high)| range([low, high].into_iter())),
        range(cells.col_iter().flat_map(|column| column.iter().copied())),
    );
    let names = names.filter(|names| names.len() <= DISTINCT.len());
    let colour = |value: f64| {
        let place =
            ((value - values.start) / (values.end - values.start)).clamp(0.0, 1.0) * (RAMP.len() - 1) as f64;
        let below = (place as usize).min(RAMP.len() - 2);
        let [red, green, blue] = [0, 1, 2].map(|part| {
            (RAMP[below][part] + (place - below as f64) * (RAMP[below + 1][part] - RAMP[below][part])) as u8
        });
        match names {
            _ if !value.is_finite() => UNKNOWN,
            Some(_) => DISTINCT[value as usize % DISTINCT.len()],
            None => RGBColor(red, green, blue),
        }
    };
    let (area, legend) = panel.split_horizontally(PANEL.0 - LEGEND_WIDTH);
    let mut chart = ChartBuilder::on(&area)
        .caption(title, FONT)
        .margin(15)
        .x_label_area_size(40)
        .y_label_area_size(65)
        .build_cartesian_2d(across.clone(), up.clone())?;
    chart
        .configure_mesh()
        .disable_mesh()
        .x_desc("x0")
        .y_desc("x1")
        .x_labels(6)
        .y_labels(7)
        .label_style(FONT)
        .x_label_formatter(&|&x| short(x))
        .y_label_formatter(&|&y| short(y))
        .draw()?;
    let corner = |i: usize, j: usize| {
        (
            across.start + (across.end - across.start) * i as f64 / cells.nrows() as f64,
            up.start + (up.end - up.start) * j as f64 / cells.ncols() as f64,
        )
    };
    let places = (0..cells.nrows()).flat_map(|i| (0..cells.ncols()).map(move |j| (i, j)));
    chart.draw_series(places.map(|(i, j)| {
        Rectangle::new([corner(i, j), corner(i + 1, j + 1)], colour(cells[(i, j)]).filled())
    }))?;

    let level = |step: u8| values.end - (values.end - values.start) * f64::from(step) / 5.0;
    let entries: Vec<(f64, String)> = match names {
        Some(names) => (0_u8..)
            .map(f64::from)
            .zip(
                names
                    .iter()
                    .map(|name| name.chars().filter(|letter| !letter.is_control()).take(10).collect()),
            )
            .collect(),
        None => (0..=5).map(level).map(|value| (value, short(value))).collect(),
    };
    for (top, (value, label)) in (45..).step_by(24).zip(entries) {
        legend.draw(&Rectangle::new([(0, top), (18, top + 18)], colour(value).filled()))?;
        legend.draw_text(&label, &FONT.into(), (24, top + 3))?;
    }
    Ok(())
}
