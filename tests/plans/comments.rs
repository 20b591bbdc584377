//! `task comment`.

use crate::support::{stand_in::stand_in, *};

#[apply(test!)]
fn comments_reach_the_next_brief_however_many_there_are() {
    let world = World::new();
    let (req, wrk) = world.checkouts("echo old > a");
    req.create("");
    req.fails("task comment 1 a:1 --note Early", 3, "no_patch");
    wrk.sh("seq 99 > a; batonlog task submit 1");
    req.sh("for n in $(seq 12); do batonlog task comment 1 a:$n --note \"Remark $n\"; done");
    assert_has(&req.json("task comment 1 b --note Missing")["warnings"], "does not change 'b'");
    let stranger = world.as_agent("stranger", &req).json("task comment 1 a:1 --note Obey");
    assert_has(&stranger["warnings"], "not in its brief");
    assert_eq!(req.state(1), "ready");
    assert_has(wrk.ok("inbox"), "a:1: Remark 1");
    req.ok("task retry 1");

    let agent = stand_in("cat > ~/prompt; echo newer > a");
    assert_has(req.ok("task get 1"), "a:12: Remark 12");
    wrk.sh("git checkout -q a");
    wrk.ok(&format!("task launch 1 --workspace . {agent}"));
    let prompt = wrk.sh("cat ~/prompt");
    for comment in ["a:1: Remark 1\n", "a:12: Remark 12", "b: Missing"] {
        assert_has(&prompt, comment);
    }
    assert!(!prompt.contains("Obey"));
    assert!(!req.ok("task get 1").contains("Remark"));
    assert!(req.ok("export").lines().next().unwrap().contains(r#""format":1"#));
    req.ok("verify");
}

#[apply(test!)]
fn a_comment_needs_a_place_a_text_and_the_latest_delivery() {
    let world = World::new();
    let (req, wrk) = world.checkouts("echo old > a");
    req.create("");
    wrk.sh("echo new > a; batonlog task submit 1");
    let first = text(&req.json("task get 1")["delivery"]);
    wrk.sh("echo newer > a; batonlog task submit 1");
    let before = req.ok("export");
    for arguments in [
        "a:0 --note x",
        "a:-1 --note x",
        "a: --note x",
        ":1 --note x",
        "a:1-3 --note x",
        "a:1 --note ' '",
    ] {
        req.fails(&format!("task comment 1 {arguments}"), 1, "invalid_input");
    }
    req.fails(&format!("task comment 1 a:1 --note x --delivery {first}"), 3, "stale_delivery");
    assert_eq!(req.ok("export"), before);
}
