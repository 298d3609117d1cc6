//! The `bellcone` command.

use std::process::ExitCode;

/// It asks for huge pages, which speeds up large solves.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    bellcone::cli::run(std::env::args_os()).into()
}
