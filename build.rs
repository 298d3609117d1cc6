//! Compiles the C names of the LAPACK adapter; see `src/solver/lapack.rs`.

fn main() {
    println!("cargo::rerun-if-changed=src/solver/lapack.c");
    if std::env::var_os("CARGO_FEATURE_SYSTEM_BLAS").is_none() {
        // Clarabel is linked after this crate, so without whole-archive only lld would keep the symbols.
        cc::Build::new()
            .file("src/solver/lapack.c")
            .link_lib_modifier("+whole-archive")
            .compile("bellcone_lapack");
    }
}
