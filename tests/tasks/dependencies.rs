//! Tasks that wait on others, and start from their patches.

use crate::support::*;

/// Does task `number` in a fresh worktree of a clone of its own.
fn work(wrk: &Shell, number: u64, edit: &str) {
    wrk.sh(&format!(
        "git clone -q . ../clone{number}; cd ../clone{number}; batonlog task claim {number}; batonlog task checkout {number} ../work{number}
         cd ../work{number}; test -z \"$(git status --short)\"; {edit}; batonlog task submit {number} --note 'result {number}'"
    ));
}

#[apply(test!)]
fn a_diamond_across_separate_clones_ends_with_every_change() {
    for apply in ["task apply", "task apply --commit"] {
        let world = World::new();
        let (req, wrk) = world.checkouts("touch base");
        for needs in ["", "--needs 1", "--needs 1", "--needs 2 --needs 3"] {
            req.create(needs);
        }
        let tree: Vec<_> = req
            .ok("task list --tree")
            .lines()
            .take(5)
            .map(|line| line.split("  wa").next().unwrap().trim_end().to_owned())
            .collect();
        assert_eq!(tree[1..], ["├─ 2", "│  └─ 4", "└─ 3", "   └─ 4"]);

        work(&wrk, 1, "seq 9 > n");
        wrk.fails("task claim 2", 3, "wrong_state");
        let watcher = wrk.spawn("watch --json");
        world.await_listening("wrk", true);
        req.ok(&format!("{apply} 1"));
        let woken = watcher.finish().exits(0).json();
        assert_eq!(
            (column(&woken["events"], "effect"), wrk.inbox()),
            ("applied opened opened".into(), "claim 2, claim 3".into())
        );

        work(&wrk, 2, "(echo top; tail -n 8 n) > m; mv m n; echo b > b");
        work(&wrk, 3, "(head -n 8 n; echo bottom) > m; mv m n; echo c > c");
        req.ok(&format!("{apply} 3"));
        assert_eq!(req.state(4), "waiting");
        req.ok(&format!("{apply} 2"));
        assert_eq!(column(&wrk.json("task get 4")["needed"], "result"), "result 2 result 3");
        work(&wrk, 4, "cat b c n > all; rm b");
        req.ok(&format!("{apply} 4"));
        assert_eq!(req.sh("echo * $(cat all)"), "all base c n b c top 2 3 4 5 6 7 8 bottom");
        assert_eq!(req.files(false), wrk.cd("../work4").files(false));
    }
}

#[apply(test!)]
fn a_need_that_cannot_be_met_is_reported_to_the_dependent_tasks_requester() {
    let world = World::new();
    let (req, wrk, other) = (world.agent("req"), world.agent("wrk"), world.agent("other"));
    req.create("");
    assert_eq!(row(&other.create("--needs 1")["task"], "status to_agent"), "open -");
    assert_eq!(
        row(&other.json("task status 2"), "reason stuck to_agent"),
        "waiting_on_needs false wrk"
    );

    wrk.ok("task reply 1 --status failed --note no");
    assert_eq!([req.inbox(), other.inbox(), wrk.inbox()], ["decide 1", "decide 2", ""]);
    assert_has(other.ok("watch"), "It needs task 1, which is failed.");
    req.ok("task retry 1");
    assert_eq!(other.inbox(), "");
    req.ok("task cancel 1");
    other.create("--needs 1");
    assert_eq!(other.inbox(), "decide 2, decide 3");
    assert_eq!(
        row(&other.json("task status 2"), "reason stuck turn"),
        "need_cannot_be_met true other"
    );

    other.fails("task retry 2", 3, "wrong_state");
    world.as_admin(&other).ok("task retry 2 --force");
    assert_eq!((other.inbox(), wrk.inbox()), ("decide 3".into(), "claim 2".into()));
    assert_has(other.ok("task history 2"), "forced");
}

#[apply(test!)]
fn a_superseded_need_passes_to_its_successor_and_cycles_are_refused() {
    let world = World::new();
    let (req, wrk) = world.pair();
    req.create("");
    req.create("--needs 1");
    let create = "task create --to-agent wrk --goal g --done d";
    assert_has(&req.fails(&format!("{create} --needs 9"), 1, "not_found")["error"], "--needs");
    req.fails(&format!("{create} --supersedes 1 --needs 2"), 1, "invalid_input");
    assert_eq!(world.events().len(), 2);
    req.create("--supersedes 1");
    req.create("--supersedes 3");
    wrk.ok("task reply 4 --status ready --note answer");
    assert_eq!(req.state(2), "waiting");
    req.ok("task accept 4");
    assert_has(wrk.ok("task claim 2"), "answer");
    assert_eq!(req.create("--needs 1")["state"], "open");
}

#[apply(test!)]
#[only(Sqlite, because = "it is about git")]
fn needs_whose_patches_conflict_are_named() {
    let world = World::new();
    let (req, wrk) = world.checkouts("echo old > a");
    for needs in ["", "", "--needs 1 --needs 2"] {
        req.create(needs);
    }
    for number in [1, 2] {
        work(&wrk, number, &format!("echo {number} > a"));
        req.sh(&format!("batonlog task apply {number}; git checkout -q a"));
    }
    let error = wrk.fails("task checkout 3", 3, "conflict");
    assert_has(
        &error["error"],
        "the patch of task 2 conflicts with task 1 or the base commit, in a",
    );
}

#[apply(test!)]
#[only(Sqlite, because = "it is about git")]
fn work_done_without_the_needs_patches_cannot_undo_them() {
    let world = World::new();
    let (req, wrk) = world.checkouts("touch base");
    req.create("");
    req.create("--needs 1");
    work(&wrk, 1, "echo 1 > a; echo 1 > c");
    req.ok("task apply 1");
    wrk.write("a", "mine");
    wrk.fails("task submit 2", 3, "wrong_base");
    wrk.sh("rm a; echo 2 > b");
    assert_has(&wrk.fails("task submit 2", 3, "wrong_base")["hint"], "task checkout 2");
    assert_eq!(wrk.sh("batonlog task diff 1 | git apply; batonlog task submit 2 >&2; batonlog task diff 2 | git apply --numstat"), "1\t0\tb");
    assert_has(
        &req.json("task apply 2 --commit")["warnings"],
        "HEAD lacks what the tasks that this one needs did to a, c",
    );
}

#[apply(test!)]
#[only(Sqlite, because = "it is about git")]
fn a_base_that_has_the_patch_already_is_left_as_it_is() {
    let by_hand = "batonlog task apply 1; git commit -qam by-hand";
    for (apply, later) in
        [("batonlog task apply 1 --commit", "later"), (by_hand, "later"), (by_hand, "old")]
    {
        let world = World::new();
        let (req, wrk) = world.checkouts("echo old > a");
        req.create("");
        work(&wrk, 1, "echo first > a");
        req.sh(&format!("{apply}; echo {later} > a; git commit -qam later"));
        req.create("--needs 1");
        assert_eq!(
            req.sh("batonlog task checkout 2 ../next >&2; git -C ../next rev-parse HEAD"),
            req.sh("git rev-parse HEAD")
        );
    }
}

#[apply(test!)]
fn a_need_in_another_repository_or_met_after_a_forced_opening_adds_no_patch() {
    let world = World::new();
    let (req, wrk) = world.checkouts("touch base");
    req.create("");
    req.create("--needs 1");
    req.sh("git init -q ../web; git -C ../web commit -q --allow-empty -m web");
    req.cd("../web").create("--needs 1");
    world.as_admin(&req).ok("task retry 2 --force");
    work(&wrk, 1, "echo 1 > a");
    req.ok("task apply 1");
    assert_eq!(wrk.sh("batonlog task checkout 2 ../two >&2; ls ../two"), "base");
    assert_eq!(req.cd("../web").sh("batonlog task checkout 3 ../three >&2; ls ../three"), "");
}

#[apply(test!)]
fn clones_with_other_names_and_bases_still_pass_patches_on() {
    let world = World::new();
    let (req, wrk) = world.checkouts("touch base");
    req.sh("git commit -q --allow-empty -m ahead");
    req.create("");
    req.cd(&wrk.dir).create("--needs 1");
    world.as_agent("wrk", &req).sh("echo 1 > f; batonlog task submit 1");
    req.ok("task apply 1");
    assert_eq!(req.sh("batonlog task checkout 2 ../two >&2; echo $(ls ../two)"), "base f");
}
