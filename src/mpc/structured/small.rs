//! The sweeps of a plant with at most four states, which stay in one register from stage to stage.

use faer::MatRef;

use super::stages::Regulator;

type Quad = [f64; 4];

/// A stage's matrices, by columns.
#[derive(Debug)]
pub(super) struct Small {
    a: [Quad; 4],
    b: [Quad; 4],
    against: [Quad; 4],
    a_transposed: [Quad; 4],
    b_transposed: [Quad; 4],
    against_transposed: [Quad; 4],
}

#[inline(always)]
fn plus(sum: Quad, column: Quad, factor: f64) -> Quad {
    [
        sum[0] + column[0] * factor,
        sum[1] + column[1] * factor,
        sum[2] + column[2] * factor,
        sum[3] + column[3] * factor,
    ]
}

/// sum + Mx, added in pairs so that few additions wait for each other.
#[inline(always)]
fn product(sum: Quad, columns: &[Quad; 4], x: Quad) -> Quad {
    let late = plus(plus([-0.0; 4], columns[2], x[2]), columns[3], x[3]);
    plus(plus(plus(sum, columns[0], x[0]), columns[1], x[1]), late, 1.0)
}

impl Small {
    pub fn new(Regulator { plant, gain, .. }: &Regulator) -> Self {
        let columns = |matrix: MatRef<'_, f64>| -> [Quad; 4] {
            std::array::from_fn(|j| {
                std::array::from_fn(|i| {
                    if i < matrix.nrows() && j < matrix.ncols() { matrix[(i, j)] } else { 0.0 }
                })
            })
        };
        let against = -gain;
        let [a, b, against] = [plant.a.as_ref(), plant.b.as_ref(), against.as_ref()];
        Self {
            a: columns(a),
            b: columns(b),
            against: columns(against),
            a_transposed: columns(a.transpose()),
            b_transposed: columns(b.transpose()),
            against_transposed: columns(against.transpose()),
        }
    }
}

/// As [`Stages::forward`](super::stages::Stages::forward), where `at` gives each stage.
#[inline(always)]
pub(super) fn forward<'a, const INPUTS: usize>(
    at: impl Fn(usize) -> &'a Small,
    plan: &mut [f64],
    stages: usize,
    mut adjust: impl FnMut(usize, &mut [f64]),
) {
    let quads = plan.as_chunks_mut::<4>().0;
    let mut state = quads[0];
    for (t, [own, next]) in quads[1..].as_chunks_mut::<2>().0[..stages].iter_mut().enumerate() {
        let stage = at(t);
        let mut input = product(*own, &stage.against, state);
        adjust(t, &mut input[..INPUTS]);
        state = product(*next, &stage.a, state);
        state =
            stage.b[..INPUTS].iter().zip(input).fold(state, |sum, (column, entry)| plus(sum, *column, entry));
        (*own, *next) = (input, state);
    }
}

/// As [`Stages::backward`](super::stages::Stages::backward).
#[inline(always)]
pub(super) fn backward<'a, const INPUTS: usize>(
    at: impl Fn(usize) -> &'a Small,
    gradient: &mut [f64],
    stages: usize,
    mut adjust: impl FnMut(usize, &mut [f64]),
) {
    let quads = gradient.as_chunks_mut::<4>().0;
    let mut costate = quads[2 * stages];
    for (t, [state, own]) in quads.as_chunks_mut::<2>().0[..stages].iter_mut().enumerate().rev() {
        let stage = at(t);
        let mut slopes = product(*own, &stage.b_transposed, costate);
        adjust(t, &mut slopes[..INPUTS]);
        costate = product(*state, &stage.a_transposed, costate);
        costate = stage.against_transposed[..INPUTS]
            .iter()
            .zip(slopes)
            .fold(costate, |sum, (column, entry)| plus(sum, *column, entry));
        *own = slopes;
    }
}
