//! `init` writes a first project file.

use super::fixture::project;
use crate::support::{stand_in::with_program, *};

only!(Sqlite, because = "`init` opens no log");

#[apply(test!)]
fn the_file_fits_the_tools_that_the_checkout_uses() {
    let package = r#"echo '{"scripts": {"test": "mocha"}}' > package.json"#;
    for (files, tools, setup, checks) in [
        ("touch Cargo.toml Cargo.lock".to_owned(), "cargo", "cargo fetch", "cargo test"),
        (format!("{package}; touch package-lock.json"), "npm", "npm ci", "npm test"),
        (package.into(), "npm", "npm install --no-package-lock", "npm test"),
        (format!("{package}; touch pnpm-lock.yaml"), "pnpm", "pnpm install", "pnpm test"),
        (format!("{package}; touch yarn.lock"), "yarn", "yarn install", "yarn test"),
        (
            "echo '{\"scripts\": {\"test\": \"no test specified\"}}' > package.json".into(),
            "npm",
            "npm",
            "",
        ),
        (
            "touch pyproject.toml uv.lock test_a.py".into(),
            "uv",
            "uv sync",
            ".venv/bin/python -m pytest",
        ),
        ("touch setup.py requirements.txt".into(), "pip", "-r requirements.txt -e .", ""),
        (
            "touch go.mod Cargo.toml Makefile".into(),
            "cargo go",
            "cargo fetch && go mod",
            "cargo test go test ./...",
        ),
        (r"printf 'test:=1\nall check: a\n' > Makefile".into(), "make", "# setup", "make check"),
        ("touch README".into(), "", "# setup", ""),
    ] {
        let world = World::new();
        let (req, _) = world.checkouts(&files);
        let found =
            req.json("init")["tools"].as_array().unwrap().iter().map(text).collect::<Vec<_>>();
        assert_eq!(found.join(" "), tools);
        assert_has(req.read("batonlog.toml"), setup);
        assert_eq!(column(&req.create("--dry-run")["criteria"], "check"), checks, "{files}");
    }
}

#[apply(test!)]
fn it_names_the_agents_and_says_to_commit_the_file() {
    let world = World::new();
    let (req, _) = world.checkouts("mkdir sub; touch sub/a");
    let said = with_program(&req, "codex", "").cd("sub").ok("init");
    assert_has(req.read("batonlog.toml"), "name = \"codex-reviewer\"\nrunner = \"codex\"");
    assert_has(req.ok("doctor"), "is not committed");
    req.sh(&said.lines().filter(|line| line.starts_with("  git ")).collect::<Vec<_>>().join("\n"));
    assert_has(req.ok("doctor"), "batonlog.toml, with 0 checks");
}

#[apply(test!)]
fn it_replaces_nothing_and_needs_a_checkout() {
    let world = World::new();
    let (req, _) = project(&world, "not TOML");
    req.fails("init", 1, "already_exists");
    assert_eq!(req.read("batonlog.toml"), "not TOML");
    req.cd("..").fails("init", 1, "not_a_checkout");
}
