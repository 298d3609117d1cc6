//! Bases with a feature for each node of a regular grid. The last coordinate counts fastest.

use super::{Basis, BasisError, FEATURE_LIMIT, require_box};

/// A box, and how many nodes it has along each coordinate.
#[derive(Clone, Debug)]
pub struct Grid {
    low: Vec<f64>,
    high: Vec<f64>,
    points: Vec<usize>,
}

impl Grid {
    /// The grid with these corners.
    pub fn new(low: Vec<f64>, high: Vec<f64>, points: Vec<usize>) -> Result<Self, BasisError> {
        require_box(&low, &high)?;
        if points.len() != low.len() {
            return Err(BasisError::Dimension { found: points.len(), expected: low.len() });
        } else if points.iter().fold(1, |size: usize, &count| size.saturating_mul(count)) > FEATURE_LIMIT {
            return Err(BasisError::TooLarge("features", FEATURE_LIMIT));
        }
        Self { low, high, points }.with_at_least(1)
    }

    fn with_at_least(self, points: usize) -> Result<Self, BasisError> {
        self.points.iter().all(|&count| count >= points).then_some(self).ok_or(BasisError::Points(points))
    }

    fn size(&self) -> usize {
        self.points.iter().product()
    }

    /// How far along its side of the box a coordinate lies, from 0 to 1.
    fn share(&self, axis: usize, point: &[f64]) -> f64 {
        (point[axis] - self.low[axis]) / (self.high[axis] - self.low[axis])
    }

    /// Emits the products of one factor for each coordinate from `axis` on, which `factors` gives by node.
    fn products<I: Iterator<Item = (usize, f64)>>(
        &self,
        axis: usize,
        (index, product): (usize, f64),
        factors: &impl Fn(usize) -> I,
        emit: &mut dyn FnMut(usize, f64),
    ) {
        let Some(points) = self.points.get(axis) else { return emit(index, product) };
        for (node, factor) in factors(axis).filter(|&(_, factor)| factor != 0.0) {
            self.products(axis + 1, (index * points + node, product * factor), factors, emit);
        }
    }
}

/// The indicator of each cell, when the box is cut into `points` equal parts along each coordinate.
/// A point outside belongs to the nearest cell.
#[derive(Clone, Debug)]
pub struct Bins(pub Grid);

impl Basis for Bins {
    fn dimension(&self) -> usize {
        self.0.points.len()
    }

    fn size(&self) -> usize {
        self.0.size()
    }

    fn support(&self) -> usize {
        1
    }

    fn is_partition(&self) -> bool {
        true
    }

    fn evaluate(&self, point: &[f64], emit: &mut dyn FnMut(usize, f64)) {
        let cell =
            |axis: usize, count: usize| ((self.0.share(axis, point) * count as f64) as usize).min(count - 1);
        emit(
            self.0
                .points
                .iter()
                .enumerate()
                .fold(0, |index, (axis, &count)| index * count + cell(axis, count)),
            1.0,
        );
    }
}

/// Multilinear interpolation between the nodes, which include the corners. A point outside counts as the nearest inside.
#[derive(Clone, Debug)]
pub struct Hats(Grid);

impl Hats {
    /// Each coordinate needs two nodes or more.
    pub fn new(grid: Grid) -> Result<Self, BasisError> {
        grid.with_at_least(2).map(Self)
    }

    /// The node at or below a coordinate, and how far it is on the way to the next.
    #[inline(always)]
    fn cell(&self, axis: usize, point: &[f64]) -> (usize, f64) {
        let cells = (self.0.points[axis] - 1) as u32;
        let place = self.0.share(axis, point).clamp(0.0, 1.0) * f64::from(cells);
        let left = (place as u32).min(cells - 1);
        (left as usize, place - f64::from(left))
    }

    /// Emits the corners along the coordinates from `axis` on. The last two are written out, as learners spend their time here.
    fn corners(
        &self,
        axis: usize,
        index: usize,
        weight: f64,
        point: &[f64],
        emit: &mut dyn FnMut(usize, f64),
    ) {
        let Some(points) = self.0.points.get(axis) else { return emit(index, weight) };
        let (left, share) = self.cell(axis, point);
        let sides =
            [(index * points + left, weight * (1.0 - share)), (index * points + left + 1, weight * share)];
        let last =
            (axis + 2 == self.0.points.len()).then(|| (self.0.points[axis + 1], self.cell(axis + 1, point)));
        for (index, weight) in sides.into_iter().filter(|side| side.1 != 0.0) {
            let Some((points, (left, share))) = last else {
                self.corners(axis + 1, index, weight, point, emit);
                continue;
            };
            for (node, factor) in
                [(left, 1.0 - share), (left + 1, share)].into_iter().filter(|side| side.1 != 0.0)
            {
                emit(index * points + node, weight * factor);
            }
        }
    }
}

impl Basis for Hats {
    fn dimension(&self) -> usize {
        self.0.points.len()
    }

    fn size(&self) -> usize {
        self.0.size()
    }

    fn support(&self) -> usize {
        1 << self.dimension()
    }

    fn is_partition(&self) -> bool {
        true
    }

    fn evaluate(&self, point: &[f64], emit: &mut dyn FnMut(usize, f64)) {
        self.corners(0, 0, 1.0, point, emit);
    }
}

/// A Gaussian around each node, divided by the sum of all, so that constants lie in the span.
#[derive(Clone, Debug)]
pub struct Radial {
    grid: Grid,
    width: f64,
}

impl Radial {
    /// `width` is the standard deviation, in units of the distance between neighbouring nodes.
    pub fn new(grid: Grid, width: f64) -> Result<Self, BasisError> {
        (width > 0.0 && width.is_normal())
            .then_some(Self { grid: grid.with_at_least(2)?, width })
            .ok_or(BasisError::Width)
    }
}

impl Basis for Radial {
    fn dimension(&self) -> usize {
        self.grid.points.len()
    }

    fn size(&self) -> usize {
        self.grid.size()
    }

    fn is_partition(&self) -> bool {
        true
    }

    fn evaluate(&self, point: &[f64], emit: &mut dyn FnMut(usize, f64)) {
        let along = |(axis, &points): (usize, &usize)| {
            let place = self.grid.share(axis, point) * (points - 1) as f64;
            let exponent = |node: f64| -0.5 * ((place - node) / self.width).powi(2);
            // Relative to the nearest node, so that far points do not underflow to 0/0.
            let peak = exponent(place.round().clamp(0.0, (points - 1) as f64));
            let bells: Vec<f64> = (0..points).map(|node| (exponent(node as f64) - peak).exp()).collect();
            let total: f64 = bells.iter().sum();
            bells.into_iter().map(|bell| bell / total).collect::<Vec<_>>()
        };
        let factors: Vec<Vec<f64>> = self.grid.points.iter().enumerate().map(along).collect();
        self.grid.products(0, (0, 1.0), &|axis| factors[axis].iter().copied().enumerate(), emit);
    }
}
