//! Markov decision processes from arrays and from tables.

use std::sync::Arc;

use bellcone::mdp::{self, MdpBuilder, PairArrays, Transition};
use bellcone::program::Sense;
use numpy::{PyArrayMethods, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::arrays::Sparse;
use crate::refused;

/// A process whose rewards are maximised.
#[pyclass(frozen)]
pub struct Mdp(pub Arc<mdp::Mdp>);

#[pymethods]
impl Mdp {
    /// From a row for each state-action pair.
    #[staticmethod]
    fn from_pairs(
        py: Python<'_>,
        transitions: Sparse<'_>,
        state: PyReadonlyArray1<'_, usize>,
        action: PyReadonlyArray1<'_, usize>,
        reward: PyReadonlyArray1<'_, f64>,
    ) -> PyResult<Self> {
        let arrays = PairArrays {
            transitions: transitions.matrix("Q")?,
            state: state.to_vec()?,
            action: Some(action.to_vec()?),
            payoff: reward.to_vec()?,
            sense: Sense::Maximize,
        };
        Ok(Self(Arc::new(py.detach(|| mdp::Mdp::from_arrays(arrays)).map_err(refused)?)))
    }

    /// From the state, the action, the next state, the probability, the reward and the end flag of each outcome.
    #[staticmethod]
    fn from_outcomes(outcomes: Vec<(String, String, String, f64, f64, bool)>) -> PyResult<Self> {
        let mut builder = MdpBuilder::new(Sense::Maximize);
        for (state, action, next_state, probability, reward, terminated) in &outcomes {
            builder
                .add(Transition {
                    terminated: *terminated,
                    ..Transition::new(state, action, next_state, *probability, *reward)
                })
                .map_err(refused)?;
        }
        Ok(Self(Arc::new(builder.build().map_err(refused)?)))
    }
}
