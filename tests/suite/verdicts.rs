//! No wrong verdict on programs with a known answer, however badly they are scaled.

use bellcone::Status;
use bellcone::solver::{Choice, Settings, SolveError, solve};

use crate::planted::{Class, planted};
use crate::support::NAMED_SOLVERS;

const SEEDS: u64 = 250;

#[test]
fn scaled_programs_get_no_wrong_verdict_and_few_unverified() {
    for &choice in NAMED_SOLVERS.iter().chain(&[Choice::Auto]) {
        let (mut solved, mut unverified) = (0, 0);
        for class in [Class::Lp, Class::Qp, Class::Socp, Class::Sdp] {
            for seed in 0..SEEDS {
                let known = planted(class, [0.0, 3.0, 6.0, 6.0][seed as usize % 4], seed);
                let outcome = match solve(&known.program, &Settings::using(choice)) {
                    Err(SolveError::MissingCone { .. }) => break,
                    outcome => outcome.unwrap(),
                };
                solved += 1;
                match outcome.status {
                    Status::Unverified(_) => unverified += 1,
                    status => {
                        assert!(!known.contradicts(&status, outcome.objective), "{choice:?} {class:?} {seed}")
                    }
                }
            }
        }
        assert!(
            solved >= 2 * SEEDS && 50 * unverified <= solved,
            "{choice:?}: {unverified} of {solved} unverified"
        );
    }
}
