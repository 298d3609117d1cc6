//! Replays measured states through an MPC controller, and prints each step's least seconds and its input.
//!
//! Its arguments are a problem file, a JSON file of states, and the number of runs.

use std::error::Error;
use std::time::Instant;

use bellcone::problem::Problem;

fn main() -> Result<(), Box<dyn Error>> {
    let words: Vec<String> = std::env::args().skip(1).filter(|word| word != "--bench").collect();
    let [problem, states, runs] = &words[..] else { return Ok(()) };
    let problem = Problem::read(problem)?;
    let states: Vec<Vec<f64>> = serde_json::from_slice(&std::fs::read(states)?)?;
    let mut rows = vec![vec![f64::INFINITY; 1 + problem.mpc()?.sizes().1]; states.len()];
    for _ in 0..runs.parse::<usize>()? {
        let mut controller = problem.mpc()?.controller(&Default::default())?;
        for (state, row) in states.iter().zip(&mut rows) {
            let start = Instant::now();
            let step = controller.step(state)?;
            row[0] = row[0].min(start.elapsed().as_secs_f64());
            assert!(step.status.is_optimal(), "{}", step.status);
            row[1..].copy_from_slice(step.input);
        }
    }
    println!("{}", serde_json::to_string(&rows)?);
    Ok(())
}
