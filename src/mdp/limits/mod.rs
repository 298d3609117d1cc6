//! Limits on further costs: minimise c'ρ over the occupancies ρ, subject to dₖ'ρ ≤ capₖ.
//!
//! The policy takes each pair in proportion to ρ. Whichever road found it, it is checked by evaluating it
//! on every cost, and against the lower bound that its prices λ give: the optimum of c + Σ λₖdₖ, less Σ λₖcapₖ.

mod generation;

use super::roads::FALLBACK_LIMIT;
use super::solution::typical_size;
use super::{Criterion, DynamicProgram, Endless, Mdp, MdpError, OccupancyLp, Solution};
use crate::linalg::{dot, largest, relative};
use crate::model::{Constraint, ModelError};
use crate::program::{Certificate, Reason, Status};
use crate::solver::{Choice, Settings};

/// A total near zero is measured against this share of an ordinary cost.
const NEAR_ZERO: f64 = 1e-2;
/// Probabilities below this share of a state's greatest are a solver's noise.
const NOISE: f64 = 1e-8;
/// The LP's tolerances, as shares of the one asked for, in the order in which they are tried.
const LP_TIGHTENING: [f64; 3] = [1e-3, 1e-5, 1.0];

/// The occupancy LP with its limits.
#[derive(Debug)]
pub struct LimitedLp {
    /// The program.
    pub lp: OccupancyLp,
    /// Each limit. Its dual is the price.
    pub limits: Vec<Constraint>,
}

/// The best policy within some limits. The lists are empty if there is no policy.
#[derive(Clone, Debug)]
pub struct LimitedSolution {
    /// `Optimal` if the policy keeps the limits and no other that does is better, within the tolerance.
    pub status: Status,
    /// The policy's value, averaged over the start distribution.
    pub objective: f64,
    /// Its value from each state. Only from the start distribution need it be optimal, or keep the limits.
    pub value: Vec<f64>,
    /// The probability of each pair in its state. Under a finite horizon, the stages follow one another.
    pub probabilities: Vec<f64>,
    /// What the policy pays of each further cost.
    pub limit_values: Vec<f64>,
    /// By how much the objective would improve for each further unit of each cap.
    pub prices: Vec<f64>,
    /// No policy within the limits is better than this, even one that changes over time.
    pub bound: f64,
    /// What the check measured.
    pub certificate: Option<Certificate>,
    /// The solver that gave the occupancy.
    pub solver: &'static str,
    /// Its iterations.
    pub iterations: usize,
}

impl DynamicProgram<'_> {
    /// The occupancy LP with a cap on each of these [further costs](Mdp::further_costs).
    pub fn limited_lp(&self, limits: &[(&str, f64)]) -> Result<LimitedLp, MdpError> {
        self.with_limits(limits, |limited| limited.lp())
    }

    /// Solves within caps on [further costs](Mdp::further_costs), under the same criterion and from the same
    /// start: by column generation under [`Choice::Auto`], and by the LP under a named solver.
    ///
    /// Driving fast costs 1 and slowly 3, but only half of the trips may be fast:
    ///
    /// ```
    /// use bellcone::mdp::{Criterion, DynamicProgram, MdpBuilder, Transition};
    ///
    /// let mut builder = MdpBuilder::default().with_further_costs(&["risk"]);
    /// builder.add_with(Transition::new("road", "fast", "road", 1.0, 1.0), &[1.0])?;
    /// builder.add_with(Transition::new("road", "slow", "road", 1.0, 3.0), &[0.0])?;
    /// let mdp = builder.build()?;
    /// let found = DynamicProgram::new(&mdp, Criterion::Average)?.solve_limited(&[("risk", 0.5)], &Default::default())?;
    /// assert!((found.objective - 2.0).abs() < 1e-5);
    /// # Ok::<(), bellcone::mdp::MdpError>(())
    /// ```
    pub fn solve_limited(
        &self,
        limits: &[(&str, f64)],
        settings: &Settings,
    ) -> Result<LimitedSolution, MdpError> {
        settings.validate().map_err(ModelError::from)?;
        let mut solution = self.with_limits(limits, |limited| limited.solve(settings))?;
        solution.value.truncate(self.start.len());
        Ok(solution)
    }

    fn with_limits<T>(
        &self,
        limits: &[(&str, f64)],
        job: impl FnOnce(Limited<'_>) -> Result<T, MdpError>,
    ) -> Result<T, MdpError> {
        let named = |&(name, _): &(&str, f64)| {
            self.mdp.further_costs(name).ok_or_else(|| MdpError::UnknownCost(name.to_owned()))
        };
        let further = limits.iter().map(named).collect::<Result<Vec<_>, _>>()?;
        let (names, caps): (Vec<&str>, Vec<f64>) = limits.iter().copied().unzip();
        MdpError::require_numbers("limits", &caps, caps.len())?;
        let Criterion::FiniteHorizon(horizon) = &self.criterion else {
            return job(Limited { program: self, names, further, caps });
        };
        let (unrolled, start) = horizon.unrolled(self.mdp, &self.start)?;
        let criterion = if horizon.discount < 1.0 {
            Criterion::Discounted(horizon.discount)
        } else {
            Criterion::Total(Endless::Summed)
        };
        let repeated: Vec<Vec<f64>> = further.iter().map(|costs| costs.repeat(horizon.stages)).collect();
        let further = repeated.iter().map(Vec::as_slice).collect();
        job(Limited { program: &DynamicProgram { mdp: &unrolled, criterion, start }, names, further, caps })
    }
}

/// A problem with limits, whose criterion is no finite horizon.
struct Limited<'a> {
    program: &'a DynamicProgram<'a>,
    names: Vec<&'a str>,
    further: Vec<&'a [f64]>,
    caps: Vec<f64>,
}

/// What a road proposes.
struct Proposal {
    visits: Vec<f64>,
    /// Weights for the pairs of states that are only passed through, under the average criterion.
    passing: Option<Vec<f64>>,
    prices: Vec<f64>,
    solver: &'static str,
    iterations: usize,
}

impl Limited<'_> {
    fn lp(&self) -> Result<LimitedLp, MdpError> {
        let mut lp = self.program.occupancy_lp_with(&self.further)?;
        let limit =
            |k: usize| lp.model.at_most(self.names[k], lp.occupancy.dot(self.further[k]), self.caps[k]);
        let limits = (0..self.caps.len()).map(limit).collect();
        Ok(LimitedLp { lp, limits })
    }

    fn solve(&self, settings: &Settings) -> Result<LimitedSolution, MdpError> {
        let mut best =
            if settings.solver == Choice::Auto { generation::solve(self, settings)? } else { None };
        let is_final = |found: &mut LimitedSolution| {
            found.status != Status::Unverified(Reason::Inaccurate)
                || self.program.start.len() > FALLBACK_LIMIT
        };
        if let Some(found) = best.take_if(is_final) {
            return Ok(found);
        }
        let LimitedLp { lp, limits } = self.lp()?;
        let error = |found: &LimitedSolution| {
            found.certificate.map_or(f64::INFINITY, |certificate| certificate.error())
        };
        for tightening in LP_TIGHTENING {
            let finer = settings.finer(tightening);
            let answer = lp.model.solve_with(&finer)?;
            let (outcome, column) =
                (answer.outcome(), |expr| answer.value(expr).map(|x| x.col_as_slice(0).to_vec()));
            let found = match outcome.status {
                Status::Optimal => {
                    let prices = limits
                        .iter()
                        .map(|&limit| Ok(answer.dual(limit)?[(0, 0)]))
                        .collect::<Result<_, ModelError>>()?;
                    let (visits, passing) =
                        (column(&lp.occupancy)?, lp.passing.as_ref().map(column).transpose()?);
                    // An interior point leaves a trace of flow everywhere.
                    let trace = finer.tolerance * largest(visits.iter().copied());
                    let visits =
                        visits.into_iter().map(|count| if count > trace { count } else { 0.0 }).collect();
                    let proposal = Proposal {
                        visits,
                        passing,
                        prices,
                        solver: outcome.solver,
                        iterations: outcome.iterations,
                    };
                    self.check(proposal, None, settings)?
                }
                Status::Unverified(_) => {
                    self.without_policy(outcome.status.clone(), None, outcome.solver, outcome.iterations)
                }
                _ => self.without_policy(
                    outcome.status.clone(),
                    outcome.certificate,
                    outcome.solver,
                    outcome.iterations,
                ),
            };
            if !matches!(found.status, Status::Unverified(_)) {
                return Ok(found);
            }
            best = best.filter(|best| error(best) <= error(&found)).or(Some(found));
        }
        best.ok_or(MdpError::Empty)
    }

    fn without_policy(
        &self,
        status: Status,
        certificate: Option<Certificate>,
        solver: &'static str,
        iterations: usize,
    ) -> LimitedSolution {
        let cost = match status {
            Status::Infeasible => f64::INFINITY,
            Status::Unbounded => f64::NEG_INFINITY,
            _ => f64::NAN,
        };
        let (value, probabilities, limit_values, prices) = Default::default();
        let objective = self.program.mdp.sense().sign() * cost;
        LimitedSolution {
            status,
            objective,
            value,
            probabilities,
            limit_values,
            prices,
            bound: objective,
            certificate,
            solver,
            iterations,
        }
    }

    /// The optimum of `weight`·c + Σ λₖdₖ, in costs.
    fn price(
        &self,
        weight: f64,
        prices: &[f64],
        guess: Option<Vec<f64>>,
        settings: &Settings,
    ) -> Result<Solution, MdpError> {
        let mut cost: Vec<f64> = self.program.mdp.cost.iter().map(|cost| weight * cost).collect();
        self.further
            .iter()
            .zip(prices)
            .for_each(|(further, &price)| crate::linalg::add_scaled(&mut cost, price, further));
        self.program.on(&self.program.mdp.with_costs(cost)).solve_from(guess, &finer(settings))
    }

    /// The size that an error in a total of these costs is held against.
    fn scale(costs: &[f64], total: f64) -> f64 {
        let peak = largest(costs.iter().copied());
        total.abs().max(NEAR_ZERO * typical_size(costs.len(), |pair| costs[pair], f64::INFINITY, peak))
    }

    fn check(
        &self,
        proposal: Proposal,
        guess: Option<Vec<f64>>,
        settings: &Settings,
    ) -> Result<LimitedSolution, MdpError> {
        let Proposal { visits, passing, mut prices, solver, iterations } = proposal;
        prices.iter_mut().for_each(|price| *price = price.max(0.0));
        let (mdp, priced) = (self.program.mdp, self.price(1.0, &prices, guess, settings)?);
        let otherwise = passing.unwrap_or_else(|| mdp.probabilities(&priced.policy));
        let probabilities = mdp.in_proportion(&visits, &otherwise, NOISE);
        let chain = mdp.chain(&probabilities);
        let evaluate = |chain: &Mdp| self.program.on(chain).solve_from(None, &finer(settings));

        let (mut limit_values, mut primal) = (Vec::new(), 0.0);
        for (costs, &cap) in self.further.iter().zip(&self.caps) {
            let paid = evaluate(&chain.with_costs(mdp.costs_of_chain(&probabilities, costs)))?;
            let excess = paid.objective + paid.objective_error - cap;
            primal = largest([primal, if excess <= 0.0 { 0.0 } else { excess / Self::scale(costs, cap) }]);
            limit_values.push(paid.objective);
        }
        let own = evaluate(&chain)?;
        let (cost, bound) = (mdp.sense().sign() * own.objective, priced.objective - dot(&prices, &self.caps));
        let scale = Self::scale(&mdp.cost, cost);
        let (dual, gap) = (
            relative(priced.objective_error, scale),
            largest([relative((cost - bound).abs() + own.objective_error, scale)]),
        );
        let certificate = Certificate::Point { primal, dual, gap };
        let status = settings.verdict(largest([primal, dual + gap]) <= settings.tolerance);
        let Solution { objective, value, .. } = own;
        Ok(LimitedSolution {
            status,
            objective,
            value,
            probabilities,
            limit_values,
            prices,
            bound: mdp.sense().sign() * bound,
            certificate: Some(certificate),
            solver,
            iterations,
        })
    }
}

/// The settings of the solves whose errors add up to that of the answer.
fn finer(settings: &Settings) -> Settings {
    Settings { solver: Choice::Auto, ..settings.finer(0.03) }
}
