//! How often the bootstrap's radii cover both errors, and how often flawed logs are certified, over seeded data sets.

#[path = "../tests/suite/logs.rs"]
mod logs;

use logs::{Log, Tally};

fn main() {
    let trials = std::env::args().find_map(|word| word.parse().ok()).unwrap_or(1000);
    println!("| Log | Steps | Refused | Covered | Certified, but not covered |\n|---|--:|--:|--:|--:|");
    for (log, episodes, steps) in [
        (Log::Laplacian, 10, 6),
        (Log::Laplacian, 100, 6),
        (Log::Integrator, 1, 30),
        (Log::Feedback, 10, 20),
        (Log::Feedback, 1, 200),
        (Log::Offset, 10, 20),
        (Log::FaintOffset, 10, 20),
        (Log::SensorNoise, 10, 6),
        (Log::SensorNoise, 10, 20),
        (Log::SensorNoise, 100, 6),
    ] {
        let Tally { refused, covered, missed } = log.tally(episodes, steps, trials);
        println!("| {log:?} | {episodes} × {steps} | {refused} | {covered} | {missed} |");
    }
}
