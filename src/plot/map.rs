//! A function over a rectangle, in colours.

use std::error::Error;

use plotters::prelude::*;

use super::{DISTINCT, FONT, PANEL, Panel, plain, range, short};

const LEGEND_WIDTH: u32 = 110;
/// From dark to light.
const RAMP: [[f64; 3]; 4] =
    [[50.0, 20.0, 100.0], [40.0, 110.0, 150.0], [70.0, 190.0, 120.0], [250.0, 230.0, 60.0]];
/// Neighbours of one shade are drawn together.
const SHADES: f64 = 40.0;
const UNKNOWN: RGBColor = RGBColor(225, 225, 225);

pub(super) fn draw(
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
        let share = ((value - values.start) / (values.end - values.start)).clamp(0.0, 1.0);
        let place = (SHADES * share).round() / SHADES * (RAMP.len() - 1) as f64;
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
    for (i, row) in cells.row_iter().enumerate() {
        let colours: Vec<_> = row.iter().map(|&value| colour(value)).enumerate().collect();
        let runs = colours.chunk_by(|one, other| one.1 == other.1);
        chart.draw_series(runs.map(|run| {
            Rectangle::new([corner(i, run[0].0), corner(i + 1, run[0].0 + run.len())], run[0].1.filled())
        }))?;
    }

    let level = |step: u8| values.end - (values.end - values.start) * f64::from(step) / 5.0;
    let entries: Vec<(f64, String)> = match names {
        Some(names) => (0_u8..).map(f64::from).zip(names.iter().map(|name| plain(name, 10))).collect(),
        None => (0..=5).map(level).map(|value| (value, short(value))).collect(),
    };
    for (top, (value, label)) in (45..).step_by(24).zip(entries) {
        legend.draw(&Rectangle::new([(0, top), (18, top + 18)], colour(value).filled()))?;
        legend.draw_text(&label, &FONT.into(), (24, top + 3))?;
    }
    Ok(())
}
