//! SIGKILL in the middle of writes.
//!
//! A kill at a random moment mostly finds a process still starting. So the test holds the write
//! lock until its victim waits for it, lets go, and sends SIGKILL a little later. It stops the victim
//! first, to see how far it had come.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    path::Path,
    thread,
    time::Duration,
};

use rustix::process::{Pid, WaitId, WaitIdOptions, waitid};
use serde_json::Value;

use super::{
    checker::patch,
    commands::{ask, assert_log_is, events_after, list, sha256, start},
    dice::Dice,
    settings::{given_seed, is_long, say},
};
use crate::support::*;

only!(Sqlite, because = "the kills are aimed by SQLite's write lock");

const ROUNDS_IN_A_STORE: usize = 5;

/// How far a victim had come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Landing {
    /// It did not hold the lock yet, which does not count.
    TooEarly,
    /// It held the lock, and the write-ahead log was as before.
    InTransaction,
    /// It had written to the write-ahead log, and had not committed.
    HalfWritten,
    /// It had committed, and still held the lock.
    Committed,
    /// It had let go of the lock, and was waking others, answering or checkpointing.
    Closing,
    /// It had exited, which does not count.
    TooLate,
}

use Landing::*;

/// A command, and all that it must append.
struct Write {
    kind: &'static str,
    line: String,
    /// In alphabetical order.
    effects: String,
    /// The files that become its artifacts.
    files: &'static [&'static str],
}

struct Killer {
    dice: Dice,
    /// For each kind of write, about how long it takes from the lock to the commit.
    aims: BTreeMap<&'static str, Duration>,
    landings: BTreeMap<(&'static str, Landing), usize>,
}

#[apply(test!)]
fn a_killed_write_is_whole_or_absent_and_nothing_acknowledged_is_lost() {
    let wanted = if is_long() { 10_000 } else { 100 };
    let dice = Dice(given_seed().unwrap_or(0));
    let mut killer = Killer { dice, aims: BTreeMap::new(), landings: BTreeMap::new() };
    let places = [InTransaction, HalfWritten, Committed, Closing];
    for store in 0.. {
        // While another process has the database open, the next one does not recover it afresh.
        killer.fill_a_store(store % 2 == 1);
        let is_everywhere = places.iter().all(|place| killer.count(None, &[*place]) > 0);
        if is_everywhere && killer.count(None, &places) >= wanted {
            break;
        }
        assert!(store < wanted / 5, "the kills keep missing:\n{}", killer.table());
    }
    if is_long() {
        say(&killer.table());
    }
}

impl Killer {
    fn fill_a_store(&mut self, is_followed: bool) {
        let (world, mut log) = (World::new(), Vec::new());
        let shell = world.agent("ann");
        fs::create_dir(&world.store).unwrap();
        let line = "event append --type first --stream s --room r".to_owned();
        let first = Write { kind: "first write", line, effects: "-".into(), files: &[] };
        self.kill_and_repeat(&world, &first, &mut log);
        let mut follower = is_followed.then(|| start(&shell, "watch --all --follow --from-start"));
        let batches = follower.as_mut().map(Running::lines);
        for round in 0..ROUNDS_IN_A_STORE {
            // The largest outgrows SQLite's cache, which then spills before the commit.
            let large_bytes = if round == ROUNDS_IN_A_STORE - 1 { 2_500_000 } else { 200_000 };
            shell.write("large", self.dice.bytes(large_bytes));
            shell.write("small", self.dice.bytes(300));
            shell.write("medium", self.dice.bytes(30_000));
            shell.write("patch", patch(round));
            shell.write("text", sha256(self.dice.bytes(8)).repeat(300));
            for write in writes(round) {
                self.kill_and_repeat(&world, &write, &mut log);
            }
        }
        assert_log_is(&shell, &log);
        if let Some(batches) = batches {
            let followed = batches.flat_map(|batch| list(&batch["events"]).to_vec());
            assert!(followed.take(log.len()).eq(log), "the follower saw another log");
        }
    }

    fn kill_and_repeat(&mut self, world: &World, write: &Write, log: &mut Vec<Value>) {
        let (shell, line) = (world.agent("ann"), format!("{} --key k{}", write.line, log.len()));
        let aim = *self.aims.entry(write.kind).or_insert(Duration::from_millis(2));
        let delay = aim * self.dice.below(200) as u32 / 100;
        let (output, was_locked, has_written) =
            strike(&world.store, || start(&shell, &line), delay);
        assert!(matches!(output.code, None | Some(0)), "{output:?}");

        // The first process to find what the victim left is a reader, `verify` or a writer.
        let found = match self.dice.below(3) {
            0 => Some(events_after(&shell, log).len()),
            1 => ask(&shell, "verify")["events"].as_u64().map(|all| all as usize - log.len()),
            _ => None,
        };
        let had_committed = ask(&shell, &line)["replayed"] == true;
        let events = events_after(&shell, log);
        assert!(had_committed || output.bytes.is_empty(), "answered, and lost: {output:?}");
        if let Some(found) = found {
            assert_eq!(found, if had_committed { events.len() } else { 0 }, "half of {line}");
        }
        write.assert_is(&events, &shell);
        log.extend(events);

        let (landing, correction) = match (had_committed, was_locked) {
            _ if output.code.is_some() => (TooLate, 0.6),
            (true, false) => (Closing, 0.75),
            (true, true) => (Committed, 1.0),
            (false, true) if has_written => (HalfWritten, 1.0),
            (false, true) => (InTransaction, 1.25),
            (false, false) => (TooEarly, 1.25),
        };
        self.aims.insert(write.kind, aim.mul_f64(correction));
        *self.landings.entry((write.kind, landing)).or_default() += 1;
    }

    fn count(&self, of_kind: Option<&str>, places: &[Landing]) -> usize {
        let counted = self.landings.iter().filter(|((kind, landing), _)| {
            of_kind.is_none_or(|wanted| wanted == *kind) && places.contains(landing)
        });
        counted.map(|(_, count)| count).sum()
    }

    fn table(&self) -> String {
        let places = [TooEarly, InTransaction, HalfWritten, Committed, Closing, TooLate];
        let line = |kind: Option<&str>| {
            let counts = places.map(|place| format!("{place:?} {:4}", self.count(kind, &[place])));
            format!("{:16} {}\n", kind.unwrap_or("all"), counts.join("  "))
        };
        self.aims.keys().copied().map(Some).chain([None]).map(line).collect()
    }
}

impl Write {
    fn assert_is(&self, events: &[Value], shell: &Shell) {
        let mut effects = Vec::from_iter(events.iter().map(|event| text(&event["effect"])));
        effects.sort();
        assert_eq!(effects.join(" "), self.effects, "{}", self.line);
        // `verify` checks the stored bytes against these digests.
        let stored = events.iter().filter_map(|event| event["detail"]["artifacts"].as_array());
        let given = self.files.iter().map(|name| sha256(fs::read(shell.dir.join(name)).unwrap()));
        let stored = stored.flatten().map(|artifact| text(&artifact["sha256"]));
        assert_eq!(Vec::from_iter(stored), Vec::from_iter(given), "{}", self.line);
        if self.line.ends_with("-file text") {
            let whole = shell.read("text");
            assert!(events.iter().any(|event| text(&event["body"]).contains(&whole)));
        }
    }
}

/// One of each kind, in an order in which the rules allow them all.
fn writes(round: usize) -> Vec<Write> {
    let create = "task create --to-agent ann --done d --no-repo";
    let (a, b, steps) = (format!("a{round}"), format!("b{round}"), "--step s ".repeat(12));
    let chain = format!("chained{}", " requested".repeat(12));
    let attach = "--attach small --attach medium";
    let write =
        |kind, line, effects: &str, files| Write { kind, line, effects: effects.into(), files };
    vec![
        write("create", format!("{create} --id {a} --goal-file text"), "requested", &[]),
        write("create", format!("{create} --id {b} --needs {a} --goal g"), "requested", &[]),
        write("claim", format!("task claim {a}"), "claimed", &[]),
        write("release", format!("task release {a}"), "opened released", &[]),
        write("attach", format!("task reply {a} --note n {attach}"), "-", &["small", "medium"]),
        write("submit", format!("task submit {a} --patch-file patch"), "delivered", &["patch"]),
        write("accept", format!("task accept {a}"), "accepted opened", &[]),
        write(
            "supersede",
            format!("{create} --goal g --supersedes {b}"),
            "requested superseded",
            &[],
        ),
        write("artifact put", "artifact put --kind file --file large".into(), "stored", &["large"]),
        write("chain create", format!("chain create {a} --no-repo {steps}"), &chain, &[]),
        write("result save", format!("result save {a} --content-file text"), "saved", &[]),
    ]
}

/// Kills a process `delay` after the write lock is released to it. Returns how it ended, whether it held the
/// lock, and whether it had changed the write-ahead log.
fn strike(store: &Path, start: impl FnOnce() -> Running, delay: Duration) -> (Output, bool, bool) {
    let [gate, lock] =
        ["gate.lock", "write.lock"].map(|name| File::create(store.join(name)).unwrap());
    let is_taken = |file: &File| file.try_lock().map(|()| file.unlock().unwrap()).is_err();
    let wal = || fs::read(store.join("batonlog.sqlite3-wal")).unwrap_or_default();
    lock.lock().unwrap();
    let victim = start();
    eventually("the victim waits for the lock", || is_taken(&gate));
    let before = wal();
    lock.unlock().unwrap();
    thread::sleep(delay);
    victim.signal(libc::SIGSTOP);
    let stopped_or_gone = WaitIdOptions::STOPPED | WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
    waitid(WaitId::Pid(Pid::from_child(&victim.child)), stopped_or_gone).unwrap();
    let (was_locked, has_written) = (is_taken(&lock), wal() != before);
    victim.signal(libc::SIGKILL);
    (victim.finish(), was_locked, has_written)
}
