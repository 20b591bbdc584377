//! The proof loop's task folders.

use serde_json::{Value, json};

use crate::support::*;

/// Rewrites a folder's two JSON files with these statuses for AC1, AC2…
fn judge(folder: &Shell, overall: &str, criteria: &[(&str, &str)]) {
    let list: Vec<_> = (1..).zip(criteria).map(|(n, (status, reason))| json!({"id": format!("AC{n}"), "status": status, "reason": reason, "text": "", "proof": [], "gaps": []})).collect();
    for (file, overall_key, list_key) in [
        ("evidence.json", "overall_status", "acceptance_criteria"),
        ("verdict.json", "overall_verdict", "criteria"),
    ] {
        let mut document: Value = serde_json::from_str(&folder.read(file)).unwrap();
        (document[overall_key], document[list_key]) = (json!(overall), json!(list));
        folder.write(file, document.to_string());
    }
}

fn folder(world: &World, id: &str) -> (Shell, Shell) {
    let (req, _) = world.checkouts("mkdir sub; touch sub/a");
    req.cd("sub").ok(&format!("proof init --task-id {id} --task-text 'Harden it'"));
    (req.clone(), req.cd(format!(".agent/tasks/{id}")))
}

#[apply(test!)]
#[only(Sqlite, because = "it opens no log")]
fn status_reports_missing_files_and_criteria_that_do_not_pass() {
    let world = World::new();
    let (req, folder) = folder(&world, "feature-auth-hardening");
    judge(
        &folder,
        "FAIL",
        &[("PASS", "fine"), ("FAIL", "the suite fails"), ("UNKNOWN", "no screenshot")],
    );
    folder.sh("rm raw/test-integration.txt");
    let expected = json!({
        "repo_root": req.dir, "task_id": "feature-auth-hardening", "task_dir": folder.dir, "exists": true, "init_in_progress": false,
        "required_files_present": {
            "spec.md": true, "evidence.md": true, "evidence.json": true, "verdict.json": true, "problems.md": true, "raw/build.txt": true,
            "raw/test-unit.txt": true, "raw/test-integration.txt": false, "raw/lint.txt": true, "raw/screenshot-1.png": true,
        },
        "evidence_overall_status": "FAIL", "verdict_overall_status": "FAIL",
        "non_pass_criteria": [{"id": "AC2", "status": "FAIL", "reason": "the suite fails"}, {"id": "AC3", "status": "UNKNOWN", "reason": "no screenshot"}],
    });
    let status = || {
        req.cd("..")
            .run("proof status --task-id feature-auth-hardening --repo-root shop/sub")
            .exits(0)
            .json()
    };
    assert_eq!(status(), expected);

    let lower = format!("\u{feff}{}", folder.read("verdict.json").replace("FAIL", "fail"));
    folder
        .write("verdict.json", lower.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    assert_eq!(status(), expected);
    folder.sh("echo '{' > verdict.json; rm evidence.json");
    assert_eq!(row(&status(), "evidence_overall_status non_pass_criteria"), "- []");
    assert!(text(&status()["verdict_overall_status"]).starts_with("PARSE_ERROR: "));
    assert_eq!(req.json("proof status --task-id nothing")["exists"], false);
    assert!(!world.store.exists());
}

#[apply(test!)]
#[only(Sqlite, because = "it opens no log")]
fn init_fills_only_what_is_missing_and_only_inside_the_folder() {
    let world = World::new();
    let (req, folder) = folder(&world, "t");
    assert_has(folder.read("spec.md"), "Harden it");
    assert_eq!(req.sh("git status --short"), "?? .agent/");
    folder.sh("echo mine > spec.md; rm problems.md evidence.md; ln -s ../../../sub/a evidence.md");
    assert_eq!(
        req.json("proof init --task-id t")["created_files"],
        json!([folder.dir.join("problems.md")])
    );
    assert_eq!(folder.read("spec.md"), "mine\n");
    req.ok("proof init --task-id t --force");
    assert!(folder.read("spec.md").contains("AC1") && req.read("sub/a").is_empty());

    for (line, code) in [
        ("--task-id ../x", "invalid_input"),
        ("--task-id .", "invalid_input"),
        ("--task-id u --task-file gone", "not_found"),
    ] {
        req.run(&format!("proof init {line}")).failed_with(1, code);
    }
    assert_eq!(req.sh("ls .agent/tasks"), "t");
}

#[apply(test!)]
#[only(Sqlite, because = "it opens no log")]
fn validate_checks_the_format_and_strict_requires_every_criterion_to_pass() {
    let world = World::new();
    let (req, folder) = folder(&world, "t");
    let errors = |options: &str, exit| {
        req.run(&format!("proof validate --task-id t {options}")).exits(exit).json()["errors"]
            .to_string()
    };
    assert_eq!(errors("", 0), "[]");
    assert_has(errors("--strict", 1), "AC1 is UNKNOWN");
    judge(&folder, "PASS", &[]);
    assert_has(errors("--strict", 1), "no criteria");
    judge(&folder, "pass", &[("PASS", ""), ("pass", "")]);
    assert_eq!(errors("--strict", 0), "[]");
    folder.write("verdict.json", folder.read("verdict.json").replace("AC2", "AC3"));
    assert_has(errors("--strict", 1), "same criteria");

    folder.write(
        "verdict.json",
        r#"{"task_id": "u", "overall_verdict": "OK", "criteria": [{"id": "AC1"}]}"#,
    );
    for cause in [
        "commands_run is missing",
        "task_id is",
        "not PASS, FAIL or UNKNOWN",
        "criteria[0] lacks the key status",
    ] {
        assert_has(errors("", 1), cause);
    }
    req.ok("proof init --task-id t --force");
    folder.sh("rm raw/lint.txt; touch .init-in-progress");
    let report = req.run("proof validate --task-id t").exits(1).json();
    assert_eq!(
        (row(&report, "valid init_in_progress"), &report["missing_files"]),
        ("false true".into(), &json!([folder.dir.join("raw/lint.txt")]))
    );
}

#[apply(test!)]
fn record_attaches_a_folders_files_and_results() {
    let world = World::new();
    let (req, folder) = folder(&world, "t");
    req.create("--id t --criterion a --criterion b");
    let wrk = world.as_agent("wrk", &req);
    wrk.ok("task reply t --status ready --note done");
    judge(&folder, "PASS", &[("PASS", "seen"), ("PASS", "seen")]);
    folder.sh("echo private > ~/outside; ln -s ~/outside raw/link");
    wrk.ok("proof record t");
    assert_eq!(
        row(&req.json("task status t"), "evidence_overall_status verdict_overall_status"),
        "PASS UNKNOWN"
    );
    assert_eq!(req.json("proof record --task-id t")["criteria"][1]["verdict"]["reason"], "seen");
    let attached = world.events().last().unwrap()["detail"]["artifacts"].clone();
    assert!(
        attached.as_array().unwrap().len() == 10
            && column(&attached, "name").contains("raw/screenshot-1.png")
    );

    judge(&folder, "PASS", &[("PASS", ""); 3]);
    assert_has(&req.fails("proof record t", 1, "invalid_input")["error"], "no criterion 'AC3'");
    folder.write("verdict.json", "{\"criteria\": ");
    assert_has(
        &req.fails("proof record t", 1, "invalid_input")["error"],
        "verdict.json: it is not valid JSON",
    );
    req.ok("task accept t");
}
