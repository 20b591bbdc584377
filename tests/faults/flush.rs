//! A killed process loses nothing that it gave the kernel, so kills say nothing of a power cut.
//! What can be seen, with strace, is that the flush comes before the answer.

use super::{checker::patch, commands::ask, dice::Dice, settings::program};
use crate::support::*;

only!(Sqlite, because = "these tests trace the flushes of SQLite's files");

const CREATE: &str = "task create --to-agent ann --goal g --done d --no-repo";

fn traced(shell: &Shell, options: &str, line: &str) -> Output {
    shell
        .spawn_sh(&format!("exec strace -y -o trace {options} {} --json {line}", program()))
        .finish()
}

#[apply(test!)]
#[needs(Strace)]
fn the_write_ahead_log_is_flushed_before_the_answer() {
    let world = World::new();
    let shell = world.agent("ann");
    shell.write("patch", patch(1));
    shell.write("large", Dice(0).bytes(3 << 20));
    for line in [
        CREATE,
        "task claim 1 --key k",
        // The first writer may have died between its commit and its flush.
        "task claim 1 --key k",
        "task submit 1 --patch-file patch",
        "artifact put --kind file --file large",
        "task accept 1",
    ] {
        traced(&shell, "-e trace=write,pwrite64,fsync,fdatasync", line).exits(0);
        let trace = shell.read("trace");
        let (before_answer, _) = trace.split_once("\nwrite(1<").expect("an answer");
        let is_on_wal = |call: &&str| call.contains("/store/batonlog.sqlite3-wal>");
        let last = before_answer.lines().rfind(is_on_wal).unwrap_or("nothing");
        assert!(last.contains("sync(") && last.ends_with("= 0"), "{line} answered after {last}");
    }
}

#[apply(test!)]
#[needs(Strace)]
fn what_apply_wrote_is_flushed_before_the_log_says_so() {
    let world = World::new();
    let (req, wrk) = world.checkouts("mkdir src; echo 1 > src/a");
    req.create("");
    wrk.sh("echo 2 > src/a; batonlog task submit 1");
    let line = "task apply 1 --commit";
    let script =
        format!("exec strace -fy -o ../trace -e trace=fsync,fdatasync {} {line}", program());
    req.spawn_sh(&script).finish().exits(0);
    let trace = req.read("../trace");
    let (before_log, _) = trace.rsplit_once("batonlog.sqlite3-wal>").expect("a flush of the log");
    let dir = format!("{}/src>", req.dir.display());
    for flushed in ["/new/src/a>", &dir, "/.git/objects/", "/.git/refs/heads/"] {
        assert_has(before_log, flushed);
    }
}

#[apply(test!)]
#[needs(Strace)]
fn an_apply_whose_directory_cannot_be_flushed_is_undone() {
    let world = World::new();
    let (req, wrk) = world.checkouts("mkdir src; echo 1 > src/a");
    req.create("");
    wrk.sh("echo 2 > src/a; batonlog task submit 1");
    let fault = r#"-P "$PWD/src" -e inject=fsync:error=EIO"#;
    assert_has(&traced(&req, fault, "task apply 1").exits(1).json()["error"], "flush");
    assert_eq!([req.state(1), req.read("src/a")], ["ready", "1\n"]);
}

/// What was written before a flush failed may still be found, and taken for a commit.
#[apply(test!)]
#[needs(Strace)]
fn a_flush_that_fails_is_not_acknowledged_and_may_be_repeated() {
    let world = World::new();
    let shell = world.agent("ann");
    ask(&shell, CREATE);
    for (fault, tasks) in [("EIO", 2), ("ENOSPC", 3)] {
        let line = format!("{CREATE} --key {fault}");
        let output = traced(&shell, &format!("-e inject=fsync,fdatasync:error={fault}"), &line);
        let error = output.failed_with(1, "storage");
        assert_eq!(error["perhaps_written"], true, "{error}");
        assert_eq!(ask(&shell, &line)["number"], tasks);
        assert_eq!(row(&ask(&shell, "verify"), "ok events"), format!("true {tasks}"));
    }
}
