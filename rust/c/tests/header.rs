//! The committed header is the one that cbindgen writes.
//!
//! To renew it: `DOTBOOST_WRITE_HEADER=1 cargo test -p dotboost-c`.

use std::{env, fs};

const HEADER: &str = "include/dotboost.h";

#[test]
fn the_header_is_current() {
    let config = cbindgen::Config::from_file("cbindgen.toml").unwrap();
    let bindings = cbindgen::Builder::new().with_config(config).with_src("src/lib.rs").generate();
    let mut written = Vec::new();
    bindings.unwrap().write(&mut written);
    let written = String::from_utf8(written).unwrap();
    if env::var_os("DOTBOOST_WRITE_HEADER").is_some() {
        fs::write(HEADER, &written).unwrap();
    }
    let committed = fs::read_to_string(HEADER).unwrap();
    assert!(committed.lines().eq(written.lines()), "{HEADER} is out of date: see {}", file!());
}
