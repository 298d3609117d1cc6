//! Learning MPC (Rosolia and Borrelli). Each state dᵢ of a finished episode is kept with the cost cᵢ that followed it,
//! and a plan must end among them:
//!
//! ```text
//! minimise  the stages' cost + Σ cᵢλᵢ   subject to   x_N = Σ λᵢdᵢ,   Σ λᵢ = 1,   λ ≥ 0
//! ```

use faer::{ColRef, Mat};

use super::{Mpc, MpcError, Plan, Planner, SafeSet, Signal};
use crate::lqr::LqrError;
use crate::program::Status;
use crate::progress::Progress;
use crate::solver::Settings;

/// An episode ends once what is left is this share of the first run's cost.
const ARRIVED: f64 = 1e-10;
/// The first run may leave this share.
const NEARLY_ARRIVED: f64 = 1e-8;
/// The share of a limit by which the first run may pass it.
const SLACK: f64 = 1e-9;
/// An entry of a kept state this near the goal, as a share of its range, is at the goal.
const ROUNDING: f64 = 1e-13;
/// A gain below this share of the tolerance is none.
const SETTLED: f64 = 1e-3;
const EPISODE_LIMIT: usize = 1_000;
/// The most steps of an episode, beyond ten times those of the first run.
const PATIENCE: usize = 1_000;

/// A task that is done again and again, from one state to the reference.
///
/// ```
/// # use bellcone::{faer::mat, lqr::Weights, mpc::{LearningMpc, Mpc}, sim::Plant};
/// let (plant, weights) = (Plant::new(mat![[1.0]], mat![[1.0]])?, Weights::new(mat![[1.0]], mat![[1.0]])?);
/// let task = LearningMpc::new(&Mpc::new(plant, weights, 3)?, &[1.0], &[-1.0])?;
/// let costs = task.run(5, &Default::default())?.episode_costs;
/// assert!(costs[0] == 2.0 && (costs[5] - 1.618034).abs() < 1e-5);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct LearningMpc {
    /// The problem without a terminal cost.
    mpc: Mpc,
    first: Episode,
}

/// The end of some episodes.
#[derive(Clone, Debug)]
pub struct LearningRun {
    /// `Finished`, or the verdict on the step that ended the learning.
    pub status: Status,
    /// The cost of the first run, and of each episode after it.
    pub episode_costs: Vec<f64>,
    /// The states of the last finished episode, one after another.
    pub states: Vec<f64>,
    /// Its inputs.
    pub inputs: Vec<f64>,
    /// The part of its cost that was still to come when it ended.
    pub remaining_cost: f64,
    /// The problem that the next episode would solve, with all states so far as its safe set.
    pub learned: Mpc,
    /// The plan with the largest error.
    pub worst: Option<Plan>,
}

#[derive(Clone, Debug)]
struct Episode {
    /// Each state, stacked on the input before it.
    points: Vec<Vec<f64>>,
    costs: Vec<f64>,
    /// The cost that was left at the last state.
    tail: f64,
}

impl Episode {
    fn new(mpc: &Mpc, start: &[f64]) -> Self {
        Self { points: vec![[start, &mpc.previous_input].concat()], costs: Vec::new(), tail: 0.0 }
    }

    fn last(&self) -> &[f64] {
        &self.points[self.points.len() - 1]
    }

    fn apply(&mut self, mpc: &Mpc, input: &[f64]) {
        let next = mpc.next(0, &self.last()[..mpc.sizes().0], input);
        self.costs.push(stage_cost(mpc, self.last(), input));
        self.points.push([&next, input].concat());
    }

    fn total(&self) -> f64 {
        self.costs.iter().sum::<f64>() + self.tail
    }
}

fn goal(mpc: &Mpc) -> Vec<f64> {
    [mpc.signal(Signal::Reference, 0), mpc.signal(Signal::InputReference, 0)].concat()
}

fn stage_cost(mpc: &Mpc, point: &[f64], input: &[f64]) -> f64 {
    let targets = [&goal(mpc), mpc.signal(Signal::InputReference, 0)].concat();
    let error = ColRef::from_slice(&[point, input].concat()) - ColRef::from_slice(&targets);
    error.transpose() * (mpc.stage_weight(true) * &error)
}

/// The limit that a step from one point to the next breaks, if any.
fn broken_limit(mpc: &Mpc, before: &[f64], after: &[f64]) -> Option<String> {
    let (n, rows) = (mpc.sizes().0, &mpc.constraints);
    let rates: Vec<f64> =
        after[n..].iter().zip(&before[n..]).map(|(now, before)| (now - before).abs()).collect();
    let combined = |row: usize| {
        let state = if rows.has_input(row) { &before[..n] } else { &after[..n] };
        rows.c.row(row) * ColRef::from_slice(state) + rows.d.row(row) * ColRef::from_slice(&after[n..])
    };
    let combinations: Vec<f64> = (0..rows.min.len()).map(combined).collect();
    let own = |signal: Signal, values, sign| (signal.name(), mpc.signal(signal, 0), values, sign);
    let limits: [(&str, &[f64], &[f64], f64); 7] = [
        own(Signal::InputMin, &after[n..], -1.0),
        own(Signal::InputMax, &after[n..], 1.0),
        own(Signal::RateMax, &rates, 1.0),
        own(Signal::StateMin, &after[..n], -1.0),
        own(Signal::StateMax, &after[..n], 1.0),
        ("constraints.min", &rows.min, &combinations, -1.0),
        ("constraints.max", &rows.max, &combinations, 1.0),
    ];
    let size = crate::linalg::largest(before.iter().chain(after).copied());
    limits.into_iter().find_map(|(name, limits, values, sign)| {
        let is_kept = |&k: &usize| sign * (values[k] - limits[k]) <= SLACK * (limits[k].abs() + 1e-3 * size);
        let entry = (0..limits.len()).find(|k| !is_kept(k))?;
        Some(format!("{name}[{entry}] = {}, with {}", limits[entry], values[entry]))
    })
}

impl LearningMpc {
    /// The task from `start`, with the inputs of a first run that keeps the limits and ends at the reference.
    pub fn new(mpc: &Mpc, start: &[f64], first_inputs: &[f64]) -> Result<Self, MpcError> {
        let (n, m) = mpc.sizes();
        let is_steady = !mpc.varies() && Signal::ALL.iter().all(|&signal| mpc.signals[signal].length() == 1);
        LqrError::require(
            is_steady && mpc.soft_penalty.is_none(),
            "a repeated task",
            "the same at every step, with hard limits",
        )?;
        MpcError::require_vector("the initial state", start, n)?;
        first_inputs
            .chunks(m)
            .try_for_each(|input| MpcError::require_vector("an input of the first run", input, m))?;
        let mpc = mpc.clone().with_terminal(Mat::zeros(n, n))?.resolved()?;

        let mut first = Episode::new(&mpc, start);
        for (step, input) in first_inputs.chunks(m).enumerate() {
            first.apply(&mpc, input);
            if let Some(limit) = broken_limit(&mpc, &first.points[step], first.last()) {
                return Err(MpcError::FirstRun(format!("breaks {limit} at step {step}")));
            }
        }
        let goal = goal(&mpc);
        let distance =
            |point: &[f64]| crate::linalg::largest(point[..n].iter().zip(&goal).map(|(x, r)| x - r));
        let at_rest = stage_cost(&mpc, &[&first.last()[..n], &goal[n..]].concat(), &goal[n..]);
        if at_rest > NEARLY_ARRIVED * first.total()
            || distance(first.last())
                > NEARLY_ARRIVED.sqrt()
                    * crate::linalg::largest(first.points.iter().map(|point| distance(point)))
        {
            return Err(MpcError::FirstRun(format!(
                "must end at {:?}, but ends at {:?}",
                &goal[..n],
                &first.last()[..n]
            )));
        }
        // Where the input before matters, coming to rest is a step like any other.
        let arrival = [&goal[..n], &first.last()[n..]].concat();
        if mpc.remembers_input() {
            first.apply(&mpc, &goal[n..]);
        }
        match broken_limit(&mpc, &arrival, &goal) {
            Some(limit) => {
                Err(MpcError::FirstRun(format!("cannot come to rest at its goal, which breaks {limit}")))
            }
            None => Ok(Self { mpc, first }),
        }
    }

    /// Runs some episodes. None costs more than the one before.
    pub fn run(&self, episodes: usize, settings: &Settings) -> Result<LearningRun, MpcError> {
        LqrError::require_at_most("the number of episodes", episodes, EPISODE_LIMIT)?;
        let ((n, m), goal) = (self.mpc.sizes(), goal(&self.mpc));
        let states = Mat::from_fn(1, n + if self.mpc.remembers_input() { m } else { 0 }, |_, j| goal[j]);
        let learned = self.mpc.clone().with_safe_set(SafeSet { states, costs: vec![0.0] })?;
        let (episode_costs, states, inputs, remaining_cost) = Default::default();
        let mut run = LearningRun {
            status: Status::Finished,
            episode_costs,
            states,
            inputs,
            remaining_cost,
            learned,
            worst: None,
        };
        run.keep(&self.first);
        for number in 0..episodes {
            let (mut planner, mut episode) =
                (Planner::new(&run.learned, settings)?, Episode::new(&self.mpc, &self.first.points[0][..n]));
            let (arrived, patience) =
                (ARRIVED * run.episode_costs[0], PATIENCE + 10 * self.first.costs.len());
            episode.tail = run.episode_costs[number];
            while episode.tail > arrived && episode.costs.len() < patience {
                let plan = planner.step(&episode.last()[..n])?.0;
                if let Some(stop) =
                    settings.monitor.report(Progress::counted("learning-mpc", number, episodes))
                {
                    return Ok(LearningRun { status: Status::Unverified(stop.into()), ..run });
                } else if !plan.status.is_optimal() && episode.costs.is_empty() {
                    return Ok(LearningRun { status: plan.status.clone(), worst: Some(plan), ..run });
                } else if !plan.status.is_optimal() {
                    // Rounding can leave a thin safe set. The rest of the last plan, and the runs that it ends among, still cost the tail.
                    break;
                }
                episode.apply(&self.mpc, &plan.inputs[..m]);
                episode.tail = (plan.objective - episode.costs[episode.costs.len() - 1]).max(0.0);
                run.worst = run.worst.filter(|worst| !plan.is_worse_than(worst)).or(Some(plan));
            }
            run.keep(&episode);
            // An episode that gains nothing teaches nothing, so all later ones would repeat it.
            if episode.total() >= (1.0 - SETTLED * settings.tolerance) * run.episode_costs[number] {
                run.episode_costs.resize(episodes + 1, episode.total());
                break;
            }
        }
        Ok(run)
    }
}

impl LearningRun {
    fn keep(&mut self, episode: &Episode) {
        let (n, goal) = (self.learned.sizes().0, goal(&self.learned));
        let reach = |j: usize| crate::linalg::largest(episode.points.iter().map(|point| point[j] - goal[j]));
        let noise: Vec<f64> = (0..goal.len()).map(|j| ROUNDING * reach(j)).collect();
        if let Some(SafeSet { states, costs }) = &mut self.learned.safe_set {
            let (known, width) = states.shape();
            let onward =
                (0..episode.costs.len()).map(|step| episode.costs[step..].iter().sum::<f64>() + episode.tail);
            costs.extend(onward.take_while(|&cost| cost > ARRIVED * episode.total()));
            let entry = |i: usize, j: usize| {
                Some(episode.points[i - known][j])
                    .filter(|entry| (entry - goal[j]).abs() > noise[j])
                    .unwrap_or(goal[j])
            };
            states.resize_with(costs.len(), width, entry);
        }
        self.episode_costs.push(episode.total());
        self.remaining_cost = episode.tail;
        self.states = episode.points.iter().flat_map(|point| &point[..n]).copied().collect();
        self.inputs = episode.points[1..].iter().flat_map(|point| &point[n..]).copied().collect();
    }
}
