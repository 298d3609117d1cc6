//! A process with a criterion and a start: the one way in to every kind of dynamic program.

use super::bellman::Operator;
use super::occupancy::{discounted_visits, frequencies, total_visits};
use super::programs::{frequency_lp, gain_lp, manne_lp, occupancy_lp, visits_lp};
use super::start::{distribution, uniform};
use super::{
    Discounted, Endless, Horizon, ManneLp, Mdp, MdpError, Occupancy, OccupancyLp, Solution, acyclic, average,
    horizon, total,
};
use crate::solver::{Choice, Settings};

/// What a policy is judged by.
#[derive(Clone, Debug, PartialEq)]
pub enum Criterion {
    /// The expected sum under a discount in [0, 1).
    Discounted(f64),
    /// The expected sum.
    Total(Endless),
    /// The long-run average of a step. A run that has ended pays nothing.
    Average,
    /// The expected sum over some stages.
    FiniteHorizon(Horizon),
}

/// An MDP with a criterion and a distribution of start states.
///
/// Waiting is free, but only going can win:
///
/// ```
/// use bellcone::mdp::{Criterion, DynamicProgram, Endless, MdpBuilder, Transition};
/// use bellcone::program::Sense;
///
/// let mut builder = MdpBuilder::new(Sense::Maximize);
/// builder.add(Transition::new("start", "wait", "start", 1.0, 0.0))?;
/// builder.add(Transition::new("start", "go", "won", 0.25, 1.0))?;
/// builder.add(Transition::new("start", "go", "lost", 0.75, 0.0))?;
/// let mdp = builder.build()?;
///
/// let solution = DynamicProgram::new(&mdp, Criterion::Total(Endless::Summed))?.solve(&Default::default())?;
/// assert_eq!(mdp.action(0, solution.policy[0].unwrap()), "go");
/// assert!((solution.value[0] - 0.25).abs() < 1e-12);
/// # Ok::<(), bellcone::mdp::MdpError>(())
/// ```
#[derive(Clone, Debug)]
pub struct DynamicProgram<'a> {
    pub(super) mdp: &'a Mdp,
    pub(super) criterion: Criterion,
    pub(super) start: Vec<f64>,
}

impl<'a> DynamicProgram<'a> {
    /// The problem that starts from every state alike.
    pub fn new(mdp: &'a Mdp, criterion: Criterion) -> Result<Self, MdpError> {
        match &criterion {
            &Criterion::Discounted(discount) if !(0.0..1.0).contains(&discount) => {
                return Err(MdpError::Discount(discount));
            }
            Criterion::FiniteHorizon(horizon) => horizon.validate(mdp.states().count())?,
            _ => {}
        }
        Ok(Self { mdp, criterion, start: uniform(mdp.states().count()) })
    }

    /// The same problem from another start: a weight for each state, which is divided by their sum.
    pub fn starting_from(self, weights: Vec<f64>) -> Result<Self, MdpError> {
        Ok(Self { start: distribution(weights, self.start.len())?, ..self })
    }

    /// Solves by the criterion's structured road under [`Choice::Auto`](crate::solver::Choice::Auto), and by its
    /// LP under a named solver. It is an error if the total from a start state is not defined.
    pub fn solve(&self, settings: &Settings) -> Result<Solution, MdpError> {
        self.defined(self.solve_from(None, settings)?)
    }

    /// The Q-value of each pair: its payoff, and the worth of what follows. Under a finite horizon they are
    /// the first stage's. Under the average criterion they are relative, and exist only if the gain is constant.
    pub fn q_values(&self, solution: &Solution) -> Option<Vec<f64>> {
        let after = solution
            .continuation
            .as_ref()
            .or((self.criterion != Criterion::Average).then_some(&solution.value))?;
        Some(self.q_values_before(after))
    }

    /// Each pair's payoff, and what these values of the next states are worth.
    pub(crate) fn q_values_before(&self, after: &[f64]) -> Vec<f64> {
        self.mdp.signed(self.operator().q_values(&self.mdp.signed(after.to_vec())))
    }

    /// How often a solution's policy takes each pair, under any criterion but a finite horizon.
    pub fn occupancy(&self, solution: &Solution, settings: &Settings) -> Result<Occupancy, MdpError> {
        self.occupancy_of(&solution.pairs(), settings)
    }

    pub(super) fn occupancy_of(&self, policy: &[u32], settings: &Settings) -> Result<Occupancy, MdpError> {
        let (mdp, start) = (self.mdp, &self.start);
        match self.criterion {
            _ if self.is_one_sweep() => Ok(acyclic::visits(mdp, self.operator().discount, policy, start)),
            Criterion::Discounted(discount) => Ok(discounted_visits(mdp, discount, policy, start, settings)),
            Criterion::Total(_) => Ok(total_visits(mdp, policy, start, settings)),
            Criterion::Average => Ok(frequencies(mdp, policy, start, settings)),
            Criterion::FiniteHorizon(_) => {
                Err(MdpError::Unsupported("the occupancy", "a criterion without a horizon"))
            }
        }
    }

    /// The LP in the values. That of a total cost has only the states that the graph leaves to solve for.
    pub fn manne_lp(&self) -> Result<ManneLp, MdpError> {
        let (mdp, start) = (self.mdp, &self.start);
        match &self.criterion {
            Criterion::Discounted(discount) => Ok(manne_lp(mdp, *discount, start)),
            Criterion::Total(endless) => total::manne_lp(mdp, *endless, start),
            Criterion::Average => Ok(gain_lp(mdp, start)),
            Criterion::FiniteHorizon(horizon) => horizon.manne_lp(mdp, start),
        }
    }

    /// The LP in the occupancies. Under a finite horizon, it has the pairs of one stage after another.
    pub fn occupancy_lp(&self) -> Result<OccupancyLp, MdpError> {
        self.occupancy_lp_with(&[])
    }

    /// The same problem as a [`Discounted`], if it is one.
    pub fn discounted(&self) -> Option<Discounted<'a>> {
        let Criterion::Discounted(discount) = self.criterion else { return None };
        Some(Discounted { mdp: self.mdp, discount, start: self.start.clone() })
    }

    /// `further` are the costs that will be capped.
    pub(super) fn occupancy_lp_with(&self, further: &[&[f64]]) -> Result<OccupancyLp, MdpError> {
        let (mdp, start) = (self.mdp, &self.start);
        Ok(match &self.criterion {
            Criterion::Discounted(discount) => occupancy_lp(mdp, *discount, start),
            Criterion::Total(endless) => visits_lp(mdp, *endless, start, further),
            Criterion::Average => frequency_lp(mdp, start),
            Criterion::FiniteHorizon(horizon) => {
                let (unrolled, start) = horizon.unrolled(mdp, start)?;
                occupancy_lp(&unrolled, horizon.discount, &start)
            }
        })
    }

    /// A guess of the values in costs speeds up a discounted problem.
    pub(super) fn solve_from(
        &self,
        guess: Option<Vec<f64>>,
        settings: &Settings,
    ) -> Result<Solution, MdpError> {
        let (mdp, start) = (self.mdp, &self.start);
        if settings.solver == Choice::Auto && settings.validate().is_ok() && self.is_one_sweep() {
            let found = acyclic::solve(mdp, self.operator().discount, start).judge(
                mdp,
                start,
                horizon::NAME,
                settings,
            );
            if found.status.is_optimal() {
                return Ok(found);
            }
        }
        match &self.criterion {
            &Criterion::Discounted(discount) => {
                Discounted { mdp, discount, start: start.clone() }.solve_from(guess, settings)
            }
            Criterion::Total(endless) => total::solve(mdp, *endless, start, settings),
            Criterion::Average => average::solve(mdp, start, settings),
            Criterion::FiniteHorizon(horizon) => horizon.solve(mdp, start, settings),
        }
    }

    fn is_one_sweep(&self) -> bool {
        matches!(self.criterion, Criterion::Discounted(_) | Criterion::Total(_))
            && acyclic::is_forward(&self.mdp.dynamics)
    }

    pub(super) fn defined(&self, solution: Solution) -> Result<Solution, MdpError> {
        let undefined =
            (0..self.start.len()).find(|&state| self.start[state] > 0.0 && solution.value[state].is_nan());
        match undefined.filter(|_| matches!(self.criterion, Criterion::Total(_))) {
            Some(state) => Err(MdpError::Undefined(self.mdp.states().name(state).into_owned())),
            None => Ok(solution),
        }
    }

    /// The same criterion and start, on another process with the same states.
    pub(super) fn on<'b>(&self, mdp: &'b Mdp) -> DynamicProgram<'b> {
        DynamicProgram { mdp, criterion: self.criterion.clone(), start: self.start.clone() }
    }

    pub(super) fn operator(&self) -> Operator<'a> {
        let discount = match self.criterion {
            Criterion::Discounted(discount) | Criterion::FiniteHorizon(Horizon { discount, .. }) => discount,
            Criterion::Total(_) | Criterion::Average => 1.0,
        };
        Operator { dynamics: &self.mdp.dynamics, cost: &self.mdp.cost, discount }
    }
}
