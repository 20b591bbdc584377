//! The source keeps the shape that `docs/architecture.md` describes.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

use super::paths::{SourceFile, is_within};
use crate::support::*;

only!(Sqlite, because = "these tests read source files and open no log");

/// Each layer, and the layers that it may import besides `domain` and `system`.
const LAYERS: &[(&str, &str)] = &[
    ("domain", ""),
    ("replacement", ""),
    ("system", ""),
    ("engine::tls", ""),
    ("engine::db", "engine::tls"),
    ("engine::store", "engine::db"),
    ("engine::ops", "engine::store"),
    ("engine::service", "engine::db engine::store engine::ops"),
    ("client", "replacement engine::tls engine::db engine::ops engine::service"),
    ("process", ""),
    ("checkout", "engine::ops client process"),
    ("fleet", "engine::ops client process checkout"),
    ("frontend::view", "engine::ops client checkout fleet"),
    ("frontend::mcp", "engine::ops client process checkout frontend::view"),
    ("compat", "engine::ops client frontend::view frontend::mcp"),
    ("frontend::tool_sets", "compat frontend::mcp"),
    ("frontend::setup", "replacement"),
    (
        "frontend::hub",
        "engine::tls engine::ops engine::service client process compat frontend::view \
         frontend::mcp frontend::tool_sets",
    ),
    ("frontend::cli", "replacement engine::ops client process checkout fleet compat frontend"),
    ("api", "engine::ops client compat frontend::view"),
];

/// Libraries and system calls, each with the only modules that may use it.
const RESERVED: &[(&str, &str)] = &[
    ("rusqlite", "engine::db compat::mempalace"),
    ("tokio_postgres", "engine::db"),
    ("notify", "engine::db"),
    ("tokio", "engine::db frontend::mcp frontend::hub"),
    ("ureq", "client"),
    ("ssh_key", "domain::signing client::signing_key client::ssh_agent"),
    ("landlock", "process::sandbox"),
    ("signal_hook", "process"),
    ("std::os", "system process::group process::sandbox"),
    ("libc", "system process::group process::sandbox"),
    ("rustix", "system process::group process::sandbox"),
    ("windows_sys", "system"),
    ("std::process::Command", "system process checkout fleet::runner"),
    ("rmcp", "frontend::mcp"),
    ("axum", "frontend::mcp frontend::hub"),
    ("hyper", "frontend::hub"),
    ("toml_edit", "frontend::setup checkout::key_patterns checkout::plan checkout::project"),
    ("regex_lite", "checkout::key_patterns"),
    ("jsonc_parser", "frontend::setup checkout::plan"),
    ("pulldown_cmark", "checkout::plan"),
    ("clap", "frontend::cli"),
    ("indicatif", "frontend::cli"),
    ("std::io::stdout", "system frontend::cli frontend::mcp"),
    ("std::io::stderr", "frontend::cli process"),
    ("println!", ""),
    ("eprintln!", ""),
    ("print!", ""),
    ("eprint!", ""),
    ("dbg!", ""),
];

/// All that `domain` may use of the standard library and of other crates.
const PURE: &str = "std::borrow std::cell std::cmp std::collections std::error std::fmt \
    std::io::Error std::io::ErrorKind std::iter std::mem std::ops std::result std::str \
    base64 encoding_rs glob jiff percent_encoding schemars serde serde_json serde_path_to_error sha2 \
    ssh_key strsim unicode_width";

/// The options that every front end takes in the same form. Hints outside `domain` may spell them.
const STORE_OPTIONS: [&str; 3] = ["store", "token-file", "allow-plain-http"];

const REPLACED_TOOLS: [&str; 4] = ["mempalace", "rp1", "opencode", "proof-loop"];

#[apply(test!)]
fn the_source_keeps_to_its_layers() {
    let faults: Vec<_> = sources().iter().flat_map(faults_in).collect();
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}

#[apply(test!)]
fn each_systems_code_is_in_one_place() {
    let src = World::new().unnamed().cd(Path::new(env!("CARGO_MANIFEST_DIR")).join("src"));
    let found = src.sh("grep -rlE 'cfg.*(unix|windows|target_os)|canonicalize\\(' .");
    let homes = ["./system/", "./process/group/", "./process/sandbox/"];
    let strays: Vec<_> =
        found.lines().filter(|file| !homes.iter().any(|it| file.starts_with(it))).collect();
    assert_eq!(strays, [""; 0]);
}

#[apply(test!)]
fn no_files_import_each_other_in_a_circle() {
    assert_eq!(find_circle(&sources()), None);
}

#[apply(test!)]
fn the_check_of_the_layers_finds_each_kind_of_fault() {
    for (file, source, fault) in [
        ("domain/a.rs", "use std::{env, fs};", "std::env is not pure"),
        ("domain/a.rs", "use std::{fmt, fs as files};", "std::fs is not pure"),
        ("domain/a.rs", "fn f() { std::time::Instant::now(); }", "is not pure"),
        ("domain/a.rs", "use jiff::Timestamp; fn f() { Timestamp::now(); }", "is not pure"),
        ("domain/a.rs", "fn f() { ulid::Ulid::generate(); }", "is not pure"),
        ("domain/a.rs", "fn f() { println!(); }", "may not use println!"),
        ("domain/a/b.rs", "use super::super::super::engine::store::Reader;", "may not import"),
        ("domain/a.rs", "/// As MemPalace has it.\nfn f() {}", "names mempalace"),
        ("domain/a.rs", r#"const A: &str = "Add --force.";"#, "spells an option"),
        ("engine/ops/a.rs", r#"const A: &str = "Run `batonlog inbox`.";"#, "spells a command"),
        ("client/a.rs", r#"const A: &str = "--state-file is wrong";"#, "spells an option"),
        ("engine/ops/a.rs", r#"const A: &str = "SELECT 1";"#, "has SQL"),
        ("engine/ops/a.rs", "use crate::{domain::Task, client::Client};", "may not import"),
        ("client/a.rs", "use std::process::{Command, Stdio};", "may not use"),
        ("client/a.rs", "use std::io; fn f() { vec![io::stdout()]; }", "may not use"),
        ("misc.rs", "", "is in no layer"),
    ] {
        assert_has(faults_in(&SourceFile::parse(file, source)).join("\n"), fault);
    }
}

#[apply(test!)]
fn the_check_for_circles_follows_re_exports_and_inline_paths() {
    let circle = |files: [(&str, &str); 3]| {
        find_circle(&files.map(|(name, source)| SourceFile::parse(name, source)))
    };
    let top = ("a/mod.rs", "mod b; mod c; pub use self::{b::B, c::C};");
    assert_eq!(circle([top, ("a/b.rs", "use super::c::C;"), ("a/c.rs", "")]), None);
    assert!(circle([top, ("a/b.rs", "use super::C;"), ("a/c.rs", "")]).is_some());
    let inline = ("a/c.rs", "fn f() { crate::a::b::g(); }");
    assert!(circle([top, ("a/b.rs", "use super::c::C;"), inline]).is_some());
}

/// Every file of `src/`, except for the crate's roots and the files of unit tests.
fn sources() -> Vec<SourceFile> {
    let src = World::new().unnamed().cd(Path::new(env!("CARGO_MANIFEST_DIR")).join("src"));
    let mut sources = Vec::new();
    for (path, (_, bytes)) in src.files(true) {
        let name = path.to_str().unwrap();
        let is_root = ["lib.rs", "main.rs"].contains(&name);
        if name.ends_with(".rs") && !is_root && !name.ends_with("/tests.rs") {
            sources.push(SourceFile::parse(name, str::from_utf8(&bytes).unwrap()));
        }
    }
    assert!(sources.len() > LAYERS.len());
    sources
}

fn faults_in(file: &SourceFile) -> Vec<String> {
    let module = file.module();
    let is_in = |layers: &str| is_in_any(&module, layers);
    let Some((layer, may_import)) = LAYERS.iter().find(|(layer, _)| is_in(layer)) else {
        let holds_layers = ["engine/mod.rs", "frontend/mod.rs"].contains(&&*file.name);
        return Vec::from_iter((!holds_layers).then(|| format!("{} is in no layer", file.name)));
    };
    let mut faults = Vec::new();
    for path in &file.paths {
        let basics = if is_in("domain") { "domain" } else { "domain system" };
        if is_within(path, "crate") && !is_in_any(path, &format!("{basics} {layer} {may_import}")) {
            faults.push(format!("{layer} may not import {path}"));
        }
        if RESERVED.iter().any(|(name, users)| is_within(path, name) && !is_in(users)) {
            faults.push(format!("{layer} may not use {path}"));
        }
        if is_in("domain") && !is_pure(path) {
            faults.push(format!("{path} is not pure"));
        }
    }
    for text in file.strings.iter().filter(|text| text.starts_with(['"', 'r'])) {
        let has_sql = ["SELECT ", "INSERT ", "DELETE "].iter().any(|word| text.contains(word));
        if has_sql && !is_in("engine::db engine::store compat::mempalace") {
            faults.push(format!("{text} has SQL, which belongs in the store"));
        }
        if text.contains("`batonlog ") && is_in("domain engine client process checkout") {
            faults.push(format!("{text} spells a command; use a NextStep"));
        }
        let spells_option =
            |name: &str| is_in("domain") || !STORE_OPTIONS.iter().any(|it| name.starts_with(it));
        let mut options = text
            .split([' ', '"', '(', '`'])
            .filter_map(|word| word.strip_prefix("--"))
            .filter(|name| name.starts_with(char::is_alphabetic));
        if options.any(spells_option) && is_in("domain engine client") {
            faults.push(format!("{text} spells an option; use phrase::option"));
        }
    }
    if is_in("domain engine client") {
        let text = file.text.to_lowercase();
        let named = REPLACED_TOOLS.iter().filter(|tool| text.contains(*tool));
        faults.extend(named.map(|tool| format!("it names {tool}, which belongs in compat")));
    }
    faults.iter().map(|fault| format!("{}: {fault}", file.name)).collect()
}

/// `layers` are paths from the crate's root, with spaces between them.
fn is_in_any(path: &str, layers: &str) -> bool {
    layers.split_whitespace().any(|layer| is_within(path, &format!("crate::{layer}")))
}

fn is_pure(path: &str) -> bool {
    let root = path.split("::").next().unwrap();
    let declares_root = |line: &str| line.replace('-', "_").starts_with(&format!("{root} = "));
    let is_external = root == "std" || include_str!("../../Cargo.toml").lines().any(declares_root);
    let is_allowed = PURE.split_whitespace().any(|pure| is_within(path, pure));
    !path.ends_with("::now") && (is_allowed || !is_external)
}

/// Some modules that import each other in a circle, if any do.
fn find_circle(files: &[SourceFile]) -> Option<Vec<String>> {
    let modules: BTreeSet<_> = files.iter().map(SourceFile::module).collect();
    let defining = |path: &String| modules.iter().rfind(|module| is_within(path, module));
    let mut imports: BTreeMap<String, BTreeSet<&String>> = BTreeMap::new();
    for file in files {
        let others = file.paths.iter().filter_map(defining).filter(|it| **it != file.module());
        imports.insert(file.module(), others.collect());
    }
    // A module that imports nothing that is left cannot be part of a circle.
    while let Some(leaf) = imports
        .iter()
        .find(|(_, imported)| imported.iter().all(|it| !imports.contains_key(*it)))
        .map(|(module, _)| module.clone())
    {
        imports.remove(&leaf);
    }
    let mut trail = vec![imports.keys().next()?.clone()];
    loop {
        let next = imports[trail.last().unwrap()].iter().find(|it| imports.contains_key(**it))?;
        if let Some(start) = trail.iter().position(|seen| seen == *next) {
            return Some(trail.split_off(start));
        }
        trail.push((*next).clone());
    }
}
