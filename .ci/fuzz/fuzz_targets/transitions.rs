#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let name = if bytes.starts_with(b"PK") { "t.npz" } else { "t.csv" };
    bellcone_fuzz::read_through("p.toml", &format!("mdp.transitions = \"{name}\""), &[name], bytes);
});
