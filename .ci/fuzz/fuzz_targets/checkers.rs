#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (keys, files) = match bytes.contains(&b'@') {
        true => ("transitions = \"m.drn\"", &["m.drn"][..]),
        false => (
            "transitions = \"m.tra\", labels = \"m.lab\", rewards = [\"m.srew\", \"m.trew\"]",
            &["m.tra", "m.lab", "m.srew", "m.trew"][..],
        ),
    };
    bellcone_fuzz::read_through("p.toml", &format!("mdp = {{ {keys}, sense = \"minimize\" }}"), files, bytes);
});
