//! A finished trial, as a sweep keeps it.

use serde::{Deserialize, Serialize};

/// One method under one seed.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Trial {
    /// The method's name in the experiment.
    pub method: String,
    /// The seed.
    pub seed: u64,
}

/// What a trial found at each budget.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    /// The trial.
    pub trial: Trial,
    /// A row for each budget.
    pub rows: Vec<Row>,
}

/// How a method stands after some samples.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Row {
    /// On a linear plant, the policy's cost above the optimum, over the optimum. Elsewhere, what its episodes pay.
    /// It is infinite without a policy of finite cost, and never NaN.
    #[serde(with = "extended")]
    pub cost: f64,
    /// For a method that controls while it learns: what it has paid beyond the optimum.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub regret: Option<f64>,
    /// `ok`, or why the cost is infinite.
    pub status: String,
}

/// JSON has infinities as strings.
mod extended {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use crate::problem::{Datum, Field};

    pub fn serialize<S: Serializer>(number: &f64, serializer: S) -> Result<S::Ok, S::Error> {
        Field::Number(*number).serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
        Datum::deserialize(deserializer)?
            .number()
            .ok_or_else(|| serde::de::Error::custom("expected a number"))
    }
}
