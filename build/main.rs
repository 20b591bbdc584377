//! Has the linker put the functions that short commands run side by side.
//!
//! Linux maps a program 64 KiB at a time, as it is touched. Scattered over the whole binary, those
//! functions bring in most of it. A name in `hot.txt` that no longer exists does no harm.

use std::{
    env, fs,
    io::{self, Write},
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build");
    if variable("PROFILE") != "release" || variable("CARGO_CFG_TARGET_OS") != "linux" {
        return Ok(());
    }
    let sections: String =
        include_str!("hot.txt").lines().map(|name| format!("*(.text.{name})\n")).collect();
    let script = PathBuf::from(variable("OUT_DIR")).join("hot.ld");
    fs::write(
        &script,
        format!("SECTIONS {{ .text.hot : {{\n{sections}}} }} INSERT BEFORE .text;"),
    )?;
    if linker_takes(&script).unwrap_or(false) {
        println!("cargo::rustc-link-arg-bins=-T{}", script.display());
    }
    Ok(())
}

/// Some linkers, such as mold and gold, do not.
fn linker_takes(script: &Path) -> io::Result<bool> {
    let mut rustc = Command::new(variable("RUSTC"));
    rustc.args(["-", "--target", &variable("TARGET"), "-o"]).arg(script.with_file_name("probe"));
    rustc.args(variable("CARGO_ENCODED_RUSTFLAGS").split('\x1f').filter(|flag| !flag.is_empty()));
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    rustc.arg(format!("-Clink-arg=-T{}", script.display()));
    let mut rustc = rustc.stdin(Stdio::piped()).stdout(Stdio::null()).spawn()?;
    rustc.stdin.take().map(|mut source| source.write_all(b"fn main() {}")).transpose()?;
    Ok(rustc.wait()?.success())
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_default()
}
