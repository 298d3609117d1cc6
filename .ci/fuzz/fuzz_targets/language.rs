#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // Other tables draw samples as they are read, which only takes time.
    if bytes.starts_with(b"[program]") {
        bellcone_fuzz::read("p.toml", bytes);
    }
});
