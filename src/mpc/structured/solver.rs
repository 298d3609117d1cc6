//! One step's solve: which method goes first, what follows a failure, and what the next step starts from.

use pulp::{Arch, Simd, WithSimd};

use super::Conflict;
use super::dual::{Dual, Ending};
use super::free::FreeInputs;
use super::kernels::vectorized;
use super::layout::{Kind, Row};
use super::workspace::Workspace;
use crate::mpc::{Mpc, MpcError, Signal};
use crate::program::{Certificate, Reason, Status};

/// With fewer inputs at their limits, the dual method is always the quicker.
const LEAST_CROWD: usize = 16;
/// Farkas's equations must hold this well, whatever the tolerance: inputs of its reciprocal's size could be feasible.
const RAY_RESIDUAL: f64 = 1e-12;

#[derive(Debug)]
pub(super) struct Solver {
    pub space: Workspace,
    dual: Dual,
    free: Option<FreeInputs>,
    /// The plan's inputs, stage after stage.
    pub inputs: Vec<f64>,
    /// The multipliers that the next solve starts from.
    start: Vec<(Row, f64)>,
    /// So many inputs at their limits call for the primal method.
    crowd: usize,
    is_saturated: bool,
    pub is_loaded: bool,
}

pub(super) struct Verdict {
    pub status: Status,
    pub certificate: Option<Certificate>,
    pub conflict: Option<Conflict>,
}

/// Runs a method of the solver on the processor's widest instructions.
macro_rules! dispatch {
    ($name:ident($($field:ident: $kind:ty),*) -> $output:ty, |$simd:ident| $body:expr) => {{
        struct $name<'a>($($kind),*);
        impl<'a> WithSimd for $name<'a> {
            type Output = $output;
            #[inline(always)]
            fn with_simd<S: Simd>(self, $simd: S) -> $output {
                let $name($($field),*) = self;
                $body
            }
        }
        Arch::new().dispatch($name($($field),*))
    }};
}

impl Solver {
    pub fn new(mpc: &Mpc, tolerance: f64) -> Result<Self, MpcError> {
        let mut workspace = Workspace::new(mpc, tolerance)?;
        let space = &mut workspace;
        let free =
            dispatch!(Condense(space: &'a mut Workspace) -> Option<FreeInputs>, |simd| FreeInputs::new(
                simd, space
            ));
        let layout = &workspace.stages.layout;
        let count = layout.horizon * layout.inputs;
        Ok(Self {
            dual: Dual::new(layout),
            inputs: vec![0.0; count],
            start: Vec::with_capacity(layout.length()),
            crowd: if free.is_some() { (count / 3).max(LEAST_CROWD) } else { usize::MAX },
            is_saturated: false,
            is_loaded: false,
            free,
            space: workspace,
        })
    }

    #[inline]
    pub fn solve(&mut self, mpc: &Mpc, state: &[f64]) -> Verdict {
        let solver = self;
        dispatch!(Solve(solver: &'a mut Solver, mpc: &'a Mpc, state: &'a [f64]) -> Verdict, |simd| solver
            .step(simd, mpc, state))
    }

    /// The cost of the last plan.
    pub fn objective(&mut self) -> f64 {
        let space = &mut self.space;
        dispatch!(Cost(space: &'a mut Workspace) -> f64, |simd| space.course.cost(
            simd,
            &space.stages,
            &space.plan,
            &mut space.scratch
        ))
    }

    pub fn forget(&mut self) {
        self.start.clear();
        self.is_saturated = false;
    }

    #[inline(always)]
    fn step<S: Simd>(&mut self, simd: S, mpc: &Mpc, state: &[f64]) -> Verdict {
        let Workspace { stages, course, gauge, plan, scratch, pivots, .. } = &mut self.space;
        if !std::mem::replace(&mut self.is_loaded, true) {
            course.load(simd, mpc, stages, scratch);
            gauge.load(&stages.layout, course);
        }
        plan[..stages.layout.remembered]
            .iter_mut()
            .zip(state.iter().chain(&mpc.previous_input))
            .for_each(|(entry, value)| *entry = *value);
        *pivots = 0;

        let is_warm = self.is_saturated || !self.start.is_empty();
        let mut verdict = self.attempt(simd);
        if is_warm && matches!(verdict.status, Status::Unverified(_)) {
            self.forget();
            verdict = self.attempt(simd);
        }
        match verdict.status {
            Status::Optimal => self.keep_plan(),
            _ => self.fall_back(simd, mpc),
        }
        verdict
    }

    /// Leaves a plan, and its multipliers in `start`.
    #[inline(always)]
    fn attempt<S: Simd>(&mut self, simd: S) -> Verdict {
        let (mut has_tried_free, mut verdict) = (false, unverified(Reason::Inaccurate, None));
        let mut is_turn_of_free = self.is_saturated;
        loop {
            if is_turn_of_free {
                let Some(free) = self.free.as_mut().filter(|_| !has_tried_free) else { return verdict };
                has_tried_free = true;
                free.solve(simd, &mut self.space, self.is_saturated.then_some(&self.inputs));
                self.start.clear();
                self.start.extend(free.multipliers(self.space.stages.layout.inputs));
                verdict = judge(simd, &mut self.space, &[]);
                if verdict.status.is_optimal() {
                    return verdict;
                }
            }
            is_turn_of_free = true;
            self.dual.start(simd, &mut self.space, &self.start);
            let crowd = if has_tried_free { usize::MAX } else { self.crowd };
            verdict = loop {
                match self.dual.solve(simd, &mut self.space, crowd, self.crowd / 2) {
                    Ending::Solved => break judge(simd, &mut self.space, &self.dual.pool),
                    Ending::Saturated | Ending::Stuck => break unverified(Reason::Inaccurate, None),
                    Ending::Ray => match self.judge_ray(simd) {
                        Some(verdict) => break verdict,
                        None => self.dual.overlook(),
                    },
                }
            };
            if !matches!(verdict.status, Status::Unverified(_)) {
                self.start.clear();
                self.start.extend(self.dual.pool.iter().filter(|(_, multiplier)| *multiplier != 0.0));
                return verdict;
            }
        }
    }

    /// Gives nothing if the limits conflict by less than the tolerance.
    fn judge_ray<S: Simd>(&mut self, simd: S) -> Option<Verdict> {
        // The proof holds at any plan, and a tame one keeps its digits.
        self.space.simulate(simd, None);
        let certificate = self.space.check_ray(simd, &self.dual.ray);
        match certificate {
            Certificate::Ray { residual, margin }
                if residual <= RAY_RESIDUAL && margin > 0.1 * self.space.gauge.tolerance =>
            {
                Some(Verdict {
                    status: Status::Infeasible,
                    certificate: Some(certificate),
                    conflict: self.conflict(),
                })
            }
            Certificate::Ray { residual, margin }
                if residual <= RAY_RESIDUAL && margin.abs() <= self.space.gauge.tolerance =>
            {
                None
            }
            _ => Some(unverified(Reason::UnprovenInfeasible, Some(certificate))),
        }
    }

    /// The last limit in the proof, other than an input's.
    fn conflict(&self) -> Option<Conflict> {
        let layout = &self.space.stages.layout;
        let is_involved = |(row, weight): &&(Row, f64)| row.place >= layout.input_span && *weight != 0.0;
        let is_rate = |row: &Row| {
            row.place >= layout.block && layout.further[row.place - layout.block].kind == Kind::Rate
        };
        let &(Row { stage, place }, side) =
            self.dual.ray.iter().filter(is_involved).max_by_key(|(row, _)| (!is_rate(row), row.stage))?;
        let pick = |lower, upper| if side > 0.0 { upper } else { lower };
        let Some(further) = place.checked_sub(layout.block).map(|further| &layout.further[further]) else {
            return Some(Conflict {
                limit: pick("state_min", "state_max"),
                entry: place - layout.input_span,
                stage: stage + 1,
            });
        };
        let limit = match further.kind {
            Kind::Rate => "rate_max",
            Kind::Constraint => pick("constraints.min", "constraints.max"),
            Kind::TerminalSet => pick("terminal_set.min", "terminal_set.max"),
        };
        let is_on_next = further.terms.iter().all(|term| term.0 >= layout.block);
        Some(Conflict { limit, entry: further.entry, stage: stage + usize::from(is_on_next) })
    }

    /// Copies out the inputs, exactly at the limits that hold them, and shifts the multipliers by a stage.
    #[inline(always)]
    fn keep_plan(&mut self) {
        let (layout, course, plan) = (&self.space.stages.layout, &self.space.course, &*self.space.plan);
        let (lower, upper) = (&*course.lower, &*course.upper);
        for (t, inputs) in self.inputs.chunks_exact_mut(layout.inputs).enumerate() {
            for (input, index) in inputs.iter_mut().zip(layout.input(t)) {
                *input = if plan[index] < lower[index] {
                    lower[index]
                } else if plan[index] > upper[index] {
                    upper[index]
                } else {
                    plan[index]
                };
            }
        }
        let (mut saturated, mut others) = (0, 0);
        self.start.retain_mut(|(row, multiplier)| {
            if row.place < layout.inputs {
                let (input, limit) = (
                    &mut self.inputs[row.stage * layout.inputs + row.place],
                    course.limit(layout.index(*row), *multiplier),
                );
                if (*input - limit).abs() <= self.space.gauge.slack(*row, limit) {
                    *input = limit;
                }
                saturated += 1;
            } else {
                others += usize::from(row.stage > 0);
            }
            row.stage.checked_sub(1).map(|earlier| row.stage = earlier).is_some()
        });
        self.is_saturated = saturated >= self.crowd && others == 0;
    }

    /// Without a checked plan, the unconstrained law is cut off at the limits of the input and of its rate.
    fn fall_back<S: Simd>(&mut self, simd: S, mpc: &Mpc) {
        self.forget();
        self.space.simulate(simd, None);
        self.keep_plan();
        let [lower, upper, rates] =
            [Signal::InputMin, Signal::InputMax, Signal::RateMax].map(|signal| mpc.signal(signal, 0));
        for (i, (input, previous)) in self.inputs.iter_mut().zip(&mpc.previous_input).enumerate() {
            let wanted = if input.is_finite() { *input } else { *previous };
            *input = wanted.max(previous - rates[i]).min(previous + rates[i]).max(lower[i]).min(upper[i]);
        }
    }
}

fn unverified(reason: Reason, certificate: Option<Certificate>) -> Verdict {
    Verdict { status: Status::Unverified(reason), certificate, conflict: None }
}

fn judge<S: Simd>(simd: S, space: &mut Workspace, multipliers: &[(Row, f64)]) -> Verdict {
    let certificate = vectorized(
        simd,
        #[inline(always)]
        || space.check(simd, multipliers),
    );
    match certificate.error() <= space.gauge.tolerance {
        true => Verdict { status: Status::Optimal, certificate: Some(certificate), conflict: None },
        false => unverified(Reason::Inaccurate, Some(certificate)),
    }
}
