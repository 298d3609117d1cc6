//! An MPC controller in a real-time loop: a cart follows a set point that moves, under a speed limit that tightens.
//!
//! Run it with `cargo run --release --example embedded_mpc`.

use bellcone::Status;
use bellcone::faer::mat;
use bellcone::lqr::Weights;
use bellcone::mpc::{Mpc, Signal};
use bellcone::sim::Plant;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let plant = Plant::new(mat![[1.0, 0.1], [0.0, 1.0]], mat![[0.005], [0.1]])?;
    let mut mpc = Mpc::new(plant, Weights::new(mat![[1.0, 0.0], [0.0, 0.1]], mat![[0.01]])?, 30)?;
    mpc.set(Signal::InputMin, &[-1.0])?;
    mpc.set(Signal::InputMax, &[1.0])?;
    mpc.set(Signal::StateMax, &[f64::INFINITY, 1.0])?;
    mpc.set(Signal::Reference, &[5.0, 0.0])?;
    // All memory is taken here.
    let mut controller = mpc.controller(&Default::default())?;

    let [mut position, mut speed] = [0.0, 0.0];
    for tick in 0..200 {
        if tick == 20 {
            controller.set(Signal::StateMax, &[f64::INFINITY, 0.75])?;
        } else if tick == 100 {
            controller.set(Signal::Reference, &[2.0, 0.0])?;
        }
        let step = controller.step(&[position, speed])?;
        if let (Status::Infeasible, Some(conflict)) = (&step.status, step.conflict) {
            // The cart is too fast for its new limit, so it brakes.
            println!("tick {tick}: cannot keep {conflict}");
        }
        let force = if step.status.is_optimal() { step.input[0] } else { -1.0 };
        controller.set_previous_input(&[force])?;
        [position, speed] = [position + 0.1 * speed + 0.005 * force, speed + 0.1 * force];
    }
    println!("the cart rests at {position:.4}");
    Ok(())
}
