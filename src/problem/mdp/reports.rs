//! Doing each task of an `[mdp]` table, and reporting on it.

use super::table::Output;
use super::{KIND, MdpProblem, fields};
use crate::basis::Features;
use crate::mdp::{Approximation, Criterion, DynamicProgram, MdpError, Solution};
use crate::problem::{Field, Report};
use crate::program::{Sense, Status};
use crate::solver::Settings;

/// A problem at work.
pub(super) struct Job<'a> {
    pub problem: &'a MdpProblem,
    pub program: DynamicProgram<'a>,
    pub settings: &'a Settings,
}

impl Job<'_> {
    pub fn optimise(&self) -> Result<Report, MdpError> {
        let mut solution = self.program.solve(self.settings)?;
        let stages = solution.stages.take();
        let mut report = self.of_solution(solution, None)?;
        report.fields.extend(
            stages.map(|stages| ("stage_policies", fields::stage_policies(&self.problem.mdp, stages))),
        );
        Ok(report)
    }

    pub fn evaluate(&self, probabilities: &[f64]) -> Result<Report, MdpError> {
        self.of_solution(self.program.evaluate(probabilities, self.settings)?, Some(probabilities))
    }

    pub fn invert(&self, value: &[f64]) -> Result<Report, MdpError> {
        let (mdp, inverse) = (&self.problem.mdp, self.program.invert(value)?);
        let mut report = self.evaluate(&mdp.probabilities(&inverse.policy))?;
        report.add_column("bellman_error", Field::Numbers(inverse.bellman_error));
        self.add_by_pair(
            if mdp.sense() == Sense::Minimize { "inverse_cost" } else { "inverse_reward" },
            &inverse.payoff,
            &mut report,
        );
        let figures = [
            ("rho_minus", inverse.rho_minus),
            ("rho_plus", inverse.rho_plus),
            ("ratio_bound", inverse.ratio_bound),
            ("loss_bound", inverse.loss_bound),
        ];
        report.add_numbers(figures);
        Ok(report)
    }

    pub fn limit(&self, limits: &[(&str, f64)]) -> Result<Report, MdpError> {
        let (mdp, found) = (&self.problem.mdp, self.program.solve_limited(limits, self.settings)?);
        let mut report = Report {
            objective: found.objective,
            solver: found.solver,
            iterations: found.iterations,
            certificate: found.certificate,
            ..Report::empty(KIND, found.status)
        };
        if found.probabilities.is_empty() {
            return Ok(report);
        }
        let first = &found.probabilities[..mdp.costs().len()];
        self.add_policy(found.value, &mdp.likeliest(first), &mut report);
        report.add_column("policy_probabilities", fields::randomised(mdp, first));
        self.add_occupancy(first, &mut report)?;
        let by_limit = |numbers: &[f64]| {
            Field::Map(
                limits
                    .iter()
                    .zip(numbers)
                    .map(|(limit, &number)| (limit.0.to_owned(), Field::Number(number)))
                    .collect(),
            )
        };
        report
            .fields
            .extend([("limit_values", by_limit(&found.limit_values)), ("prices", by_limit(&found.prices))]);
        if let Criterion::FiniteHorizon(_) = self.problem.criterion {
            let stages = found.probabilities.chunks(first.len()).map(|stage| fields::randomised(mdp, stage));
            report.fields.push(("stage_policy_probabilities", Field::List(stages.collect())));
        }
        if !report.status.is_optimal() {
            let broken = limits
                .iter()
                .zip(&found.limit_values)
                .find(|((_, cap), paid)| **paid > cap + self.settings.tolerance * cap.abs());
            report
                .warnings
                .extend(broken.map(|((name, _), _)| format!("this policy breaks the limit on `{name}`")));
            let is_undiscounted = matches!(self.problem.criterion, Criterion::Average | Criterion::Total(_));
            let advice = if is_undiscounted {
                "; attaining that may take a policy that changes over time, and under a discount near 1 it never does"
            } else {
                ""
            };
            report
                .warnings
                .push(format!("no policy within the limits is better than {:.7}{advice}", found.bound));
        }
        Ok(report)
    }

    pub fn approximate(&self, features: &Features, approximation: Approximation) -> Result<Report, MdpError> {
        let found = self.problem.discounted()?.approximate(features, approximation, self.settings)?;
        let mut report = Report { objective: found.objective, ..Report::of(KIND, &found.outcome) };
        let Some(evaluation) = found.evaluation else {
            report.warnings.extend(match (&report.status, approximation) {
                (Status::Unbounded, Approximation::SampledValue { .. }) => {
                    Some("the sampled constraints do not bound the weights; draw more `samples`".to_owned())
                }
                (Status::Infeasible | Status::Unbounded, _) => {
                    Some("these features give no bound; add a constant one".to_owned())
                }
                _ => None,
            });
            return Ok(report);
        };
        report.status = evaluation.status;
        self.add_policy(found.value, &evaluation.policy, &mut report);
        report.add_column("policy_value", Field::Numbers(evaluation.value));
        if approximation == Approximation::Occupancy {
            report.add_column(
                "policy_probabilities",
                fields::randomised(&self.problem.mdp, &found.probabilities),
            );
        }
        self.add_occupancy(&found.probabilities, &mut report)?;
        if found.shift.abs() > 1e2 * self.settings.tolerance * found.objective.abs().max(report.unit) {
            report.warnings.push(format!(
                "the weights break constraints that were not drawn, so the values were moved by {:.3e} to make them a bound", found.shift
            ));
        }
        report.fields.extend([
            ("policy_objective", Field::Number(evaluation.objective)),
            ("weights", Field::Numbers(found.weights)),
            ("shift", Field::Number(found.shift)),
        ]);
        Ok(report)
    }

    /// `given` is the policy, if it was not sought.
    fn of_solution(&self, solution: Solution, given: Option<&[f64]>) -> Result<Report, MdpError> {
        let (mdp, wants) = (&self.problem.mdp, |output| self.problem.outputs.contains(&output));
        let Solution { objective, objective_error, solver, iterations, certificate, .. } = solution;
        let mut report = Report {
            objective,
            solver,
            iterations,
            certificate: Some(certificate),
            unit: solution.typical_size(),
            ..Report::empty(KIND, solution.status.clone())
        };
        if report.status.is_optimal() && objective_error > self.settings.tolerance * objective.abs().max(1.0)
        {
            report.warnings.push(format!(
                "rounding in the largest values leaves the objective certified only to ±{objective_error:.1e}"
            ));
        }
        let q = wants(Output::Q).then(|| self.program.q_values(&solution));
        self.add_policy(solution.value, &solution.policy, &mut report);
        if let Some(given) = given.filter(|given| given.iter().any(|&share| share > 0.0 && share < 1.0)) {
            report.add_column("policy_probabilities", fields::randomised(mdp, given));
        }
        if let Some(after) = solution.continuation {
            report.add_column(
                if self.problem.criterion == Criterion::Average { "bias" } else { "next_value" },
                Field::Numbers(after),
            );
        }
        match q {
            Some(Some(q)) => self.add_by_pair("q", &q, &mut report),
            Some(None) => report.warnings.push(
                "there is no `q`, as the model has several recurrent classes or runs that end".to_owned(),
            ),
            None => {}
        }
        if wants(Output::Occupancy) {
            self.add_occupancy(given.unwrap_or(&mdp.probabilities(&solution.policy)), &mut report)?;
        }
        Ok(report)
    }

    fn add_policy(&self, value: Vec<f64>, policy: &[Option<usize>], report: &mut Report) {
        let mdp = &self.problem.mdp;
        let first = |test: fn(f64) -> bool| {
            value.iter().position(|&value| test(value)).map(|state| mdp.states().name(state))
        };
        if let Some(state) = first(f64::is_nan).filter(|_| report.status.is_optimal()) {
            report.warnings.push(format!(
                "the total is not defined from some states, such as `{state}`: gains and losses are both without bound, and the value is null"
            ));
        }
        if let Some(state) = first(f64::is_infinite).filter(|_| report.objective.is_infinite()) {
            report.warnings.push(format!(
                "the total is infinite from some states, such as `{state}`, as runs need not end; a `discount`, a `horizon` or the criterion `average` is always finite"
            ));
        }
        if report.objective.is_nan() && report.status.is_optimal() {
            report.warnings.push(
                "the objective is not defined: `start` has states of infinite gain and of infinite loss"
                    .to_owned(),
            );
        }
        report.add_column("states", Field::Names(mdp.states().clone()));
        report.add_column("value", Field::Numbers(value));
        report.add_column("policy", fields::policy(mdp, policy));
    }

    fn add_by_pair(&self, key: &'static str, numbers: &[f64], report: &mut Report) {
        if report.field("actions").is_none() {
            report.add_column("actions", fields::actions(&self.problem.mdp));
        }
        report.add_column(key, fields::by_pair(&self.problem.mdp, numbers));
    }

    fn add_occupancy(&self, probabilities: &[f64], report: &mut Report) -> Result<(), MdpError> {
        if !self.problem.outputs.contains(&Output::Occupancy) {
            return Ok(());
        }
        let occupancy = self.program.occupancy_under(probabilities, self.settings)?;
        self.add_by_pair("occupancy", &occupancy.visits, report);
        if occupancy.relative_error > self.settings.tolerance && report.status.is_optimal() {
            report.status = self.settings.verdict(false);
            report.warnings.push(format!(
                "the values are optimal, but the occupancy is right only to {:.1e}",
                occupancy.relative_error
            ));
        }
        Ok(())
    }
}
