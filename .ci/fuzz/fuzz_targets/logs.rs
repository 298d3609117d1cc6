#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let name = if bytes.starts_with(b"PK") { "l.npz" } else { "l.csv" };
    bellcone_fuzz::read_through(
        "p.toml",
        &format!("q_learning = {{ data = \"{name}\", basis = \"tabular\" }}"),
        &[name],
        bytes,
    );
});
