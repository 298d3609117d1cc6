//! Lumped rows as a finite MDP. Its states are the features, and the discount is a chance of ending.

use sprs::CsMat;

use super::Convex;
use super::moments::Moments;
use crate::learn::{LearnError, Learned, QLearning};
use crate::linalg::from_raw_rows;
use crate::mdp::{Criterion, Draft, DynamicProgram, Endless, Labels};
use crate::program::{Sense, Status};
use crate::solver::Settings;

impl QLearning<'_> {
    pub(super) fn lumped(
        &self,
        method: &Convex,
        moments: &Moments,
        onward: &CsMat<f64>,
        settings: &Settings,
    ) -> Result<Learned, LearnError> {
        let (d, census) = (moments.mu.len(), &moments.census);
        let (mut offsets, mut next, mut chance, mut state, mut payoff, mut ending, mut rows) =
            (vec![0], Vec::new(), Vec::new(), Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for feature in 0..d {
            let mut add =
                |row: Option<usize>, cost: f64, end: f64, moves: &mut dyn Iterator<Item = (usize, f64)>| {
                    moves.for_each(|(successor, share)| {
                        next.push(successor as u32);
                        chance.push(share);
                    });
                    offsets.push(next.len() as u32);
                    state.push(feature as u32);
                    payoff.push(cost);
                    ending.push(end);
                    rows.push(row);
                };
            for row in (feature..moments.h.len()).step_by(d).filter(|&row| census.is_seen(row)) {
                let (factor, span) = (moments.samples / census.mass[row], onward.indptr().outer_inds_sz(row));
                let moves = &mut span.map(|entry| (onward.indices()[entry], factor * onward.data()[entry]));
                add(Some(row), factor * moments.h[row], factor * moments.ending[row], moves);
            }
            match method.cap {
                Some(cap) => add(None, cap, 1.0, &mut std::iter::empty()),
                // A feature without samples is not terminal: nothing is known to end a run from there.
                None if !census.is_covered(feature) => {
                    add(None, 1.0, 0.0, &mut std::iter::once((feature, 1.0)))
                }
                None => {}
            }
        }
        let transitions = from_raw_rows(d, offsets, next, chance);
        let mdp = Draft {
            transitions,
            state,
            payoff,
            ending,
            sense: Sense::Minimize,
            states: Labels::Numbered(d),
            actions: None,
            further: Vec::new(),
        }
        .finish()?;
        let program = DynamicProgram::new(&mdp, Criterion::Total(Endless::Worst))?
            .starting_from(method.mu(moments).to_vec())?;
        let solution = program.solve(settings)?;

        let mut q = vec![0.0; moments.h.len()];
        rows.iter()
            .zip(program.q_values_before(&solution.value))
            .for_each(|(row, value)| row.iter().for_each(|&row| q[row] = value));
        let status = match solution.objective {
            _ if solution.value.contains(&f64::NEG_INFINITY) => Status::Infeasible,
            f64::INFINITY => Status::Unbounded,
            _ => solution.status,
        };
        let (objective, q) = match status {
            Status::Infeasible => (f64::NEG_INFINITY, None),
            _ => (solution.objective * method.mu(moments).iter().sum::<f64>(), Some(q)),
        };
        Ok(Learned {
            objective,
            value: solution.value,
            certificate: Some(solution.certificate),
            iterations: solution.iterations,
            ..self.learned(status, q, census, solution.solver)
        })
    }
}
