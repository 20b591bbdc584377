//! The Rust library, beside the real binary on the same store.

use std::time::Duration;

use batonlog::{Log, NewTask, Reply, State};

use crate::support::{
    hub::{Hub, token},
    *,
};

only!(Sqlite | Postgres, because = "a hub needs a token file, which the last test covers");

#[expect(dead_code, reason = "its main only reads an argument and prints")]
#[path = "../../examples/hand_off.rs"]
mod example;

const NOW: Duration = Duration::ZERO;

#[cfg(unix)]
fn signal_handlers() -> [usize; 5] {
    [libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGTSTP, libc::SIGXFSZ].map(|signal| {
        // SAFETY: all zeroes are a valid `sigaction`, and with no new action this only reads.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            assert_eq!(libc::sigaction(signal, std::ptr::null(), &mut action), 0);
            action.sa_sigaction
        }
    })
}

#[track_caller]
fn code<T: std::fmt::Debug>(outcome: Result<T, batonlog::Error>) -> String {
    outcome.unwrap_err().code().to_owned()
}

#[apply(test!)]
fn the_example_leaves_a_log_that_the_binary_reads() {
    let world = World::new();
    let task = example::hand_off(world.location.to_str().unwrap()).unwrap();
    let me = world.agent("me");
    assert_eq!(
        row(&me.json("task get 1"), "id state from_agent holder result"),
        format!("{} completed lead counter 6", task.id)
    );
    assert_eq!(me.effects(1), "requested claimed delivered accepted");
    me.ok("verify");
    #[cfg(unix)]
    assert!(signal_handlers().iter().all(|it| [libc::SIG_DFL, libc::SIG_IGN].contains(it)));
}

#[apply(test!)]
fn a_question_is_answered_from_the_command_line_and_no_answer_is_missed() {
    let world = World::new();
    let (req, log) = (world.agent("req"), Log::open(&world.location, "wrk").unwrap());
    assert!(log.claim_next(Duration::from_millis(1)).unwrap().is_none());
    req.create("");
    let mut task = log.claim_next(Duration::MAX).unwrap().unwrap();
    assert_eq!([&task.requester, &task.goal, &task.done], ["req", "Do it", "It is done"]);
    assert!(log.claim_next(NOW).unwrap().is_none());

    for answer in ["The first", "The second"] {
        let asked = log.reply(&task, Reply::Blocked, "Which?").unwrap();
        assert!(log.wait(&asked, NOW).unwrap().is_none());
        req.ok(&format!("task reply 1 --note '{answer}'"));
        task = log.wait(&asked, DEADLINE).unwrap().unwrap();
        let last = log.notes(1).unwrap().pop().unwrap();
        assert_eq!([last.from_agent, last.body], ["req", answer]);
    }
    assert_eq!(log.reply(&task, Reply::Failed, "Neither").unwrap().state, State::Failed);
    assert_eq!(req.state(1), "failed");
}

#[apply(test!)]
fn wait_after_an_answer_returns_only_on_the_workers_next_reply() {
    let world = World::new();
    let (log, wrk) = (Log::open(&world.location, "req").unwrap(), world.agent("wrk"));
    let mut task = log.create(&NewTask::new("wrk", "Do it", "It is done")).unwrap();
    wrk.ok("task claim 1");
    for question in ["Which?", "Why?"] {
        assert!(log.wait(&task, NOW).unwrap().is_none());
        wrk.ok(&format!("task reply 1 --status blocked --note {question}"));
        let asked = log.wait(&task, DEADLINE).unwrap().unwrap();
        assert_eq!(asked.result.as_deref(), Some(question));
        task = log.reply(&asked, Reply::Message, "This").unwrap();
    }
    wrk.ok("task reply 1 --status ready --note Done");
    assert_eq!(log.wait(&task, DEADLINE).unwrap().unwrap().state, State::Ready);
}

#[apply(test!)]
fn a_stale_task_value_cannot_act_on_a_newer_claim_or_delivery() {
    let world = World::new();
    let [req, wrk] = ["req", "wrk"].map(|agent| Log::open(&world.location, agent).unwrap());
    let asked = req.create(&NewTask::new("wrk", "Do it", "It is done")).unwrap();
    let lost = wrk.claim(1).unwrap();
    world.agent("wrk").ok("task release 1");
    let held = wrk.claim(1).unwrap();
    assert_eq!(code(wrk.reply(&lost, Reply::Ready, "Late")), "stale_claim");

    req.reply(&req.get(1).unwrap(), Reply::Message, "Hurry").unwrap();
    wrk.reply(&held, Reply::Ready, "One").unwrap();
    let seen = req.wait(&asked, DEADLINE).unwrap().unwrap();
    world.agent("req").ok("task reject 1 --note No");
    wrk.reply(&held, Reply::Ready, "Two").unwrap();
    assert_eq!(code(req.accept(&seen)), "stale_delivery");
    assert_eq!(code(wrk.accept(&wrk.get(1).unwrap())), "wrong_agent");
    assert_eq!(req.accept(&req.get(1).unwrap()).unwrap().result.unwrap(), "Two");
}

#[apply(test!)]
#[only(Sqlite, because = "it checks that no store directory is created")]
fn errors_have_the_command_lines_codes_and_a_key_makes_a_repeat_safe() {
    let world = World::new();
    for (store, agent) in [("", "a"), ("ftp://host", "a"), ("log", ""), ("log", "*")] {
        assert_eq!(code(Log::open(store, agent)), "invalid_input", "{store} {agent}");
    }
    let log = Log::open(&world.location, "req").unwrap();
    let task = NewTask::new("wrk", "Do it", "It is done").project("shop").key("once");
    assert_eq!(code(log.get(1)), "store_not_found");
    assert_eq!(code(log.create(&task.clone().base_commit("main"))), "invalid_input");
    assert_eq!(code(log.create(&NewTask::new("wrk", " ", "d"))), "invalid_input");
    assert!(!world.store.exists());

    let based = task.clone().base_commit(&"a".repeat(40));
    assert_eq!(log.create(&based).unwrap().id, log.create(&based).unwrap().id);
    assert_eq!(code(log.create(&task)), "key_reused");
    let shell = world.agent("req");
    assert_eq!(
        row(&shell.json("task get 1"), "project base_commit"),
        format!("shop {}", "a".repeat(40))
    );
    let (ours, theirs) = (log.get(2).unwrap_err(), shell.fails("task get '#2'", 1, "not_found"));
    assert_eq!([ours.code(), &ours.to_string()], [&theirs["code"], &theirs["error"]]);
    assert_has(ours.hint(), &format!("--store {}", world.store.display()).replace('\\', "/"));
    assert!(!ours.perhaps_written());
}

#[apply(test!)]
fn a_hub_is_reached_with_a_token_and_only_under_its_name() {
    let world = World::new();
    let owner = world.agent("req");
    owner.write("token", token(&owner, "wrk", "agent"));
    let hub = Hub::start(&owner, "");
    let open =
        |agent| Log::open_with_token_file(&hub.url, agent, world.root.join("token")).unwrap();
    owner.create("--to-agent '*'");
    assert_eq!(code(open("other").claim(1)), "wrong_agent");

    let log = open("wrk");
    let task = log.claim_next(DEADLINE).unwrap().unwrap();
    let delivered = log.reply(&task, Reply::Ready, "Done").unwrap();
    owner.ok("task accept 1");
    assert_eq!(log.wait(&delivered, DEADLINE).unwrap().unwrap().state, State::Completed);
}
