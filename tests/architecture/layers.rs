//! Each module of `src/` uses only what the architecture allows.

use std::path::Path;

use crate::support::*;

only!(Sqlite, because = "this test reads source files and opens no log");

fn in_project(dir: &str) -> Shell {
    World::new().unnamed().cd(Path::new(env!("CARGO_MANIFEST_DIR")).join(dir))
}

/// Each module, the modules that it may use, and what only it may touch.
const MODULES: &[(&str, &str, &str)] = &[
    ("error", "", ""),
    ("text", "error", ""),
    ("interrupt", "error", "signal_hook::"),
    ("tls", "", ""),
    ("domain", "error", ""),
    ("db", "error tls domain", "rusqlite:: notify:: tokio_postgres:: tokio::"),
    ("store", "error domain db", "SELECT INSERT DELETE"),
    ("ops", "error domain store", ""),
    ("service", "error domain db store ops", ""),
    ("client", "error text tls domain db ops service", "ureq::"),
    ("api", "error domain ops client", ""),
    ("compat", "error text domain ops", ""),
    ("git", "error interrupt domain", "process::{"),
    ("runner", "error text interrupt domain git", "process::{ stderr()"),
    ("workspace", "error text interrupt domain ops client git runner", ""),
    ("launch", "error text interrupt domain ops client git runner workspace", ""),
    ("view", "text domain ops git workspace launch", ""),
    (
        "mcp",
        "error text interrupt domain ops client workspace view",
        "rmcp:: tokio:: axum:: stdout()",
    ),
    ("hub", "error text interrupt tls domain ops service client mcp", "tokio:: axum:: hyper::"),
    ("setup", "error text domain", "toml_edit:: jsonc_parser::"),
    (
        "cli",
        "error text interrupt domain ops client compat git runner workspace launch view mcp hub setup",
        "clap:: anstream:: indicatif:: stdout() stderr()",
    ),
];

#[apply(test!)]
fn modules_use_only_what_the_architecture_allows() {
    let mut checked = 0;
    for (path, (_, bytes)) in in_project("src").files(true) {
        let module = path.iter().next().unwrap().to_str().unwrap().trim_end_matches(".rs");
        if bytes.is_empty()
            || path.ends_with("tests.rs")
            || ["lib", "main", "fuzz"].contains(&module)
        {
            continue;
        }
        let source = String::from_utf8(bytes).unwrap();
        let (_, may_use, may_touch) =
            MODULES.iter().find(|(name, ..)| *name == module).expect(module);
        for (other, _, own) in MODULES.iter().filter(|(name, ..)| *name != module) {
            let imported = modules_named(&source).contains(other);
            assert!(
                !imported || may_use.split(' ').any(|name| name == *other),
                "{path:?} uses {other}"
            );
            for mark in own.split_whitespace().filter(|mark| !may_touch.contains(mark)) {
                let is_ddl = module == "db" && *other == "store";
                assert!(
                    is_ddl || !source.contains(mark),
                    "{path:?} uses {mark}, which belongs to {other}"
                );
            }
        }
        if module == "domain" {
            let impure =
                ["std::fs", "std::env", "SystemTime", "time::Instant", "getrandom", "::now("];
            assert!(!impure.iter().any(|mark| source.contains(mark)), "{path:?} is not pure");
        }
        checked += 1;
    }
    assert!(checked > MODULES.len());
}

/// The modules that follow `crate::`, alone or in a group.
fn modules_named(source: &str) -> Vec<&str> {
    let mut starts = Vec::new();
    for path in source.split("crate::").skip(1) {
        starts.push(path);
        let mut depth = 0;
        for (at, c) in path.char_indices() {
            depth += i32::from(c == '{') - i32::from(c == '}');
            match (depth, c) {
                (0, _) => break,
                (1, '{' | ',') => starts.push(path[at + 1..].trim_start()),
                _ => {}
            }
        }
    }
    starts.iter().filter_map(|start| start.split(|c: char| !c.is_alphanumeric()).next()).collect()
}
