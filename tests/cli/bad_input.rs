//! Bad input gets a clear error, and writes nothing.

use crate::support::*;

/// Each case is a command line, its error's code and a part of its message. The log has one task,
/// and the file `most` is as large as a body may be.
fn assert_each_is_refused(cases: &[(String, &str, &str)]) {
    let world = World::new();
    let req = world.agent("req");
    req.create("");
    req.write("most", vec![b'x'; 1 << 20]);
    for (line, code, cause) in cases {
        assert_has(text(&req.fails(line, 1, code)["error"]), cause);
        let plain = req.run(line).exits(1);
        assert!(plain.stdout.is_empty() && !plain.stderr.is_empty(), "{plain:?}");
    }
    assert_eq!(world.events().len(), 1);
}

#[apply(test!)]
fn bad_options_of_task_create_are_refused() {
    let create = "task create --to-agent w --done d";
    assert_each_is_refused(&[
        (format!("{create} --goal ' '"), "invalid_input", "the goal is empty"),
        (create.to_owned(), "usage", "--goal"),
        (format!("{create} --goal g --goal-file most"), "usage", "cannot be used with"),
        (format!("{create} --goal-file missing.md"), "not_found", "missing.md"),
        (format!("{create} --goal-file ."), "io", "--goal-file ."),
        (format!("{create} --goal-file /dev/zero"), "too_large", "1 MiB"),
        (format!("{create} --goal-file most"), "too_large", "body"),
        (
            format!("{create} --goal g --base-commit main"),
            "invalid_input",
            "--base-commit: 'main' is not a commit id",
        ),
        (format!("{create} --goal g --base-commit ''"), "invalid_input", "--base-commit"),
        (format!("{create} --goal g --branch ''"), "invalid_input", "--branch: the name is empty"),
        (format!("{create} --goal g --id 12"), "invalid_input", "'12'"),
        (format!("{create} --goal g --max-attempts 0"), "invalid_input", "--max-attempts"),
        (format!("{create} --goal g --supersedes 9"), "not_found", "'9'"),
        (format!("{create} --goal g --project {}", "é".repeat(129)), "too_large", "256 bytes"),
        (format!("{create} --goal g --agent 'a\nb'"), "invalid_input", "control character"),
        (format!("{create} --goal g --agent batonlog"), "invalid_input", "reserved"),
        (format!("{create} --goal g --from-agent '*'"), "invalid_input", "reserved"),
        (format!("{create} --goal g --agent a --from-agent b"), "usage", "two agents"),
        ("task create --to-agent w --goal-file - --done-file=-".into(), "usage", "both read stdin"),
    ]);
}

#[apply(test!)]
fn bad_options_of_other_task_commands_are_refused() {
    assert_each_is_refused(&[
        ("task claim 1 --from-agent ''".into(), "invalid_input", "--from-agent"),
        ("task cancel 1 --note --force".into(), "usage", "--note has no text"),
        ("task claim 9".into(), "not_found", "'9'"),
        ("task get ''".into(), "not_found", "no task"),
        ("task get 99999999999999999999".into(), "not_found", "no task"),
        ("task claim 1 --lease 90".into(), "invalid_input", "--lease: '90'"),
        ("task claim 1 --lease 0".into(), "invalid_input", "--lease"),
        ("task reply 1 --note n --status applied".into(), "invalid_input", "--status: 'applied'"),
        ("task reply 1 --note n --attach /dev/zero".into(), "too_large", "64 MiB"),
        (format!("task reply 1 --note n {}", "--attach most ".repeat(257)), "too_large", "256"),
        ("task submit 1 --patch-file /dev/zero".into(), "too_large", "64 MiB"),
        ("task list --state done".into(), "invalid_input", "--state: 'done'"),
        ("task clam 1".into(), "usage", "'clam'"),
        ("task".into(), "usage", "command"),
    ]);
}

#[apply(test!)]
#[only(Sqlite, because = "the command line is refused before a store is opened")]
fn a_text_option_does_not_take_the_next_option_as_its_text() {
    let world = World::new();
    let req = world.agent("req");
    for (start, option) in [
        ("task create --to-agent w --done d", "--goal"),
        ("task create --to-agent w --goal g --done d", "--check"),
        ("chain create c", "--step"),
        ("logstream append --type t --stream s --room r", "--metadata"),
        ("agent-tools task create --type t --description d", "--payload"),
    ] {
        let refused = req.run(&format!("{start} {option} --allow-plain-http")).exits(1);
        assert_has(refused.stdout + &refused.stderr, &format!("{option} has no text"));
    }
    assert!(!world.store.exists());
    let created = req.json("task create --to-agent w --goal=--force --done -x");
    assert_eq!(row(&created, "goal done"), "--force -x");
}

#[apply(test!)]
fn bad_events_are_refused() {
    needs_unix("a command line of 64 KiB");
    let append = "event append --type t --stream s --room r";
    let nested = format!("{}1{}", r#"{"a":"#.repeat(65), "}".repeat(65));
    assert_each_is_refused(&[
        (format!("{append} --metadata '{{'"), "invalid_input", "not valid JSON"),
        (format!("{append} --metadata '[1]'"), "invalid_input", "not a JSON object"),
        (format!("{append} --metadata '{{\"a\": 1 2}}'"), "invalid_input", "not valid JSON"),
        (format!(r#"{append} --metadata '{{"a": "\ud800"}}'"#), "invalid_input", "not valid JSON"),
        (format!("{append} --metadata '{nested}'"), "too_large", "64 levels"),
        (
            format!(r#"{append} --metadata '{{"a": "{}"}}'"#, "x".repeat(65_536)),
            "too_large",
            "64 KiB",
        ),
        (format!("{append} --artifact-id art_gone"), "not_found", "art_gone"),
        (
            "event append --type 'Bad Type' --stream s --room r".into(),
            "invalid_input",
            "--type: 'Bad Type'",
        ),
    ]);
}

#[apply(test!)]
fn bad_ids_filters_artifacts_and_stores_are_refused() {
    assert_each_is_refused(&[
        ("event ack evt_gone".into(), "not_found", "evt_gone"),
        ("event list --since-event-id evt_gone".into(), "not_found", "evt_gone"),
        ("event list --since-created-at 01/02/2026".into(), "invalid_input", "--since-created-at"),
        ("event list --limit 10001".into(), "invalid_input", "--limit: '10001'"),
        ("event list --limit -1".into(), "invalid_input", "--limit: '-1'"),
        ("event wait --timeout-ms -1".into(), "invalid_input", "--timeout-ms: '-1'"),
        ("watch --status open --status nope".into(), "invalid_input", "--status: 'nope'"),
        ("inbox --since evt_gone".into(), "not_found", "evt_gone"),
        ("inbox --since 99".into(), "not_found", "99"),
        ("artifact put --kind note".into(), "invalid_input", "empty"),
        ("artifact put --kind note --file /dev/zero".into(), "too_large", "64 MiB"),
        ("artifact get art_gone".into(), "not_found", "art_gone"),
        ("task list --store most".into(), "invalid_input", "is a file"),
    ]);
}

#[apply(test!)]
#[only(Sqlite, because = "it works on the local store's files")]
fn a_refused_first_write_leaves_no_store() {
    let world = World::new();
    world.agent("req").fails("task create --to-agent w --goal '' --done d", 1, "invalid_input");
    assert!(!world.store.exists());
}

#[apply(test!)]
#[only(Sqlite, because = "it is about git")]
fn a_missing_git_is_named_where_it_is_needed() {
    let world = World::new();
    let (req, wrk) = world.checkouts("touch a");
    req.create("");
    wrk.sh("echo x > a; batonlog task submit 1");
    let gitless = |shell: &Shell| shell.env("PATH", "/nowhere");
    gitless(&req).fails("task create --to-agent w --goal g --done d", 1, "git_missing");
    gitless(&wrk).fails("task submit 1", 1, "git_missing");
    gitless(&req).fails("task apply 1", 1, "git_missing");
    assert_eq!(world.events().len(), 2);
    gitless(&req).create("--project p --branch b --base-commit abcdef1");
    gitless(&req.cd("..")).create("");
}

#[apply(test!)]
#[only(Sqlite, because = "it chooses its own store")]
fn a_url_is_never_taken_for_a_directory_nor_printed() {
    let world = World::new();
    let output = world
        .agent("a")
        .run("event append --type t --stream s --room r --store redis://me:secret@localhost")
        .exits(1);
    assert!(!output.stderr.contains("secret") && !world.root.join("redis:").exists());
}
