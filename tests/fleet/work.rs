//! `work`, with shell scripts standing in for the paid agents.

use crate::support::{
    stand_in::{HANG, any_alive, await_pids, stand_in},
    *,
};

fn line(options: &str, script: &str) -> String {
    format!("--json work --repo . --accept-from req {options} {}", stand_in(script))
}

fn worktrees(world: &World) -> usize {
    std::fs::read_dir(world.root.join("home/.local/share/batonlog-worktrees")).unwrap().count()
}

fn stop(worker: Running) -> Output {
    worker.signal(libc::SIGTERM);
    worker.finish().exits(143)
}

#[apply(test!)]
fn once_takes_one_task_of_a_named_requester_and_leaves_the_checkout_alone() {
    let world = World::new();
    let (req, wrk) = world.checkouts("echo one > a.txt");
    wrk.sh("echo mine >> a.txt; git add a.txt; git switch -qc side; touch untracked");
    let state = || {
        (wrk.files(false), wrk.sh("git status --porcelain -b; git for-each-ref; git worktree list"))
    };
    let (before, once) =
        (state(), line("--once", "echo two >> a.txt; mkdir -p d/e; touch d/e/f; chmod a-w d/e d"));
    world.as_agent("stranger", &req).create("--priority 9");
    wrk.run(&once).failed_with(2, "nothing_to_claim");
    req.create("");
    req.create("");
    assert_eq!(row(&wrk.run(&once).exits(0).json(), "number state"), "2 ready");
    assert_eq!([1, 3].map(|task| req.effects(task)), ["requested"; 2]);
    assert!(before == state() && worktrees(&world) == 0);
    req.ok("task apply 2");
    assert_eq!(req.read("a.txt"), "one\ntwo\n");
}

#[apply(test!)]
#[only(Sqlite, because = "it is about directories")]
fn worktrees_avoid_a_space_in_their_path_only_if_they_can_stay_in_the_users_home() {
    let world = World::new();
    let (req, wrk) = world.checkouts("echo one > a.txt");
    for (home, data, expected) in [
        ("jo", "jo/Application Support", "jo/.batonlog-worktrees"),
        ("Jo Smith", "Jo Smith/data", "Jo Smith/data/batonlog-worktrees"),
    ] {
        let task = req.create("")["number"].clone();
        let wrk =
            wrk.env("HOME", world.root.join(home)).env("XDG_DATA_HOME", world.root.join(data));
        wrk.run(&line("--once", "pwd > where")).exits(0);
        assert_has(
            req.ok(&format!("task diff {task}")),
            &format!("+{}/", world.root.join(expected).display()),
        );
    }
}

#[apply(test!)]
#[only(Sqlite, because = "it is about child processes")]
fn a_failing_runner_never_runs_more_often_than_the_task_has_attempts() {
    let world = World::new();
    let (req, wrk) = world.checkouts("echo one > a.txt");
    req.create("--max-attempts 4");
    let script = "echo run >> ~/runs; echo half > a.txt; exit 1";
    wrk.run(&line("--once", script)).exits(1);
    for attempts in [2, 4] {
        let mut worker = wrk.spawn(&line("--jobs 3", script));
        assert!(worker.lines().any(|report| report["attempt"] == attempts));
        stop(worker);
    }
    wrk.run(&line("--once", script)).exits(2);
    assert_eq!(
        (req.state(1), wrk.read("../home/runs"), worktrees(&world)),
        ("failed".into(), "run\n".repeat(4), 0)
    );

    // The pause is read from the log's own times, and is only ever longer on a slow machine.
    let events = world.events();
    let last = |effect: &str, back: usize| {
        let event =
            events.iter().rev().filter(|event| event["effect"] == effect).nth(back).unwrap();
        text(&event["created_at"]).parse::<jiff::Timestamp>().unwrap().as_millisecond()
    };
    assert!(last("claimed", 0) - last("released", 1) >= 1000);
}

#[apply(test!)]
fn a_chain_runs_through_two_workers_and_each_step_builds_on_the_last() {
    let world = World::new();
    let (req, wrk) = world.checkouts("echo zero > a.txt");
    req.sh("git clone -q . ../second");
    let script = r#"step=$(grep '^Add'); echo "$step by $BATONLOG_AGENT" >> a.txt; echo "did $BATONLOG_TASK""#;
    let workers =
        [wrk, world.agent("other").cd("second")].map(|shell| shell.spawn(&line("", script)));
    let steps = r#"[{"prompt": "Add 1", "agent": "wrk"}, {"prompt": "Add 2 after {previous}", "agent": "other"},
                    {"prompt": "Add 3 after {previous}", "agent": "wrk"}]"#;
    req.run_with("chain create three --steps-file -", steps.as_bytes()).exits(0);
    for task in 1..=3 {
        req.ok(&format!("task wait {task} --state ready"));
        req.ok(&format!("task apply {task}"));
    }
    assert_eq!(
        req.read("a.txt"),
        "zero\nAdd 1 by wrk\nAdd 2 after did 1 by other\nAdd 3 after did 2 by wrk\n"
    );
    let reports = workers.map(|worker| stop(worker).stdout.lines().count());
    assert_eq!((reports, worktrees(&world)), ([2, 1], 0));
}

#[apply(test!)]
fn jobs_run_side_by_side_up_to_the_limit() {
    let world = World::new();
    let (req, wrk) = world.checkouts("echo one > a.txt");
    (0..3).for_each(|_| drop(req.create("")));
    let script = "touch ~/$BATONLOG_TASK; until [ -e ~/go$BATONLOG_TASK ]; do sleep 0.05; done; echo two > a.txt";
    let mut worker = wrk.spawn(&line("--jobs 2", script));
    let (mut reports, started) =
        (worker.lines(), |task: u64| world.root.join(format!("home/{task}")).exists());
    eventually("two start", || started(1) && started(2));
    world.await_listening("wrk", true);
    assert_eq!(req.state(3), "open");
    for task in [2, 3, 1] {
        wrk.sh(&format!("touch ~/go{task}"));
        assert_eq!(row(&reports.next().unwrap(), "number state"), format!("{task} ready"));
    }
}

#[apply(test!)]
#[only(Sqlite, because = "it is about child processes")]
#[needs(Ps)]
fn a_terminated_or_killed_worker_stops_its_agents_and_keeps_their_work() {
    for signal in [libc::SIGTERM, libc::SIGKILL] {
        let world = World::new();
        let (req, wrk) = world.checkouts("echo one > a.txt");
        req.create("");
        let worker = wrk.spawn(&line("", HANG));
        let pids = await_pids(&world);
        worker.signal(signal);
        // The job shares the worker's output, so this waits for it too.
        assert_eq!(worker.finish().json()["run"]["outcome"], "interrupted");
        assert!(!any_alive(&wrk, &pids) && worktrees(&world) == 0);
        assert_has(wrk.ok("task claim 1"), "attached partial.patch");
    }
}

#[apply(test!)]
#[only(Sqlite, because = "it is about git")]
fn a_worktree_is_kept_while_it_has_changes_that_are_not_in_the_log() {
    let world = World::new();
    let (req, wrk) = world.checkouts("echo one > a.txt");
    req.create("");
    let submit = format!("echo two > a.txt; {BINARY} task submit 1; echo later > b.txt");
    for (script, exit, file) in
        [("git init -q inner; touch inner/work", 1, "inner/work"), (&submit, 0, "b.txt")]
    {
        let report = wrk.run(&line("--once", script)).exits(exit).json();
        assert_has(&report["warnings"], "is kept");
        assert!(wrk.cd(text(&report["run"]["workspace"])).dir.join(file).exists());
    }
}

#[apply(test!)]
#[only(Sqlite, because = "it is about git")]
fn a_task_whose_base_is_missing_is_passed_over_unclaimed() {
    let world = World::new();
    let (req, wrk) = world.checkouts("echo one > a.txt");
    req.create("");
    req.sh("git commit -q --allow-empty -m unpushed");
    req.create("--priority 1");
    let once = line("--once", "echo two > a.txt");
    let report = wrk.run(&once).exits(0).json();
    assert_eq!(report["number"], 1);
    assert_has(&report["warnings"], "task 2 is passed over");
    wrk.run(&once).failed_with(3, "base_missing");
    assert_eq!(row(&req.json("task status 2"), "reason claims"), "base_unavailable 0");
    wrk.sh("git fetch -q");
    assert_eq!(wrk.run(&once).exits(0).json()["number"], 2);
}

#[apply(test!)]
fn queue_entries_run_only_when_asked_for() {
    let world = World::new();
    let (req, wrk) = world.checkouts("echo one > a.txt");
    for project in ["/elsewhere", wrk.dir.to_str().unwrap()] {
        req.ok(&format!(
            "queue create --type count --description Count --payload [7] --project {project}"
        ));
    }
    let script = "grep -x -e count -e '.7.'; cat a.txt; touch made";
    wrk.run(&line("--once", script)).exits(2);
    let report = wrk.run(&line("--once --queue", script)).exits(0).json();
    assert_eq!(row(&report, "number state result"), "2 completed count\n[7]\none");
    assert_has(req.ok("task get 2"), "attached changes.patch");
    wrk.run(&line("--once --queue", script)).exits(2);
    assert_eq!(worktrees(&world), 0);
}

#[apply(test!)]
#[only(Sqlite, because = "these options are refused before the log is opened")]
fn bad_options_are_refused_before_it_waits() {
    let world = World::new();
    let (req, wrk) = world.checkouts("echo one > a.txt");
    req.create("");
    for (options, code) in [
        ("--repo . --accept-from req --runner command -- no-such-agent", "runner_missing"),
        ("--repo .. --accept-from req --runner command -- true", "not_a_checkout"),
        ("--repo . --accept-from '*' --runner command -- true", "invalid_input"),
        ("--repo . --runner command -- true", "usage"),
        ("--repo . --accept-from req --jobs 0 --runner command -- true", "usage"),
        ("--repo . --accept-from req --timeout 0s --runner command -- true", "invalid_input"),
    ] {
        wrk.fails(&format!("work {options}"), 1, code);
    }
    assert_eq!(req.effects(1), "requested");
}

#[apply(test!)]
#[only(Sqlite | Postgres, because = "it moves the clock, and a hub keeps its own")]
fn once_takes_a_task_whose_lease_has_run_out() {
    let world = World::new();
    let (req, wrk) = world.checkouts("echo one > a.txt");
    req.create("");
    wrk.ok("task claim 1");
    let report = wrk.minutes_later(61).run(&line("--once", "echo two > a.txt")).exits(0).json();
    assert_eq!(row(&report, "state attempt"), "ready 2");
}

#[apply(test!)]
fn an_agent_that_releases_its_task_uses_an_attempt_and_passes_its_work_on() {
    let world = World::new();
    let (req, wrk) = world.checkouts("echo one > a.txt");
    req.create("--max-attempts 2");
    let once =
        line("--once", &format!("cat > ~/brief; echo half > a.txt; {BINARY} task release 1"));
    for exit in [1, 1, 2] {
        wrk.run(&once).exits(exit);
    }
    assert_has(wrk.read("../home/brief"), "+half");
    assert_eq!((req.state(1), worktrees(&world)), ("failed".into(), 0));
}

#[apply(test!)]
#[only(Sqlite, because = "it is about child processes")]
fn a_job_that_cannot_run_gives_its_task_back_and_blocks_no_other() {
    let world = World::new();
    let (req, wrk) = world.checkouts("echo one > a.txt");
    let unwritable = wrk.sh(r#"git commit-tree -m long $(printf '100644 blob %s\t%0300d\n' $(git rev-parse HEAD:a.txt) 0 | git mktree)"#);
    req.create(&format!("--base-commit {unwritable}"));
    req.create("--max-attempts 1");
    req.create("");
    let mut worker =
        wrk.spawn(&line("", "[ $BATONLOG_TASK = 3 ] || kill -9 $PPID; echo two > a.txt"));
    assert!(worker.lines().any(|report| report["number"] == 3));
    assert_eq!(
        [1, 2].map(|task| row(&req.json(&format!("task get {task}")), "state attempt claims")),
        ["open 0 1", "failed 1 1"]
    );
}

#[apply(test!)]
fn a_task_whose_request_was_redacted_is_never_run() {
    let world = World::new();
    let (req, wrk) = world.checkouts("echo one > a.txt");
    let request = text(&req.create("--priority 9")["task"]["id"]);
    world.as_admin(&req).ok(&format!("redact {request} --note leaked"));
    let script = "echo $BATONLOG_TASK >> ~/runs; echo two > a.txt";
    wrk.run(&line("--once", script)).failed_with(2, "nothing_to_claim");
    let launch = format!("task launch 1 --workspace . {}", stand_in(script));
    assert_has(&wrk.fails(&launch, 1, "launch_refused")["error"], "redacted");
    assert_has(req.ok("task status 1"), "Its request was redacted");

    let mut worker = wrk.spawn(&line("", script));
    let mut reports = worker.lines();
    for number in [2, 3] {
        req.create("");
        assert!(reports.any(|report| report["number"] == number));
    }
    assert_eq!(stop(worker).stderr.matches("task 1 is passed over").count(), 1);
    assert_eq!(wrk.read("../home/runs"), "2\n3\n");
    assert_eq!(req.effects(1), "requested redacted");
}

#[apply(test!)]
fn a_later_addressee_is_launched_but_the_only_reviewer_is_not() {
    let world = World::new();
    let (req, wrk) = world.checkouts("echo one > a.txt");
    req.create("--to-agent '*' --reviewer wrk");
    req.create("--to-agent bob --to-agent wrk");
    req.create("--to-agent bob --to-agent wrk");
    let script = "echo two > a.txt";
    assert_eq!(row(&wrk.run(&line("--once", script)).exits(0).json(), "number holder"), "2 wrk");
    let launched = wrk.json(&format!("task launch 3 --workspace . {}", stand_in(script)));
    assert_eq!(launched["holder"], "wrk");
    wrk.run(&line("--once", script)).failed_with(2, "nothing_to_claim");
}
