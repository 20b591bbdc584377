//! A waiting command that has outlived its session takes nothing from the next session.

use std::{
    os::unix::process::CommandExt,
    process::{Child, Stdio},
};

use crate::support::*;

const NOTE: &str = "event append --type note --stream s --room r --to-agent wrk";

/// A shell that stands for a session. Dropping this ends all that the session left behind.
struct Session(Child);

impl Session {
    /// Runs `script` in the background, with its output in the file `unread`.
    fn start(shell: &Shell, script: &str) -> Self {
        let script =
            format!("batonlog() {{ exec \"$BINARY\" \"$@\"; }}; {script} >unread 2>&1 & wait");
        let mut command =
            shell.env("BINARY", BINARY).program_with_hang_ups("/bin/sh", libc::SIG_DFL);
        command.args(["-c", &script]).stdout(Stdio::null()).process_group(0);
        Self(command.spawn().unwrap())
    }

    /// Starts a session, and kills its shell once the script is listening.
    fn killed(world: &World, script: &str) -> Self {
        let mut session = Self::start(&world.agent("wrk"), script);
        world.await_listening("wrk", true);
        session.0.kill().unwrap();
        session.0.wait().unwrap();
        session
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        // SAFETY: this only sends a signal, to the process group that `start` made.
        unsafe { libc::killpg(self.0.id() as i32, libc::SIGKILL) };
        let _ = self.0.wait();
    }
}

fn await_output(shell: &Shell, file: &str, wanted: &str) {
    let has_it = |text: String| text.contains(wanted);
    eventually(wanted, || std::fs::read_to_string(shell.dir.join(file)).is_ok_and(has_it));
}

/// Sends two notes, each once the last has been printed. The watch has then saved its position
/// after the first, if it is going to.
fn send_two(req: &Shell, file: &str) {
    for _ in 0..2 {
        await_output(req, file, &text(&req.json(NOTE)["id"]));
    }
}

fn watched(shell: &Shell, options: &str) -> String {
    column(&shell.run(&format!("watch --json --timeout 0 {options}")).json()["events"], "seq")
}

#[apply(test!)]
fn an_orphaned_watch_keeps_printing_but_leaves_the_cursor_and_stops_listening() {
    let mut scripts = vec!["batonlog watch --follow"];
    if cfg!(target_os = "linux") {
        // The watch's own parent outlives the session too.
        scripts.push("{ (batonlog watch --follow); true; }");
    }
    for script in scripts {
        let world = World::new();
        let (req, wrk) = world.pair();
        let _session = Session::killed(&world, script);
        send_two(&req, "unread");
        assert_eq!(watched(&wrk, ""), "1 2");
        assert_eq!(wrk.read("unread").matches("--state-file").count(), 1);
        world.await_listening("wrk", false);
    }
}

#[apply(test!)]
#[only(Sqlite, because = "it is about child processes")]
fn a_watch_whose_session_lives_or_that_has_a_state_file_moves_its_cursor() {
    let world = World::new();
    let (req, wrk) = world.pair();
    let session = Session::start(&wrk, "batonlog watch --follow");
    send_two(&req, "unread");
    assert!(!watched(&wrk, "").contains('1'));
    drop(session);
    world.await_listening("wrk", false);

    let _session = Session::killed(&world, "batonlog watch --follow --state-file own.json");
    await_output(&wrk, "own.json", &text(&req.json(NOTE)["id"]));
    assert_eq!(watched(&wrk, ""), "3");
}

#[apply(test!)]
#[only(Sqlite, because = "it is about child processes")]
fn an_orphaned_command_leaves_the_events_to_others_and_is_not_given_them_twice() {
    let world = World::new();
    let (req, wrk) = world.pair();
    let exec = "--exec 'cat >> news'";
    let session = Session::killed(&world, &format!("batonlog watch {exec}"));
    let id = text(&req.json(NOTE)["id"]);
    eventually("the command's cursor is saved", || wrk.sh("cat store/cursors/*").contains(&id));
    world.await_listening("wrk", true);
    drop(session);

    // Another command is given the event. It fails, and so leaves the cursor.
    assert_has(wrk.run("watch --timeout 0 --exec false").exits(1).stdout, &id);
    wrk.run(&format!("watch --timeout 0 {exec}")).exits(2);
    assert_eq!(wrk.read("news").lines().count(), 1);
}

#[apply(test!)]
fn an_orphan_marks_no_message_as_read() {
    let world = World::new();
    let (req, wrk) = world.pair();
    let _session = Session::killed(&world, "batonlog inbox --wait --mark-read");
    req.ok(NOTE);
    await_output(&wrk, "unread", "the messages stay unread");
    assert_eq!(column(&wrk.json("inbox")["messages"], "seq"), "1");
}

#[apply(test!)]
fn an_orphan_claims_nothing_unless_it_was_meant_to_carry_on() {
    for (script, output, state) in [
        ("batonlog task next --wait", "nothing was claimed", "open"),
        ("nohup \"$BINARY\" task next --wait", "Do it", "claimed"),
        ("batonlog task next --wait | cat", "Do it", "claimed"),
    ] {
        let world = World::new();
        let req = world.agent("req");
        let _session = Session::killed(&world, script);
        req.create("");
        await_output(&req, "unread", output);
        assert_eq!(req.state(1), state, "{script}");
    }
}
