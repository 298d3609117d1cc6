//! A learner's curves, and maps of its values and its policy.

use faer::Mat;

use super::discrete::DiscreteProblem;
use super::representation::Representation;
use crate::learn::Learned;
use crate::problem::Figure;

/// The cells along each side of a map.
const CELLS: usize = 60;

/// Shows a value and an action over the first two coordinates of a box, through the middle of the others.
pub(super) fn over_box(
    sides: &[(f64, f64)],
    names: Option<Vec<String>>,
    at: impl Fn(&[f64]) -> [f64; 2],
) -> Vec<Figure> {
    let place = |axis: usize, cell: usize| {
        sides[axis].0 + (sides[axis].1 - sides[axis].0) * (cell as f64 + 0.5) / CELLS as f64
    };
    let point = |cells: &[usize]| {
        (0..sides.len())
            .map(|axis| {
                cells.get(axis).map_or(0.5 * (sides[axis].0 + sides[axis].1), |&cell| place(axis, cell))
            })
            .collect::<Vec<_>>()
    };
    let &[first, second, ..] = sides else {
        let curve = |(part, title)| {
            Figure::curve("x0", title, (0..CELLS).map(|cell| (place(0, cell), at(&point(&[cell]))[part])))
        };
        return [(0, "value"), (1, "policy")].map(curve).into();
    };
    let both: Vec<[f64; 2]> =
        (0..CELLS * CELLS).map(|cell| at(&point(&[cell / CELLS, cell % CELLS]))).collect();
    let map = |(part, title, names): (usize, &str, _)| Figure::Map {
        title: title.to_owned(),
        ranges: [first, second],
        cells: Mat::from_fn(CELLS, CELLS, |i, j| both[i * CELLS + j][part]),
        names,
    };
    [(0, "value", None), (1, "policy", names)].map(map).into()
}

pub(super) fn of_discrete(problem: &DiscreteProblem, learned: &Learned) -> Vec<Figure> {
    let mut figures = Vec::new();
    if let (Representation::Geometric(geometric), Some(q)) = (&problem.representation, &learned.q) {
        let at = |point: &[f64]| {
            [problem.value(learned, q, point), q.greedy(point).map_or(f64::NAN, |(action, _)| action as f64)]
        };
        figures = over_box(&geometric.sides, Some(problem.action_names()), at);
        figures.truncate(if problem.method.ignores_actions() { 1 } else { 2 });
    }
    if !learned.curve.is_empty() {
        figures.push(Figure::curve(
            "step",
            "mean value",
            learned.curve.iter().map(|&(step, seen)| (step as f64, problem.signed(seen.mean))),
        ));
        figures.push(Figure::curve(
            "step",
            "Bellman error",
            learned.curve.iter().map(|&(step, seen)| (step as f64, seen.error)),
        ));
    }
    figures
}
