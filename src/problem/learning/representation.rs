//! The basis of a learner with discrete actions, and the names of what it stands for.

use std::sync::Arc;

use super::table::{LearningTable, Source, StateWeights};
use crate::basis::{Basis, Features, Tabular};
use crate::format::InputError;
use crate::linalg::{entries, from_entries};
use crate::mdp::Labels;
use crate::problem::basis::{BasisKey, Geometric};
use crate::problem::keys::Keys;
use crate::problem::world::{Task, World};
use crate::sim::{Baird, Transitions};

/// A default grid has about this many samples for each node, and at most this many nodes.
const SAMPLES_PER_NODE: usize = 33;
const MOST_NODES: usize = 10_000;
const GRID_DIMENSIONS: usize = 8;

pub(super) enum Representation {
    /// Finitely many states, and whether each has a feature of its own.
    Finite {
        table: Arc<Tabular>,
        names: Labels,
        is_tabular: bool,
    },
    Geometric(Geometric),
    /// The user's features of each sample. The log's states have become the numbers of their rows.
    BySample(Arc<Tabular>),
}

/// A point's name: the one that it counts, or else its numbers.
pub(super) fn name_of(point: &[f64], names: Option<&Vec<String>>) -> String {
    let counted = names.zip(point.first()).and_then(|(names, &index)| names.get(index as usize));
    counted.cloned().unwrap_or_else(|| crate::problem::points::spelt(point))
}

fn default_grid(log: &Transitions, fewest_nodes: usize) -> Result<Geometric, String> {
    let nodes = ((log.len() / SAMPLES_PER_NODE).min(MOST_NODES).max(fewest_nodes) as f64)
        .powf((log.x().ncols() as f64).recip());
    BasisKey::hats((nodes as usize).max(2)).geometric(log.x())
}

impl Representation {
    /// For features that are not local, local ones for the rows of convex Q-learning, where there are any.
    pub fn tests(&self, log: &Transitions) -> Option<Self> {
        match self {
            _ if self.basis().is_partition() => None,
            Self::Finite { table, names, .. } => Some(Self::Finite {
                table: Arc::new(table.indicators()),
                names: names.clone(),
                is_tabular: true,
            }),
            Self::Geometric(_) if log.x().ncols() <= GRID_DIMENSIONS => {
                default_grid(log, 4 * self.basis().size()).ok().map(Self::Geometric)
            }
            _ => None,
        }
    }

    pub fn new(table: &LearningTable, source: &mut Source, keys: &mut Keys<'_>) -> Result<Self, InputError> {
        let (document, task) = (keys.document, source.world.as_ref().map(|world| &world.task));
        let refuse = |cause: String| document.error(&[super::KIND, "basis"], cause);
        let (log, all) = (&source.log, source.world.as_ref().and_then(World::finite_states));
        match (&table.basis, task) {
            (None, Some(Task::Baird)) => {
                Self::finite(log, all, Some(Features::Dense(Baird::features().into()))).map_err(refuse)
            }
            (Some(BasisKey::Tabular), _) | (None, Some(Task::Mdp(_))) => {
                Self::finite(log, None, None).map_err(refuse)
            }
            (Some(BasisKey::Features(matrix)), _) => {
                Self::finite(log, all, Some(matrix.features(keys.reading, &refuse)?)).map_err(refuse)
            }
            (Some(BasisKey::SampleFeatures { .. }), Some(_)) => {
                Err(refuse("an environment has no such features; give `data` alone".to_owned()))
            }
            (Some(BasisKey::SampleFeatures { x, next_x }), None) => {
                let (own, next) = (
                    x.features(keys.reading, &refuse)?.to_sparse(),
                    next_x.features(keys.reading, &refuse)?.to_sparse(),
                );
                let count = log.len();
                if own.rows() != count || next.shape() != own.shape() {
                    return Err(refuse(format!(
                        "both matrices need a row for each of the {count} transitions, and the same columns"
                    )));
                }
                let both: Vec<_> = entries(&own)
                    .chain(entries(&next).map(|(row, k, feature)| (count + row, k, feature)))
                    .collect();
                // A step that goes on from the one before it starts at that one's next row, so that traces carry over.
                let row_of = |row: usize| if log.continues(row) { count + row - 1 } else { row };
                source.log = log.map(1, log.u().ncols(), |row, step| {
                    ([vec![row_of(row) as f64], step.u.to_vec(), vec![(count + row) as f64]], step.outcome)
                });
                let rows: Vec<[f64; 1]> = (0..2 * count).map(|row| [row as f64]).collect();
                let table = Tabular::new(rows.iter().map(|row| &row[..])).and_then(|table| {
                    table.with_features(&Features::Sparse(from_entries(
                        (2 * count, own.cols()),
                        both.into_iter(),
                    )))
                });
                Ok(Self::BySample(Arc::new(table.map_err(|error| refuse(error.to_string()))?)))
            }
            _ if log.state_names.is_some() && source.path.is_some() => Err(refuse(
                "the states are names, so the basis must be \"tabular\", or `features`".to_owned(),
            )),
            (Some(key), _) => key.geometric(log.x()).map(Self::Geometric).map_err(refuse),
            (None, _) => default_grid(log, 0).map(Self::Geometric).map_err(refuse),
        }
    }

    /// The states are the numbers below `all`, or else those that the log starts from or goes on to.
    fn finite(log: &Transitions, all: Option<usize>, features: Option<Features>) -> Result<Self, String> {
        let numbers: Vec<[f64; 1]> = (0..all.unwrap_or(0)).map(|state| [state as f64]).collect();
        let logged = log.steps().flat_map(|step| [Some(step.x), step.onward()]).flatten();
        let (table, is_tabular) = (
            Tabular::new(numbers.iter().map(|state| &state[..]).chain(logged))
                .map_err(|error| error.to_string())?,
            features.is_none(),
        );
        let names =
            Labels::Named(table.points().map(|point| name_of(point, log.state_names.as_ref())).collect());
        let table = features
            .iter()
            .try_fold(table, Tabular::with_features)
            .map_err(|error| format!("{error}: one for each state that the data start from or go on to without terminating, which are `{}` and so on", (0..names.count().min(6)).map(|state| names.name(state)).collect::<Vec<_>>().join("`, `")))?;
        Ok(Self::Finite { table: Arc::new(table), names, is_tabular })
    }

    pub fn basis(&self) -> Arc<dyn Basis> {
        match self {
            Self::Finite { table, .. } | Self::BySample(table) => Arc::clone(table) as _,
            Self::Geometric(geometric) => Arc::clone(&geometric.basis),
        }
    }

    /// A feature, as a message calls it.
    pub fn feature_name(&self, feature: usize) -> String {
        match self {
            Self::Finite { names, is_tabular: true, .. } => format!("state `{}`", names.name(feature)),
            Self::Geometric(geometric) => geometric
                .node(feature)
                .map_or(format!("feature {feature}"), |node| format!("the node near {node:.3?}")),
            _ => format!("feature {feature}"),
        }
    }

    /// The coefficients of θ in ⟨μ, J⟩.
    pub fn mu(&self, given: &StateWeights, keys: &mut Keys<'_>) -> Result<Vec<f64>, InputError> {
        let (document, size) = (keys.document, self.basis().size());
        let refuse = |cause: String| document.error(&[super::KIND, "weights"], cause);
        let finite = if let Self::Finite { table, names, .. } = self { Some((table, names)) } else { None };
        let weights = match (given, finite) {
            (StateWeights::Listed(list), _) => {
                list.vector(finite.map_or(size, |(_, names)| names.count()), keys.reading, &refuse)?
            }
            (StateWeights::Named(named), Some((_, names))) => {
                let (find, mut weights) = (names.finder(), vec![0.0; names.count()]);
                named.iter().try_for_each(|(name, weight)| {
                    find(name)
                        .map(|state| weights[state] += weight)
                        .ok_or_else(|| refuse(format!("there is no state `{name}`")))
                })?;
                weights
            }
            (StateWeights::Named(_), None) => {
                return Err(refuse(
                    "this basis has no named states; give a weight for each feature".to_owned(),
                ));
            }
        };
        let total: f64 = weights.iter().sum();
        keys.forbid(
            &[("weights", !(total.is_normal() && weights.iter().all(|&weight| weight >= 0.0)))],
            "they must be finite, not negative, and not all zero",
        )?;
        let Some((table, _)) = finite else {
            return Ok(weights.into_iter().map(|weight| weight / total).collect());
        };
        let mut mu = vec![0.0; size];
        table.points().zip(weights).for_each(|(point, weight)| {
            table.evaluate(point, &mut |k, feature| mu[k] += feature * weight / total)
        });
        Ok(mu)
    }
}
