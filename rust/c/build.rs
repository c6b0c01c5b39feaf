//! Names the shared library for the system's loader, and keeps it to the C runtime alone.

use std::env;

fn main() {
    let target = |name: &str| env::var(format!("CARGO_CFG_TARGET_{name}")).unwrap_or_default();
    // The number is the ABI's version. CMakeLists.txt has it too.
    if target("VENDOR") == "apple" {
        println!("cargo::rustc-link-arg-cdylib=-Wl,-install_name,@rpath/libdotboost.0.dylib");
    } else if target("FAMILY") == "unix" {
        println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,libdotboost.so.0");
    }
    if target("OS") == "linux" && target("ENV") == "gnu" {
        // The unwinder, which stops a panic at the boundary, would otherwise come from libgcc_s.
        println!("cargo::rustc-link-lib=static:-bundle,+whole-archive=gcc_eh");
    }
    println!("cargo::rerun-if-changed=build.rs");
}
