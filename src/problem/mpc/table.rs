//! The keys of `[mpc]` and `[learning_mpc]`, and the problem that they state.

use faer::Mat;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::format::{InputError, Text, extension};
use crate::mpc::{Mpc, MpcError, Rows, SafeSet, Signal};
use crate::problem::datum::Datum;
use crate::problem::keys::Keys;
use crate::sim::Plant;

/// Model predictive control of x⁺ = Ax + Bu. A reference or a limit is one vector, or a list of rows, one for each step.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(in crate::problem) struct MpcTable {
    /// One matrix, or one for each step.
    #[serde(rename = "A")]
    a: Datum,
    /// Likewise.
    #[serde(rename = "B")]
    b: Datum,
    /// If given, A and B are those of a continuous plant, whose input is held for this long.
    sample_time: Option<f64>,
    #[serde(rename = "Q")]
    q: Datum,
    #[serde(rename = "R")]
    r: Datum,
    /// The cross weight, which adds 2x'Nu.
    #[serde(rename = "N")]
    cross: Option<Datum>,
    /// The weight on each change of the input.
    rate_weight: Option<Datum>,
    /// The stages of a plan.
    horizon: usize,
    pub(super) initial_state: Datum,
    /// The weight on the last state, or the path of a `.json` result that has a `riccati`. By default the Riccati cost.
    pub(super) terminal: Option<Datum>,
    pub(super) state_min: Option<Datum>,
    pub(super) state_max: Option<Datum>,
    input_min: Option<Datum>,
    input_max: Option<Datum>,
    /// The most that an input may change in a step.
    rate_max: Option<Datum>,
    /// The input before the first step. By default 0.
    previous_input: Option<Datum>,
    /// The state to track.
    reference: Option<Datum>,
    /// The input that goes with it. By default the least one that holds it.
    input_reference: Option<Datum>,
    /// What the controller knows will be added to the next state.
    known_disturbances: Option<Datum>,
    /// The price of each unit by which a state passes its limit, in each stage. By default the limits are hard.
    pub(super) soft_penalty: Option<f64>,
    /// min ≤ Cx + Du ≤ max at every stage.
    constraints: Option<RowsKey>,
    /// min ≤ Cx ≤ max at the last stage.
    pub(super) terminal_set: Option<RowsKey>,
    /// States among which a plan must end, with the cost that follows each.
    pub(super) safe_set: Option<SafeSetKey>,
    /// For `[mpc]`: the steps of the closed loop. By default 1.
    pub(super) steps: Option<usize>,
    /// For `[mpc]`: row t is added to the state after step t, unannounced.
    pub(super) disturbances: Option<Datum>,
    /// For `[learning_mpc]`: the inputs of a run that keeps the limits and ends at the goal.
    pub(super) first_inputs: Option<Datum>,
    /// For `[learning_mpc]`: the episodes after that run.
    pub(super) episodes: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct RowsKey {
    #[serde(rename = "C")]
    c: Option<Datum>,
    #[serde(rename = "D")]
    d: Option<Datum>,
    min: Option<Datum>,
    max: Option<Datum>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct SafeSetKey {
    states: Datum,
    costs: Datum,
}

impl RowsKey {
    fn load(&self, key: &str, keys: &mut Keys<'_>, (n, m): (usize, usize)) -> Result<Rows, InputError> {
        let mut matrix = |datum: &Option<Datum>, width| match datum {
            Some(Datum::Number(number)) => Ok(Some(*number * Mat::<f64>::identity(width, width))),
            Some(datum) => keys
                .rows(key, datum, width, true)
                .map(|rows| Some(Mat::from_fn(rows.len() / width, width, |i, j| rows[i * width + j]))),
            None => Ok(None),
        };
        let (c, d) = (matrix(&self.c, n)?, matrix(&self.d, m)?);
        let count =
            c.as_ref().or(d.as_ref()).map(Mat::nrows).filter(|_| self.min.is_some() || self.max.is_some());
        let count = count.ok_or_else(|| {
            keys.error(
                key,
                format!("give `C`{}, and `min` or `max`", if key == "constraints" { " or `D`" } else { "" }),
            )
        })?;
        let mut limit = |datum: &Option<Datum>, idle| {
            keys.rows(key, datum.as_ref().unwrap_or(&Datum::Number(idle)), count, false)
        };
        let (min, max) = (limit(&self.min, f64::NEG_INFINITY)?, limit(&self.max, f64::INFINITY)?);
        Ok(Rows { c: c.unwrap_or(Mat::zeros(count, n)), d: d.unwrap_or(Mat::zeros(count, m)), min, max })
    }
}

/// The error of a problem, at the key that it is about.
pub(super) fn placed(keys: &Keys<'_>, key: &str, error: MpcError) -> InputError {
    keys.error(error.signal().map_or(key, |signal| signal.name()), error)
}

impl MpcTable {
    pub(super) fn problem(&self, keys: &mut Keys<'_>) -> Result<Mpc, InputError> {
        let plants = self.plants(keys)?;
        let sizes @ (n, m) = plants[0].sizes();
        let mut weights = keys.weights(&self.q, &self.r, sizes)?;
        if let Some(cross) = &self.cross {
            weights = weights
                .with_cross(keys.matrix("N", cross, sizes)?)
                .map_err(|error| keys.error("N", error))?;
        }
        let mut mpc =
            Mpc::time_varying(plants, weights, self.horizon).map_err(|error| keys.error("horizon", error))?;
        if let Some(weight) = &self.rate_weight {
            mpc = mpc
                .with_rate_weight(keys.matrix("rate_weight", weight, (m, m))?)
                .map_err(|error| keys.error("rate_weight", error))?;
        }
        if let Some(terminal) = &self.terminal {
            mpc = mpc
                .with_terminal(terminal_weight(terminal, keys, n)?)
                .map_err(|error| keys.error("terminal", error))?;
        }
        if let Some(rows) = &self.constraints {
            mpc = mpc
                .with_constraints(rows.load("constraints", keys, sizes)?)
                .map_err(|error| keys.error("constraints", error))?;
        }
        if let Some(rows) = &self.terminal_set {
            keys.forbid(
                &[("terminal_set", rows.d.is_some())],
                "the last stage has no input, so it takes no `D`",
            )?;
            let Rows { c, min, max, .. } = rows.load("terminal_set", keys, sizes)?;
            mpc = mpc.with_terminal_set(c, min, max).map_err(|error| keys.error("terminal_set", error))?;
        }
        if let Some(SafeSetKey { states, costs }) = &self.safe_set {
            let states = keys.dense("safe_set", states)?;
            let costs = keys.vector("safe_set", costs, states.nrows())?;
            mpc = mpc
                .with_safe_set(SafeSet { states, costs })
                .map_err(|error| keys.error("safe_set", error))?;
        }
        if let Some(penalty) = self.soft_penalty {
            mpc = mpc.with_soft_penalty(penalty).map_err(|error| keys.error("soft_penalty", error))?;
        }
        if let Some(input) = &self.previous_input {
            mpc.set_previous_input(&keys.vector("previous_input", input, m)?)
                .map_err(|error| keys.error("previous_input", error))?;
        }
        let Self {
            reference,
            input_reference,
            known_disturbances,
            state_min,
            state_max,
            input_min,
            input_max,
            rate_max,
            ..
        } = self;
        let signals = [
            reference,
            input_reference,
            known_disturbances,
            state_min,
            state_max,
            input_min,
            input_max,
            rate_max,
        ];
        for (signal, datum) in
            Signal::ALL.into_iter().zip(signals).filter_map(|(signal, datum)| Some((signal, datum.as_ref()?)))
        {
            let rows = keys.rows(signal.name(), datum, signal.width(sizes), !signal.is_limit())?;
            mpc.set(signal, &rows).map_err(|error| keys.error(signal.name(), error))?;
        }
        mpc.prepare().map_err(|error| placed(keys, "A", error))?;
        Ok(mpc)
    }

    fn plants(&self, keys: &mut Keys<'_>) -> Result<Vec<Plant>, InputError> {
        let [stacked_a, stacked_b] = [&self.a, &self.b].map(|datum| datum.unstacked(keys.reading));
        let [a, b] = [stacked_a.as_ref().unwrap_or(&self.a), stacked_b.as_ref().unwrap_or(&self.b)]
            .map(|datum| datum.matrices().unwrap_or(std::slice::from_ref(datum)));
        let count = a.len().max(b.len());
        keys.forbid(
            &[("B", a.len().min(b.len()) > 1 && a.len() != b.len())],
            "it needs one matrix, or as many as `A` has",
        )?;
        let plants = (0..count)
            .map(|t| keys.plant(&a[t % a.len()], &b[t % b.len()], self.sample_time))
            .collect::<Result<Vec<_>, _>>()?;
        keys.forbid(
            &[("A", plants.iter().any(|plant| plant.sizes() != plants[0].sizes()))],
            "the plants must all be of one size",
        )?;
        Ok(plants)
    }
}

fn terminal_weight(datum: &Datum, keys: &mut Keys<'_>, states: usize) -> Result<Mat<f64>, InputError> {
    #[derive(Deserialize)]
    struct Learned {
        riccati: Datum,
    }
    match datum {
        Datum::Number(_) => keys.matrix("terminal", datum, (states, states)),
        Datum::Path(path) if extension(path) == "json" => {
            let text = Text::read(&keys.reading.include(path))?;
            let Learned { riccati } = serde_json::from_str(text.as_str()).map_err(|error| {
                text.error(format!("this is no result of [lqr] or of a quadratic [q_learning]: {error}"))
            })?;
            riccati.matrix().map_err(|cause| text.error(cause))
        }
        _ => keys.dense("terminal", datum),
    }
}
