//! The stored header is the one that the code generates. `BELLCONE_ACCEPT=1` writes it again.

#[test]
fn the_header_is_current() {
    let (bindings, mut text) =
        (cbindgen::Builder::new().with_config(cbindgen::Config::from_root_or_default(".")), Vec::new());
    bindings.with_src("src/lib.rs").generate().unwrap().write(&mut text);
    if std::env::var_os("BELLCONE_ACCEPT").is_some() {
        std::fs::write("include/bellcone.h", &text).unwrap();
    }
    assert!(std::fs::read("include/bellcone.h").unwrap() == text, "run this test with BELLCONE_ACCEPT=1");
}
