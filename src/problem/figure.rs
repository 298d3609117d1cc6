//! What a report can show in a plot, as data.

use faer::Mat;

/// One panel of a plot.
#[derive(Clone, Debug)]
pub enum Figure {
    /// Lines through points.
    Chart {
        /// What is along the horizontal axis, and the title.
        labels: [String; 2],
        /// The lines.
        series: Vec<Series>,
        /// Whether the horizontal axis is logarithmic. The other one is if its values are positive and far apart.
        is_logarithmic: bool,
    },
    /// A function over a rectangle of the first two coordinates.
    Map {
        /// What is shown.
        title: String,
        /// The range of each coordinate.
        ranges: [(f64, f64); 2],
        /// The value in each cell, with a row for each step of the first coordinate.
        cells: Mat<f64>,
        /// If the values count actions, their names.
        names: Option<Vec<String>>,
    },
}

/// One line of a chart.
#[derive(Clone, Debug, Default)]
pub struct Series {
    /// Its name in the legend, if it has one.
    pub name: String,
    /// Which of the colours it has.
    pub colour: usize,
    /// How it is drawn.
    pub stroke: Stroke,
    /// The points. Those that are not finite leave a gap.
    pub points: Vec<(f64, f64)>,
    /// If it has a band, the lower and the upper edge at each point. An infinite edge reaches the frame.
    pub band: Vec<(f64, f64)>,
}

/// How a line is drawn.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Stroke {
    /// Straight from point to point.
    #[default]
    Line,
    /// Each value is held up to the next point.
    Steps,
    /// Dashed, in steps.
    Limit,
    /// Dotted, in steps.
    Reference,
}

impl Figure {
    pub(crate) fn curve(along: &str, shown: &str, points: impl Iterator<Item = (f64, f64)>) -> Self {
        Self::chart(along, shown, vec![Series { points: points.collect(), ..Series::default() }])
    }

    pub(crate) fn chart(along: &str, shown: &str, series: Vec<Series>) -> Self {
        Self::Chart { labels: [along.to_owned(), shown.to_owned()], series, is_logarithmic: false }
    }
}
