#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let name = match bytes.first() {
        Some(b'%') => "m.mtx",
        Some(0x93) => "m.npy",
        Some(b'P') => "m.npz",
        _ => "m.csv",
    };
    bellcone_fuzz::read_through("p.toml", &format!("program.data.M = \"{name}\""), &[name], bytes);
});
