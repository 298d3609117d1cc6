//! Column generation. The vertices of the occupancies are deterministic policies; a small master LP mixes
//! those found so far, and its prices make the dynamic program whose optimum is the next one.

use faer::Mat;

use super::{Limited, LimitedSolution, Proposal, finer};
use crate::Model;
use crate::linalg::{dot, relative};
use crate::mdp::MdpError;
use crate::mdp::solution::expected;
use crate::model::Solution as Answer;
use crate::program::{Certificate, Status};
use crate::progress::Progress;
use crate::solver::Settings;

const NAME: &str = "column-generation";

/// The most policies, beyond this many for each limit.
const COLUMNS: usize = 100;
/// The master's tolerances, in the order in which they are tried.
const MASTER_TOLERANCES: [f64; 2] = [1e-11, 1e-8];
/// Lesser weights are the master's noise.
const LEAST_WEIGHT: f64 = 1e-9;

/// A deterministic policy.
struct Column {
    pairs: Vec<u32>,
    /// The visits to each of its pairs.
    visits: Vec<f64>,
    cost: f64,
    /// By how much it exceeds each cap, relative to that cap.
    excess: Vec<f64>,
}

/// The master's answer.
struct Mixture {
    weights: Vec<f64>,
    prices: Vec<f64>,
    /// The cost, unless no mixture keeps the limits yet. The prices then belong to the least excess.
    cost: Option<f64>,
}

/// The checked answer, unless a policy has an infinite total or the master fails.
pub(super) fn solve(limited: &Limited<'_>, settings: &Settings) -> Result<Option<LimitedSolution>, MdpError> {
    let (program, caps) = (limited.program, &limited.caps);
    let scales: Vec<f64> = limited
        .further
        .iter()
        .zip(caps)
        .map(|(costs, &cap)| Limited::scale(costs, cap).max(f64::MIN_POSITIVE))
        .collect();
    let (mut columns, mut guess) = (Vec::<Column>::new(), None);
    let mut mixture =
        Mixture { weights: Vec::new(), prices: vec![0.0; caps.len()], cost: Some(f64::INFINITY) };
    let (mut best_bound, mut best_prices) = (f64::NEG_INFINITY, mixture.prices.clone());
    loop {
        let priced =
            limited.price(f64::from(mixture.cost.is_some()), &mixture.prices, guess.take(), settings)?;
        let bound = priced.objective - dot(&mixture.prices, caps) - priced.objective_error;
        if mixture.cost.is_none() && bound > 0.0 {
            // Every policy exceeds this weighted sum of the caps.
            let certificate = Certificate::Ray { residual: priced.certificate.error(), margin: bound };
            return Ok(Some(limited.without_policy(
                Status::Infeasible,
                Some(certificate),
                NAME,
                columns.len(),
            )));
        }
        if mixture.cost.is_some() && bound > best_bound {
            (best_bound, best_prices) = (bound, mixture.prices.clone());
        }
        let gap = |mixture: &Mixture| match mixture.cost.filter(|cost| cost.is_finite()) {
            Some(cost) => relative((cost - best_bound).max(0.0), Limited::scale(&program.mdp.cost, cost)),
            None => f64::INFINITY,
        };
        let (pairs, aim) = (priced.pairs(), 0.2 * settings.tolerance);
        let progress = Progress { solver: NAME, step: columns.len(), error: gap(&mixture), target: aim };
        let is_stopped = settings.monitor.report(progress).is_some() && !columns.is_empty();
        let is_spent =
            columns.len() > COLUMNS * (1 + caps.len()) || columns.iter().any(|column| column.pairs == pairs);
        if gap(&mixture) <= aim || is_stopped || is_spent {
            guess = Some(priced.value);
            break;
        }
        let visits = program.occupancy(&priced, &finer(settings))?.visits;
        let excess = |k: usize| (expected(limited.further[k], &visits) - caps[k]) / scales[k];
        let (cost, excess): (_, Vec<f64>) =
            (expected(&program.mdp.cost, &visits), (0..caps.len()).map(excess).collect());
        if !excess.iter().chain([&cost, &bound]).all(|total| total.is_finite()) {
            return Ok(None);
        }
        let visits = pairs.iter().map(|&pair| visits.get(pair as usize).copied().unwrap_or(0.0)).collect();
        columns.push(Column { pairs, visits, cost, excess });
        let Some(mut next) = master(&columns, settings.tolerance) else { return Ok(None) };
        next.prices.iter_mut().zip(&scales).for_each(|(price, scale)| *price /= scale);
        guess = (next.cost.is_some() == mixture.cost.is_some()).then_some(priced.value);
        mixture = next;
    }

    let (mut visits, mut passing) = (vec![0.0; program.mdp.cost.len()], vec![0.0; program.mdp.cost.len()]);
    for (column, &weight) in
        columns.iter().zip(&mixture.weights).filter(|&(_, &weight)| weight > LEAST_WEIGHT)
    {
        for (&pair, count) in
            column.pairs.iter().zip(&column.visits).filter(|&(&pair, _)| (pair as usize) < passing.len())
        {
            visits[pair as usize] += weight * count;
        }
        column
            .pairs
            .iter()
            .for_each(|&pair| passing.get_mut(pair as usize).into_iter().for_each(|share| *share += weight));
    }
    let passing = (program.criterion == crate::mdp::Criterion::Average).then_some(passing);
    let proposal = Proposal { visits, passing, prices: best_prices, solver: NAME, iterations: columns.len() };
    limited.check(proposal, guess, settings).map(Some)
}

/// The cheapest mixture within the limits, or if there is none, the one that exceeds them least.
fn master(columns: &[Column], tolerance: f64) -> Option<Mixture> {
    let excess = Mat::from_fn(columns[0].excess.len(), columns.len(), |k, j| columns[j].excess[k]);
    let costs: Vec<f64> = columns.iter().map(|column| column.cost).collect();
    let mix = |allowed: Option<f64>| {
        let mut model = Model::new();
        let w = model.vector("weights", columns.len());
        model.at_least("sign", &w, 0.0);
        model.equal("whole", w.sum(), 1.0);
        let t = allowed.map_or_else(|| model.scalar("excess"), crate::Expr::of);
        let limits = model.at_most("limits", &excess * &w, &t);
        model.minimize(if allowed.is_some() { w.dot(&costs) } else { t });
        let solve = |tolerance| model.solve_with(&Settings { tolerance, ..Settings::default() }).ok();
        let answer: Answer =
            MASTER_TOLERANCES.into_iter().filter_map(solve).find(|answer| answer.status().is_optimal())?;
        let prices = answer.dual(limits).ok()?.col_as_slice(0).iter().map(|price| price.max(0.0)).collect();
        let weights = answer.value(&w).ok()?.col_as_slice(0).to_vec();
        Some((answer.objective(), Mixture { weights, prices, cost: allowed.map(|_| answer.objective()) }))
    };
    if excess.nrows() == 0 {
        return Some(Mixture { weights: vec![1.0], prices: Vec::new(), cost: Some(costs[0]) });
    }
    let (least_excess, nearest) = mix(None)?;
    if least_excess > 0.1 * tolerance {
        Some(nearest)
    } else {
        Some(mix(Some((least_excess + 1e-11).max(0.0)))?.1)
    }
}
