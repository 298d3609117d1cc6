//! The MPC problem on the modeling layer, with all that changes from step to step as parameters.

use faer::Mat;

use super::{Mpc, MpcError, Rows, SafeSet, Signal};
use crate::model::{Convex, Expr, Model, Solver, quad_form};
use crate::solver::Settings;

/// The QP of a step. Constraints and costs may be added before it is compiled.
///
/// ```
/// # use bellcone::{faer::mat, lqr::Weights, mpc::Mpc, sim::Plant};
/// let (plant, weights) = (Plant::new(mat![[1.0]], mat![[1.0]])?, Weights::new(mat![[1.0]], mat![[1.0]])?);
/// let mpc = Mpc::new(plant, weights, 5)?;
/// let mut program = mpc.program()?;
/// program.model.at_least("fuel", program.inputs.sum(), -0.5);
///
/// let mut solver = program.model.compile(&Default::default())?;
/// program.assign(&mut solver, &mpc, &[1.0])?;
/// assert!((solver.solve()?.value(&program.inputs.sum())?[(0, 0)] + 0.5).abs() < 1e-5);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct MpcProgram {
    /// The model.
    pub model: Model,
    /// x_0 … x_N, a column each.
    pub states: Expr,
    /// u_0 … u_{N−1}, a column each.
    pub inputs: Expr,
    /// The objective.
    pub cost: Convex,
    parameters: Vec<(Expr, Source)>,
}

/// What a parameter stands for.
#[derive(Clone, Debug)]
enum Source {
    State,
    PreviousInput,
    /// A and B side by side, at a stage.
    Plant(usize),
    /// Some entries of a signal, at a stage.
    Signal(Signal, usize, Vec<usize>),
}

impl Source {
    fn value(&self, mpc: &Mpc, state: &[f64]) -> Expr {
        match self {
            Self::State => Expr::of(state),
            Self::PreviousInput => Expr::of(&mpc.previous_input[..]),
            Self::Plant(stage) => Expr::of(mpc.plant(*stage).joined()),
            Self::Signal(signal, stage, entries) => {
                Expr::from_fn(entries.len(), 1, |k, _| mpc.signal(*signal, *stage)[entries[k]])
            }
        }
    }
}

/// The entries that are limits.
fn finite(limits: &[f64]) -> Vec<usize> {
    (0..limits.len()).filter(|&entry| limits[entry].is_finite()).collect()
}

struct Builder<'a> {
    mpc: &'a Mpc,
    /// If it is given, the data are constants.
    state: Option<&'a [f64]>,
    model: Model,
    parameters: Vec<(Expr, Source)>,
    penalties: Vec<Convex>,
}

impl Builder<'_> {
    fn datum(&mut self, name: &str, (rows, columns): (usize, usize), source: Source) -> Expr {
        if let Some(state) = self.state {
            return source.value(self.mpc, state);
        }
        let parameter = self.model.parameter(name, rows, columns);
        self.parameters.push((parameter.clone(), source));
        parameter
    }

    /// A signal's finite entries at a stage, and their places.
    fn signal(&mut self, signal: Signal, stage: usize) -> (Expr, Vec<usize>) {
        let entries = finite(self.mpc.signal(signal, stage));
        (
            self.datum(signal.name(), (entries.len(), 1), Source::Signal(signal, stage, entries.clone())),
            entries,
        )
    }

    /// sign·value ≤ sign·limit, or a price on the excess.
    fn limit(&mut self, signal: Signal, stage: usize, value: &Expr, sign: f64, price: Option<f64>) {
        if finite(self.mpc.signal(signal, stage)).is_empty() {
            return;
        }
        let (name, (limit, entries)) =
            (format!("{} at stage {stage}", signal.name()), self.signal(signal, stage));
        let mut excess = sign * (value.select(&entries) - limit);
        if let Some(price) = price {
            let slack = self.model.vector(&format!("past_{}_{stage}", signal.name()), entries.len());
            self.model.at_least("slack", &slack, 0.0);
            self.penalties.push((price * slack.sum()).into());
            excess -= slack;
        }
        self.model.at_most(&name, excess, 0.0);
    }

    fn rows(&mut self, name: &str, rows: &Rows, stage: usize, value: &Expr, applies: impl Fn(usize) -> bool) {
        for (side, limits, sign) in [("min", &rows.min, -1.0), ("max", &rows.max, 1.0)] {
            let entries: Vec<usize> = finite(limits).into_iter().filter(|&row| applies(row)).collect();
            if !entries.is_empty() {
                let limit = Expr::from_fn(entries.len(), 1, |k, _| limits[entries[k]]);
                self.model.at_most(
                    &format!("{name}.{side} at stage {stage}"),
                    sign * (value.select(&entries) - limit),
                    0.0,
                );
            }
        }
    }
}

impl Mpc {
    /// The QP of the present step, with the measured state and the signals as parameters.
    pub fn program(&self) -> Result<MpcProgram, MpcError> {
        self.resolved()?.build(None)
    }

    /// The same from one state, without parameters.
    pub fn program_from(&self, state: &[f64]) -> Result<MpcProgram, MpcError> {
        MpcError::require_vector("the measured state", state, self.sizes().0)?;
        self.resolved()?.build(Some(state))
    }

    fn build(&self, state: Option<&[f64]>) -> Result<MpcProgram, MpcError> {
        let ((n, m), horizon) = (self.sizes(), self.horizon);
        let mut qp =
            Builder { mpc: self, state, model: Model::new(), parameters: Vec::new(), penalties: Vec::new() };
        let (states, inputs) = (qp.model.matrix("x", n, horizon + 1), qp.model.matrix("u", m, horizon));
        let measured = qp.datum("state", (n, 1), Source::State);
        qp.model.equal("measurement", states.column(0), measured);

        let (weight, constraints, mut costs) = (self.weights.joined(), &self.constraints, Vec::new());
        let (mut before, mut input_error) =
            (qp.datum("previous_input", (m, 1), Source::PreviousInput), Expr::zeros(m, 1));
        for t in 0..horizon {
            let (x, u, next) = (states.column(t), inputs.column(t), states.column(t + 1));
            let plant = if self.varies() {
                qp.datum("plant", (n, n + m), Source::Plant(t))
            } else {
                Expr::of(self.plant(t).joined())
            };
            let disturbance = qp.signal(Signal::Disturbance, t).0;
            qp.model.equal("dynamics", &next, plant * crate::block![[&x], [&u]] + disturbance);

            input_error = &u - qp.signal(Signal::InputReference, t).0;
            costs.push(quad_form(
                crate::block![[&x - qp.signal(Signal::Reference, t).0], [&input_error]],
                &weight,
            ));
            let change = &u - &before;
            costs.extend(self.rate_weight.as_ref().map(|weight| quad_form(&change, weight)));

            qp.limit(Signal::InputMin, t, &u, -1.0, None);
            qp.limit(Signal::InputMax, t, &u, 1.0, None);
            qp.limit(Signal::RateMax, t, &change, 1.0, None);
            qp.limit(Signal::RateMax, t, &-change, 1.0, None);
            qp.limit(Signal::StateMin, t + 1, &next, -1.0, self.soft_penalty);
            qp.limit(Signal::StateMax, t + 1, &next, 1.0, self.soft_penalty);
            if !constraints.min.is_empty() {
                qp.rows("constraints", constraints, t, &(&constraints.c * &x + &constraints.d * &u), |row| {
                    constraints.has_input(row)
                });
                qp.rows("constraints", constraints, t + 1, &(&constraints.c * &next), |row| {
                    !constraints.has_input(row)
                });
            }
            before = u;
        }

        let (last, terminal): (_, Mat<f64>) = (states.column(horizon), self.terminal_weight()?);
        if !self.terminal_set.min.is_empty() {
            qp.rows("terminal_set", &self.terminal_set, horizon, &(&self.terminal_set.c * &last), |_| true);
        }
        if let Some(SafeSet { states, costs: onward }) = &self.safe_set {
            let (name, shares) =
                (format!("safe_set at stage {horizon}"), qp.model.vector("lambda", onward.len()));
            qp.model.equal(
                &name,
                crate::block![[&last], [&before]].segment(..states.ncols()),
                states.transpose() * &shares,
            );
            qp.model.equal(&name, shares.sum(), 1.0);
            qp.model.at_least(&name, &shares, 0.0);
            costs.push(shares.dot(&onward[..]).into());
        }
        let error = crate::block![[last - qp.signal(Signal::Reference, horizon).0], [input_error]];
        costs.push(quad_form(error.segment(..terminal.nrows()), &terminal));
        let Builder { mut model, parameters, penalties, .. } = qp;
        let cost: Convex = costs.into_iter().chain(penalties).sum();
        model.minimize(cost.clone());
        Ok(MpcProgram { model, states, inputs, cost, parameters })
    }
}

impl MpcProgram {
    /// Gives the compiled model the measured state, and the signals of the problem's present step.
    pub fn assign(&self, solver: &mut Solver, mpc: &Mpc, state: &[f64]) -> Result<(), MpcError> {
        MpcError::require_vector("the measured state", state, mpc.sizes().0)?;
        let mut mpc = mpc.clone();
        mpc.prepare()?;
        Ok(self
            .parameters
            .iter()
            .try_for_each(|(parameter, source)| solver.set(parameter, source.value(&mpc, state)))?)
    }

    /// Compiles for a thousandth of the tolerance. An objective that is right to the tolerance would leave the inputs
    /// right only to its root.
    pub(super) fn compile_finely(&self, settings: &Settings) -> Result<Solver, MpcError> {
        Ok(self.model.compile(&settings.finer(1e-3))?)
    }

    /// Whether the problem's present step has the limits that this program has room for.
    pub(super) fn fits(&self, mpc: &Mpc) -> bool {
        let held = self.parameters.iter().try_fold(0, |count, (_, source)| match source {
            Source::Signal(signal, stage, entries) if signal.is_limit() => {
                (*entries == finite(mpc.signal(*signal, *stage))).then_some(count + entries.len())
            }
            _ => Some(count),
        });
        let at = |signal: Signal, stage: usize| finite(mpc.signal(signal, stage)).len();
        let needed = |t: usize| {
            at(Signal::InputMin, t)
                + at(Signal::InputMax, t)
                + 2 * at(Signal::RateMax, t)
                + at(Signal::StateMin, t + 1)
                + at(Signal::StateMax, t + 1)
        };
        held == Some((0..mpc.horizon).map(needed).sum())
    }
}
