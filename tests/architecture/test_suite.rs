//! No test can be written in a way that the runner would pass over in silence.

use std::path::Path;

use crate::support::*;

only!(Sqlite, because = "these tests read source files and open no log");

/// The text of each Rust file, by its path from `tests/`.
fn sources() -> Vec<(String, String)> {
    let tests = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests");
    let mut sources = Vec::new();
    let mut dirs = vec![tests.clone()];
    while let Some(dir) = dirs.pop() {
        for path in dir.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
            if path.is_dir() && !path.ends_with("node_modules") {
                dirs.push(path);
            } else if path.extension().is_some_and(|extension| extension == "rs") {
                let name = path.strip_prefix(&tests).unwrap().to_str().unwrap().to_owned();
                sources.push((name, std::fs::read_to_string(path).unwrap()));
            }
        }
    }
    assert!(sources.iter().any(|(name, _)| name == "architecture/test_suite.rs"));
    sources
}

/// Without Rust's own test runner, the compiler drops such a function and gives no warning.
#[apply(test!)]
fn no_test_uses_the_standard_attribute() {
    for (name, source) in sources() {
        let is_standard = |line: &str| {
            let attribute = line.trim().strip_prefix("#[").unwrap_or_default();
            attribute.split(['(', ']']).next().unwrap().rsplit("::").next() == Some("test")
        };
        assert!(!source.lines().any(is_standard), "{name}: write #[apply(test!)] instead");
    }
}

#[apply(test!)]
fn every_file_is_compiled() {
    let sources = sources();
    for (name, _) in sources.iter().filter(|(name, _)| name != "main.rs") {
        let module = name.trim_end_matches(".rs").trim_end_matches("/mod");
        let (parent, module) = match module.rsplit_once('/') {
            Some((dir, module)) => (format!("{dir}/mod.rs"), module),
            None => ("main.rs".to_owned(), module),
        };
        let declaration = format!("mod {module};");
        let declares = |line: &str| line.trim_start_matches("pub ") == declaration;
        let is_declared =
            sources.iter().any(|(name, source)| *name == parent && source.lines().any(declares));
        assert!(is_declared, "add `{declaration}` to tests/{parent}");
    }
}
