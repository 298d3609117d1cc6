//! Prints the seconds that it takes to build Manne's LP for an MDP file, down to a solver's column storage.

use std::error::Error;
use std::hint::black_box;
use std::path::Path;
use std::time::Instant;

use bellcone::format::transitions;
use bellcone::mdp::{Criterion, DynamicProgram};

/// The allocator of the `bellcone` command.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> Result<(), Box<dyn Error>> {
    for path in std::env::args().skip(1).filter(|word| word != "--bench") {
        let mdp = transitions::read(Path::new(&path), &mut Vec::new())?;
        let start = Instant::now();
        let program = DynamicProgram::new(&mdp, Criterion::Discounted(0.95))?.manne_lp()?.model.program()?;
        black_box(program.blocks.iter().map(|block| block.a.sparse.to_csc()).collect::<Vec<_>>());
        println!("{}", start.elapsed().as_secs_f64());
    }
    Ok(())
}
