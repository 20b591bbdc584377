//! A brief has what the task's own agents wrote, and says truly what the starting tree holds.

use super::criteria_fixture::delivered;
use crate::support::{stand_in::stand_in, *};

/// The prompt that `work` gives the agent of the next task.
fn prompt(wrk: &Shell) -> String {
    let agent = stand_in("cat > ~/prompt; echo again > a");
    wrk.ok(&format!("work --once --repo . --accept-from req {agent}"));
    wrk.read("../home/prompt")
}

fn say(shell: &Shell, times: usize, words: &str) {
    shell.sh(&format!("for n in $(seq {times}); do batonlog task reply 1 --note {words}; done"));
}

#[apply(test!)]
fn nothing_that_a_stranger_wrote_reaches_the_next_worker() {
    let world = World::new();
    let (req, wrk) = delivered(&world, "--criterion fast --criterion small");
    let stranger = world.agent("stranger");
    req.ok("task verdict 1 --fail AC1 --note 'Too slow'");
    stranger.ok("task verdict 1 --fail AC1,AC2 --note PLANTED");
    req.ok("task retry 1 --note 'Use an index'");
    say(&stranger, 51, "PLANTED");
    for brief in [wrk.ok("task get 1"), wrk.ok("task get 1 --json"), prompt(&wrk)] {
        assert_has(&brief, "Use an index");
        assert_has(&brief, "Too slow");
        assert!(!brief.contains("PLANTED"), "{brief}");
    }
    assert_has(req.ok("task history 1"), "PLANTED");
}

#[apply(test!)]
fn the_reviewers_the_lander_and_earlier_holders_are_heard() {
    let world = World::new();
    let (req, wrk) = world.checkouts("echo 1 > a");
    req.create("--to-agent bob --to-agent wrk --reviewer ann --lander lan");
    let said = [
        ("bob", "reply 1 --note first-holder"),
        ("bob", "reply 1 --status ready --note its-result"),
        ("ann", "reply 1 --note a-remark"),
        ("ann", "verdict 1 --fail AC1 --note a-verdict"),
        ("lan", "retry 1 --note sent-back"),
    ];
    for (agent, line) in said {
        world.agent(agent).ok(&format!("task {line}"));
    }
    world.as_admin(&world.agent("operator")).ok("task reply 1 --force --note by-force");
    let prompt = prompt(&wrk);
    said.iter().for_each(|(_, line)| assert_has(&prompt, line.rsplit(' ').next().unwrap()));
    assert_has(&prompt, "by-force");
}

#[apply(test!)]
#[only(Sqlite | Postgres, because = "it is about a query")]
fn the_note_that_sent_the_work_back_outlasts_any_talk() {
    let world = World::new();
    let (req, wrk) = delivered(&world, "");
    req.ok("task retry 1 --note 'Use an index'");
    say(&wrk, 51, "thinking");
    let notes = &req.json("task get 1")["notes"];
    assert_eq!((notes.as_array().unwrap().len(), &*text(&notes[0]["body"])), (50, "Use an index"));
    assert_has(prompt(&wrk), "Use an index");
}

#[apply(test!)]
fn accepting_a_patch_warns_and_its_dependant_is_told_that_it_lacks_the_changes() {
    let world = World::new();
    let (req, wrk) = delivered(&world, "");
    req.create("--needs 1");
    assert_has(&req.json("task accept 1")["warnings"], "accepting applies nothing");
    assert_has(wrk.ok("task get 2"), "Its patch was never applied");
    let prompt = prompt(&wrk);
    assert_has(&prompt, "The changes of its patch are NOT in your directory");
    assert!(!prompt.contains("changes are in your directory"));

    req.create("");
    wrk.ok("task reply 3 --status ready --note words");
    assert_eq!(req.json("task accept 3").get("warnings"), None);
}
