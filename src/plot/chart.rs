//! Lines, with their bands and their legend.

use std::error::Error;
use std::ops::Range;

use plotters::prelude::*;

use super::{DISTINCT, FONT, Panel, plain, range, short};
use crate::problem::{Series, Stroke};

/// A longer line is thinned.
/// The most corners of a dashed line. Longer ones are drawn faintly.
const MOST_DASHED: usize = 400;
const POINT_LIMIT: usize = 4000;
/// Positive values that span this factor get a logarithmic axis.
const WIDE: f64 = 300.0;
/// Larger numbers are not drawn.
const HUGE: f64 = 1e300;
/// The order of the colours. Yellow is hard to see as a line, so it comes last.
const ORDER: [usize; 6] = [0, 2, 3, 4, 5, 1];
const LEGEND_ROW: i32 = 18;
const LEGEND_COLUMNS: usize = 3;

/// The points that keep a line's peaks.
fn thinned(points: &[(f64, f64)]) -> Vec<(f64, f64)> {
    if points.len() <= POINT_LIMIT {
        return points.to_vec();
    }
    let extremes = |run: &[(f64, f64)]| {
        let by_height = |one: &&(f64, f64), other: &&(f64, f64)| one.1.total_cmp(&other.1);
        let [low, high] = [run.iter().min_by(by_height), run.iter().max_by(by_height)]
            .map(|point| *point.unwrap_or(&run[0]));
        if low.0 <= high.0 { [low, high] } else { [high, low] }
    };
    points.chunks(2 * points.len().div_ceil(POINT_LIMIT)).flat_map(extremes).collect()
}

/// An axis, in the coordinates that are drawn.
struct Axis {
    span: Range<f64>,
    is_logarithmic: bool,
}

impl Axis {
    fn new(values: impl Iterator<Item = f64>, is_logarithmic: bool, margin: f64) -> Self {
        let span = range(values.map(|value| if is_logarithmic { value.log10() } else { value }));
        let margin = margin * (span.end - span.start);
        Self { span: span.start - margin..span.end + margin, is_logarithmic }
    }

    fn place(&self, value: f64) -> f64 {
        if self.is_logarithmic { value.max(0.0).log10() } else { value }.clamp(self.span.start, self.span.end)
    }

    /// Round values: on a logarithmic axis, powers of ten and, if there is room, 2 and 5 times them.
    fn ticks(&self) -> Vec<f64> {
        let (Range { start, end }, decades) = (self.span.clone(), self.span.end - self.span.start);
        if !self.is_logarithmic || decades < 0.7 {
            let value = |place: f64| if self.is_logarithmic { 10f64.powf(place) } else { place };
            let even = plotters::coord::types::RangedCoordf64::from(value(start)..value(end)).key_points(7);
            return even.into_iter().map(|value| self.place(value)).collect();
        }
        let factors = if decades < 2.6 { &[1.0, 2.0, 5.0][..] } else { &[1.0] };
        let powers = (start.floor() as i32..=end.ceil() as i32).step_by((decades / 7.0).ceil() as usize);
        powers
            .flat_map(|power| factors.iter().map(move |factor: &f64| f64::from(power) + factor.log10()))
            .filter(|place| (start..=end).contains(place))
            .collect()
    }

    fn label(&self, place: f64) -> String {
        match self.is_logarithmic {
            true if place < -13.0 => format!("1e{place:.0}"),
            true => short(10f64.powf(place)),
            false => short(place),
        }
    }
}

impl Ranged for &Axis {
    type FormatOption = plotters::coord::ranged1d::DefaultFormatting;
    type ValueType = f64;

    fn map(&self, place: &f64, (first, last): (i32, i32)) -> i32 {
        first
            + (f64::from(last - first) * (place - self.span.start) / (self.span.end - self.span.start))
                .round() as i32
    }

    fn key_points<Hint: plotters::coord::ranged1d::KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        if hint.max_num_points() == 0 { Vec::new() } else { self.ticks() }
    }

    fn range(&self) -> Range<f64> {
        self.span.clone()
    }
}

pub(super) fn draw(
    panel: &Panel<'_>,
    [along, title]: &[String; 2],
    series: &[Series],
    is_logarithmic: bool,
) -> Result<(), Box<dyn Error>> {
    let points = || series.iter().flat_map(|series| &series.points);
    let heights = || points().map(|point| point.1).filter(|height| height.abs() < HUGE);
    let plain_span = range(heights());
    let is_trajectory = series.iter().any(|series| series.stroke != Stroke::Line);
    let is_wide = !is_trajectory
        && plain_span.start > 0.0
        && plain_span.end > if is_logarithmic { 5.0 } else { WIDE } * plain_span.start;
    let edges = series.iter().flat_map(|series| &series.band).flat_map(|&(low, high)| [low, high]);
    // A band may reach far beyond the lines, which matter more.
    let near = edges.filter(|&edge| {
        if is_wide {
            edge > 0.1 * plain_span.start && edge < 10.0 * plain_span.end
        } else {
            edge.abs() < HUGE
        }
    });
    let (across, up) = (
        Axis::new(points().map(|point| point.0), is_logarithmic, 0.0),
        Axis::new(heights().chain(near), is_wide, 0.04),
    );

    let named: Vec<&Series> = series.iter().filter(|series| !series.name.is_empty()).collect();
    let (area, legend) = panel.split_vertically(
        panel.dim_in_pixel().1 as i32 - LEGEND_ROW * named.len().div_ceil(LEGEND_COLUMNS) as i32,
    );
    let mut chart = ChartBuilder::on(&area)
        .caption(plain(title, 70), FONT)
        .margin(12)
        .margin_right(28)
        .x_label_area_size(40)
        .y_label_area_size(64)
        .build_cartesian_2d(&across, &up)?;
    chart
        .configure_mesh()
        .x_desc(along)
        .max_light_lines(0)
        .label_style(FONT)
        .x_label_formatter(&|&x| across.label(x))
        .y_label_formatter(&|&y| up.label(y))
        .draw()?;

    let colour = |series: &Series| DISTINCT[ORDER[series.colour % ORDER.len()]];
    for series in series {
        let edge = |pick: fn(&(f64, f64)) -> f64| -> Vec<(f64, f64)> {
            series
                .points
                .iter()
                .zip(&series.band)
                .map(|(point, band)| (across.place(point.0), up.place(pick(band))))
                .collect()
        };
        let outline: Vec<_> =
            edge(|band| band.0).into_iter().chain(edge(|band| band.1).into_iter().rev()).collect();
        chart.draw_series((!outline.is_empty()).then(|| Polygon::new(outline, colour(series).mix(0.15))))?;
    }
    for series in series {
        for run in thinned(&series.points)
            .split(|point| point.1.is_nan() || point.1.abs() >= HUGE)
            .filter(|run| !run.is_empty())
        {
            let mut line: Vec<_> =
                run.iter().map(|point| (across.place(point.0), up.place(point.1))).collect();
            if series.stroke != Stroke::Line {
                let corners = line
                    .array_windows()
                    .filter(|[from, to]| from.1 != to.1)
                    .flat_map(|&[from, to]| [(to.0, from.1), to]);
                line = [line[0]].into_iter().chain(corners).chain([line[line.len() - 1]]).collect();
            }
            let (style, dots) = (
                colour(series).stroke_width(2),
                if series.stroke == Stroke::Line && line.len() <= 25 { 2 } else { 0 },
            );
            match series.stroke {
                // Each dash is an element of the file.
                Stroke::Limit if line.len() > MOST_DASHED => {
                    chart.draw_series(LineSeries::new(line, BLACK.mix(0.5)))?
                }
                Stroke::Reference if line.len() > MOST_DASHED => {
                    chart.draw_series(LineSeries::new(line, colour(series).mix(0.4)))?
                }
                Stroke::Limit => {
                    chart.draw_series(DashedLineSeries::new(line, 8, 5, BLACK.stroke_width(1)))?
                }
                Stroke::Reference => chart.draw_series(DashedLineSeries::new(line, 2, 4, style))?,
                _ => chart.draw_series(LineSeries::new(line, style).point_size(dots))?,
            };
        }
    }
    for (place, series) in named.into_iter().enumerate() {
        let (left, top) =
            (30 + 175 * (place % LEGEND_COLUMNS) as i32, LEGEND_ROW * (place / LEGEND_COLUMNS) as i32);
        legend.draw(&Rectangle::new([(left, top + 3), (left + 14, top + 8)], colour(series).filled()))?;
        legend.draw_text(&plain(&series.name, 24), &FONT.into(), (left + 19, top))?;
    }
    Ok(())
}
