#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    bellcone_fuzz::read("p.mps", bytes);
});
