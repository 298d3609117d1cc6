//! What a report can show in a plot, as data.

use faer::Mat;

/// One panel of a plot.
#[derive(Clone, Debug)]
pub enum Figure {
    /// A line through points.
    Curve {
        /// What is along each axis.
        labels: [String; 2],
        /// The points. Those that are not finite are left out.
        points: Vec<(f64, f64)>,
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

impl Figure {
    pub(super) fn curve(along: &str, shown: &str, points: impl Iterator<Item = (f64, f64)>) -> Self {
        Self::Curve { labels: [along.to_owned(), shown.to_owned()], points: points.collect() }
    }
}
