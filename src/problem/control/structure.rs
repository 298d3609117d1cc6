//! The keys of robust synthesis that problems and experiments share.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::format::InputError;
use crate::lqr::{Bootstrap, Bound, Controller, Lqr, Structure};
use crate::problem::datum::Datum;
use crate::problem::keys::Keys;

/// The steps of an adaptive run's first epoch, unless it is told.
pub(crate) const FIRST_EPOCH: usize = 100;

#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum ControllerKey {
    #[default]
    Static,
    Fir,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum BoundKey {
    Tight,
    Published,
}

impl Keys<'_> {
    pub(crate) fn bootstrap(&self, confidence: Option<f64>, seed: u64) -> Result<Bootstrap, InputError> {
        let bootstrap = Bootstrap { confidence: confidence.unwrap_or(Bootstrap::default().confidence), seed };
        bootstrap.validate().map(|()| bootstrap).map_err(|error| self.error("confidence", error))
    }

    /// The `gain` from which an adaptive run starts.
    pub(crate) fn first_controller(
        &mut self,
        gain: Option<&Datum>,
        truth: &Lqr,
        sizes: (usize, usize),
    ) -> Result<Controller, InputError> {
        let first = Controller::Static(self.gain(gain, sizes)?);
        let is_unstable = !truth.cost(&first).is_ok_and(f64::is_finite);
        self.forbid(&[("gain", is_unstable)], "the run must start from a gain K for which A − BK is stable")?;
        Ok(first)
    }

    pub(crate) fn structure(
        &self,
        controller: ControllerKey,
        length: Option<usize>,
        bound: Option<BoundKey>,
        gamma: Option<f64>,
        sizes: (usize, usize),
    ) -> Result<Structure, InputError> {
        let (key, structure) = match (controller, bound, gamma) {
            (ControllerKey::Fir, ..) => {
                self.forbid(
                    &[("bound", bound.is_some()), ("gamma", gamma.is_some())],
                    "it is for the controller `static`",
                )?;
                let length =
                    length.ok_or_else(|| self.error("controller", "give the `length` of the response"))?;
                ("length", Structure::FiniteResponse(length))
            }
            _ if length.is_some() => return Err(self.error("length", "it is for the controller `fir`")),
            (_, Some(BoundKey::Published), Some(_)) => {
                return Err(self.error("gamma", "a fixed γ has its own bound, f/(1 − γ²); leave out `bound`"));
            }
            (_, _, Some(gamma)) => ("gamma", Structure::Static(Bound::Fixed(gamma))),
            (_, Some(BoundKey::Published), _) => ("bound", Structure::Static(Bound::Published)),
            _ => ("bound", Structure::Static(Bound::Tight)),
        };
        structure.validate(sizes).map(|()| structure).map_err(|error| self.error(key, error))
    }
}
