//! Gives the program on Windows the 8 MiB of stack that it has elsewhere. Windows's default of 1 MiB is
//! too little for the deepest input that the parsers accept.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("CARGO_CFG_TARGET_ENV").is_ok_and(|it| it == "msvc") {
        println!("cargo::rustc-link-arg-bins=/STACK:{}", 8 << 20);
    }
}
