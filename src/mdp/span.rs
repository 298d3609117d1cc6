//! The range of a vector's entries. Its width is the seminorm in which Bellman residuals are measured.

/// The least and the greatest of some numbers.
#[derive(Clone, Copy, Debug)]
pub(super) struct Span {
    pub low: f64,
    pub high: f64,
}

impl Span {
    pub const EMPTY: Self = Self { low: f64::INFINITY, high: f64::NEG_INFINITY };

    #[inline(always)]
    pub fn with(self, value: f64) -> Self {
        self.union(Self { low: value, high: value })
    }

    /// Plain comparisons, as `f64::min` costs more for its care of NaN.
    #[inline(always)]
    pub fn union(self, other: Self) -> Self {
        let low = if other.low < self.low { other.low } else { self.low };
        Self { low, high: if other.high > self.high { other.high } else { self.high } }
    }

    pub fn width(self) -> f64 {
        self.high - self.low
    }

    pub fn middle(self) -> f64 {
        0.5 * (self.low + self.high)
    }

    pub fn magnitude(self) -> f64 {
        self.high.max(-self.low)
    }

    /// The number in the span that is nearest to zero.
    pub fn nearest_zero(self) -> f64 {
        self.low.max(0.0) + self.high.min(0.0)
    }
}
