//! `--read-only` for a program that has no such mode of its own.

use super::stage::{Stage, outcome, work_line};
use crate::support::{stand_in::with_program, *};

only!(Sqlite, because = "these tests are about child processes");

#[apply(test!)]
#[needs(Bubblewrap)]
fn any_program_is_kept_from_writing_to_the_worktree_and_the_checkout() {
    let stage = Stage::new("");
    let (checkout, before) = (stage.wrk.dir.display(), stage.wrk.files(false));
    let script = format!("touch b.txt {checkout}/b.txt; git branch mine; touch ~/own; cat a.txt");
    let report = stage.work_as("command", "--read-only", &script, 0);
    assert_eq!(
        (outcome(&report), row(&report, "state result")),
        ("answered".into(), "ready one".into())
    );
    assert!(before == stage.wrk.files(false) && stage.home("own").is_empty());
    assert_eq!(stage.wrk.sh("git branch --list mine"), "");
}

#[apply(test!)]
fn where_nothing_can_stop_a_write_the_run_fails() {
    let mut stage = Stage::new("");
    stage.wrk = with_program(&stage.wrk, "bwrap", "exit 1");
    let report = stage.work_as("command", "--read-only", "touch b.txt; echo Fine", 1);
    assert_eq!(outcome(&report), "undeliverable b.txt");
    assert_has(&report["warnings"], "nothing stops agent from writing");
    assert_has(&report["run"]["reason"], "changed files in spite of --read-only");
}

#[apply(test!)]
fn options_that_contradict_each_other_are_refused() {
    let stage = Stage::new("");
    for options in [
        "--runner claude --read-only --allow-edits",
        "--runner acp --read-only --allow-commands -- true",
        "--runner command --allow-commands -- true",
        "--runner acp",
    ] {
        stage.wrk.run(&work_line(options)).failed_with(1, "usage");
    }
    assert_eq!(stage.req.effects(1), "requested");
}

#[apply(test!)]
fn opencode_ignores_the_repositorys_settings_only_when_it_is_read_only() {
    let script = "echo $1 $OPENCODE_DISABLE_PROJECT_CONFIG >> ~/env";
    for (options, expected) in [("--read-only", "debug 1\nrun 1\n"), ("", "debug\nrun\n")] {
        let stage = Stage::new("");
        stage.work_as("opencode", options, script, 1);
        assert_eq!(stage.home("env"), expected);
    }
}
