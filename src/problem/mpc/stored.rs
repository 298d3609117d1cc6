//! A controller in a result: the problem file that states it, with all its data written out.

use crate::mpc::{Mpc, MpcError, Rows, Signal};
use crate::problem::Field;
use crate::sim::Plant;

pub(super) fn linear(mpc: &Mpc, start: &[f64]) -> Result<Field, MpcError> {
    let (n, m) = mpc.sizes();
    let matrices = |pick: fn(&Plant) -> &faer::Mat<f64>| {
        Field::List(mpc.plants().iter().map(|plant| Field::Matrix(pick(plant).clone())).collect())
    };
    let rows = |Rows { c, d, min, max }: &Rows, has_inputs: bool| {
        let parts = [
            ("C", Field::Matrix(c.clone())),
            ("min", Field::Numbers(min.clone())),
            ("max", Field::Numbers(max.clone())),
        ];
        (!min.is_empty())
            .then(|| Field::map(parts.into_iter().chain(has_inputs.then(|| ("D", Field::Matrix(d.clone()))))))
    };
    let weight = mpc.weights.joined();
    let mut keys = vec![
        ("A", matrices(Plant::a)),
        ("B", matrices(Plant::b)),
        ("Q", Field::Matrix(weight.get(..n, ..n).to_owned())),
        ("R", Field::Matrix(weight.get(n.., n..).to_owned())),
        ("horizon", Field::Count(mpc.horizon())),
        ("initial_state", Field::Numbers(start.to_vec())),
        ("previous_input", Field::Numbers(mpc.previous_input.clone())),
        ("terminal", Field::Matrix(mpc.terminal_weight()?)),
    ];
    let optional = [
        (
            "N",
            Some(weight.get(..n, n..))
                .filter(|cross| cross.norm_max() > 0.0)
                .map(|cross| Field::Matrix(cross.to_owned())),
        ),
        ("rate_weight", mpc.rate_weight.clone().map(Field::Matrix)),
        ("soft_penalty", mpc.soft_penalty.map(Field::Number)),
        ("constraints", rows(&mpc.constraints, true)),
        ("terminal_set", rows(&mpc.terminal_set, false)),
        (
            "safe_set",
            mpc.safe_set.clone().map(|set| {
                Field::map([("states", Field::Matrix(set.states)), ("costs", Field::Numbers(set.costs))])
            }),
        ),
    ];
    let signals = Signal::ALL
        .map(|signal| (signal.name(), mpc.given(signal).map(|rows| Field::rows(rows, signal.width((n, m))))));
    keys.extend(optional.into_iter().chain(signals).filter_map(|(key, field)| Some((key, field?))));
    Ok(Field::map([("mpc", Field::map(keys))]))
}
