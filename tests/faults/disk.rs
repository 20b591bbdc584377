//! A disk that is full, or may not be written, gives a clear error and loses nothing.

use std::{fs, io::Write, thread};

use super::{
    checker::patch,
    commands::{ask, list, run, start},
    dice::Dice,
    settings::{given_seed, is_long, program},
};
use crate::support::*;

only!(Sqlite, because = "these faults hit SQLite's files");

const CREATE: &str = "task create --to-agent ann --goal g --done d --no-repo";
const READS: [&str; 4] = ["task list", "inbox", "event list", "verify"];

/// A store with one open task, and the files that the writes send.
fn prepared(world: &World) -> Shell {
    let (shell, mut dice) = (world.agent("ann"), Dice(given_seed().unwrap_or(0)));
    shell.write("patch", patch(1));
    shell.write("large", dice.bytes(600_000));
    ask(&shell, CREATE);
    shell
}

fn events_in(shell: &Shell) -> u64 {
    ask(shell, "verify")["events"].as_u64().unwrap()
}

/// Tries each kind of write with more and more room until it succeeds. `cramped` runs a command with
/// that many KiB free, and then frees the rest. A failure must say that it was for lack of room, and write nothing.
fn squeeze(shell: &Shell, codes: &[&str], cramped: impl Fn(u64, &str) -> Output) {
    let attach = "task reply 1 --note n --attach large";
    let anew = shell.env("BATONLOG_STORE", shell.dir.join("store/new"));
    // The attachment ends in a checkpoint, so the claim finds no write-ahead log and no index of it.
    for (owner, line, step_kib) in [
        (shell, attach, 160),
        (shell, "task claim 1", 16),
        (shell, "task submit 1 --patch-file patch", 32),
        (&anew, &format!("{CREATE} --store store/new"), 32),
    ] {
        fs::create_dir_all(shell.dir.join("store/new")).unwrap();
        let (before, step_kib) = (events_in(owner), if is_long() { 4 } else { step_kib });
        let fits = |room_kib: &u64| {
            let output = cramped(*room_kib, line);
            let has_fitted = output.code == Some(0);
            if !has_fitted {
                let error = output.exits(1).json();
                assert!(codes.contains(&&*text(&error["code"])), "{line}: {error}");
                assert_has(&error["hint"], "disk");
            }
            assert_eq!(
                events_in(owner),
                before + u64::from(has_fitted),
                "{line} in {room_kib} KiB"
            );
            has_fitted
        };
        let needed_kib = (0..2000).step_by(step_kib).find(fits);
        assert!(needed_kib.is_some_and(|kib| kib > 0), "{line} needed {needed_kib:?} KiB");
    }
    assert_eq!(shell.effects(1), "requested - claimed delivered");
}

#[apply(test!)]
fn a_write_past_the_file_size_limit_appends_nothing() {
    let world = World::new();
    let shell = prepared(&world);
    // SQLite does not tell this limit from other failures to write.
    squeeze(&shell, &["disk_full", "storage"], |room_kib, line| {
        let blocks = room_kib * 2;
        shell.spawn_sh(&format!("ulimit -f {blocks}; exec {} --json {line}", program())).finish()
    });
}

#[apply(test!)]
#[needs(SmallDisk)]
fn a_write_to_a_full_disk_appends_nothing() {
    let world = World::new();
    on_a_small_disk(&world, || {
        let shell = prepared(&world);
        squeeze(&shell, &["disk_full"], |room_kib, line| {
            with_room(&world, room_kib, || run(&shell, line))
        });
    });
}

#[apply(test!)]
#[needs(SmallDisk)]
fn on_a_full_disk_reads_work_or_say_why_and_a_failed_copy_is_removed() {
    let world = World::new();
    on_a_small_disk(&world, || {
        let shell = prepared(&world);
        with_room(&world, 0, || READS.map(|read| ask(&shell, read)));
        ask(&shell, "task reply 1 --note n --attach large");
        // After a checkpoint even a reader has to make SQLite's shared memory file.
        with_room(&world, 0, || READS.map(|read| run(&shell, read).failed_with(1, "disk_full")));
        for (copy, check) in [
            ("export --out store/export", "verify store/export"),
            ("backup store/backup", "verify --store store/backup"),
        ] {
            with_room(&world, 200, || run(&shell, copy).failed_with(1, "disk_full"));
            assert_eq!(shell.sh("find store -type f -size +100k"), "store/batonlog.sqlite3");
            ask(&shell, copy);
            assert_eq!(row(&ask(&shell, check), "ok events"), "true 2");
            shell.sh("rm -rf store/export store/backup");
        }
    });
}

#[apply(test!)]
#[needs(SmallDisk)]
fn a_read_only_file_system_is_read_and_never_written() {
    let world = World::new();
    on_a_small_disk(&world, || {
        let shell = prepared(&world);
        check_read_only(&shell, "mount -o remount,ro store", "mount -o remount,rw store");
    });
}

#[apply(test!)]
fn a_store_without_write_permission_is_read_and_never_written() {
    for how in ["-R a-w store", "a-w store/*", "a-w store/batonlog.sqlite3"] {
        let world = World::new();
        let shell = prepared(&world);
        on_its_own_thread(|| {
            obey_permissions();
            check_read_only(&shell, &format!("chmod {how}"), "chmod -R u+w store");
        });
    }
}

#[apply(test!)]
fn a_watcher_that_may_not_write_sees_what_is_written_later() {
    let world = World::new();
    let shell = prepared(&world);
    // This ends in a checkpoint, so the watcher finds no write-ahead log to follow.
    ask(&shell, "task reply 1 --note n --attach large");
    shell.sh("chmod -R a-w store");
    on_its_own_thread(|| {
        obey_permissions();
        let mut watcher = start(&shell, "watch --all --follow --from-start --state-file ''");
        let mut events = watcher.lines().flat_map(|batch| list(&batch["events"]).to_vec());
        assert_eq!(events.nth(1).unwrap()["seq"], 2);
        shell.sh("chmod -R u+w store");
        ask(&shell, "task claim 1");
        assert_eq!(row(&events.next().unwrap(), "seq effect"), "3 claimed");
    });
}

/// Root may write anything, so the processes of this thread do without that power.
fn obey_permissions() {
    #[cfg(target_os = "linux")]
    if rustix::process::geteuid().is_root() {
        const CAP_DAC_OVERRIDE: libc::c_ulong = 1;
        // SAFETY: this takes no pointers.
        assert_eq!(unsafe { libc::prctl(libc::PR_CAPBSET_DROP, CAP_DAC_OVERRIDE) }, 0);
    }
}

/// Once with a write-ahead log, and once after a checkpoint has removed it.
fn check_read_only(shell: &Shell, forbid: &str, allow: &str) {
    for (write, events) in [("task reply 1 --note n --attach large", 1), ("task claim 1", 2)] {
        assert_eq!(shell.dir.join("store/batonlog.sqlite3-wal").exists(), events == 1);
        let before = READS.map(|read| ask(shell, read));
        shell.sh(forbid);
        assert_has(&run(shell, write).failed_with(1, "read_only")["hint"], "writable");
        assert_eq!(READS.map(|read| ask(shell, read)), before, "after {forbid}");
        shell.sh(allow);
        ask(shell, write);
        assert_eq!(events_in(shell), events + 1);
    }
}

/// Fills the disk to within `room_kib` while `work` runs.
fn with_room<T>(world: &World, room_kib: u64, work: impl FnOnce() -> T) -> T {
    let mut ballast = tempfile::tempfile_in(&world.store).unwrap();
    let full = std::iter::repeat_with(|| ballast.write_all(&[1; 1 << 16])).find_map(Result::err);
    assert_eq!(full.unwrap().kind(), std::io::ErrorKind::StorageFull);
    ballast.set_len(ballast.metadata().unwrap().len() - room_kib * 1024).unwrap();
    let outcome = work();
    // Closing is not enough: a process that another test is starting may hold the file until its exec.
    ballast.set_len(0).unwrap();
    outcome
}

/// Runs `test` with a small tmpfs on the store's directory, which only its own processes see.
fn on_a_small_disk(world: &World, test: impl FnOnce() + Send) {
    with_own_mounts(&world.store, test);
}

fn on_its_own_thread(work: impl FnOnce() + Send) {
    thread::scope(|scope| drop(scope.spawn(work)));
}
