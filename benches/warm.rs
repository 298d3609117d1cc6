//! Prints the least seconds of several solves of a problem file, in one process, as a peer in Python is timed.

use std::time::{Duration, Instant};

use bellcone::problem::Problem;

const REPEATS: usize = 3;
const PATIENCE: Duration = Duration::from_millis(300);

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
    let Some(path) = std::env::args().skip(1).find(|word| !word.starts_with("--")) else { return Ok(()) };
    rayon::ThreadPoolBuilder::new().num_threads(1).build()?.install(|| {
        let (problem, start, mut seconds) = (Problem::read(path)?, Instant::now(), Vec::new());
        while seconds.len() < REPEATS || start.elapsed() < PATIENCE {
            seconds.push(problem.solve(&Default::default())?.seconds.solve);
        }
        println!("{}", seconds.into_iter().fold(f64::INFINITY, f64::min));
        Ok(())
    })
}
