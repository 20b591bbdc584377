//! `task retry --keep` and `--rebase`.

use super::fixture::*;
use crate::support::{stand_in::stand_in, *};

#[apply(test!)]
fn kept_changes_are_in_place_count_as_a_change_and_leave_the_log_at_format_1() {
    let world = World::new();
    let (req, wrk) = shop(&world, "");
    req.sh("echo '*.gen' > .gitignore; git add .; git commit -qm ignore");
    deliver(
        &req,
        &wrk,
        "",
        "rm src/b; mkdir src/b; echo 1 > src/b/c; git mv src/a src/z; echo x > x.gen; git add -f x.gen",
    );
    let tree = req.json("task get 1")["patch"]["tree"].clone();
    req.ok("task retry 1 --keep --note 'Look again'");
    assert_eq!(work(&wrk, "test -f src/b/c && test ! -e src/a")["patch"]["tree"], tree);
    let brief = req.read("../home/brief");
    assert!(
        brief.contains("already in your directory") && !brief.contains("NOT in your"),
        "{brief}"
    );
    assert!(world.events().iter().all(|event| event["effect"] != "upgraded"));

    req.ok("task retry 1");
    assert_eq!(
        work(&wrk, "test -f src/a && echo 2 > src/2")["run"]["files"].as_array().unwrap().len(),
        1
    );
}

#[apply(test!)]
fn a_rebase_marks_the_conflicts_and_submit_refuses_them() {
    let world = World::new();
    let (req, wrk) = shop(&world, "");
    deliver(&req, &wrk, "", "echo theirs > src/b; echo 21 >> src/a");
    let tip = req.sh("echo mine > src/b; sed -i.old 1d src/a; rm src/a.old; git commit -qam mine; git rev-parse HEAD");
    let retried = req.json("task retry 1 --rebase --key once");
    assert_eq!(retried["base_commit"], tip);
    assert_eq!(req.json("task retry 1 --rebase --key once")["replayed"], true);
    assert_has(
        wrk.ok("task claim 1"),
        "did not merge, and their conflicts must be resolved:\n  src/b",
    );
    wrk.ok("task checkout 1 ../again");
    let again = wrk.cd("../again");
    assert_eq!(
        again.sh("sed -n '1p;$p' src/a; grep -v '[<>]' src/b"),
        "2\n21\nmine\n=======\ntheirs"
    );
    again.fails("task submit 1", 3, "unsupported_change");
    again.sh("echo both > src/b; batonlog task submit 1");
    req.ok("task apply 1 --commit");
    assert_eq!(req.sh("cat src/b; tail -1 src/a"), "both\n21");
}

#[apply(test!)]
#[only(Sqlite, because = "it is about git")]
fn the_dependant_of_a_rebased_task_starts_from_its_new_base() {
    let world = World::new();
    let (req, wrk) = shop(&world, "");
    deliver(&req, &wrk, "", "echo theirs > src/b");
    req.create("--needs 1");
    req.sh("echo mine > src/b; git commit -qam mine; batonlog task retry 1 --rebase");
    work(&wrk, "echo both > src/b");
    req.ok("task apply 1 --commit");
    work(&wrk, "grep both src/b && echo 2 >> src/b");
    req.ok("task apply 2 --commit");
    assert_eq!(req.read("src/b"), "both\n2\n");
}

#[apply(test!)]
#[only(Sqlite, because = "it is about git")]
fn a_launch_puts_kept_changes_into_the_workspace_but_never_over_an_ignored_file() {
    let world = World::new();
    let (req, wrk) = shop(&world, "");
    deliver(&req, &wrk, "", "echo 1 > src/1");
    req.sh("batonlog task retry 1 --keep; echo 1 > .git/info/exclude; echo mine > src/1");
    let launch = format!("task launch 1 --workspace . {}", stand_in("cp src/1 src/2"));
    assert_has(wrk.fails(&launch, 3, "conflict"), "would overwrite src/1");
    assert_eq!(
        (req.read("src/1"), row(&req.json("task get 1"), "state attempt")),
        ("mine\n".into(), "open 0".into())
    );
    req.sh("rm src/1");
    assert_eq!(column(&wrk.json(&launch)["run"]["files"], "path"), "src/1 src/2");
}

#[apply(test!)]
fn there_must_be_something_to_keep_and_redacted_work_is_not_kept() {
    let world = World::new();
    let (req, wrk) = shop(&world, "");
    req.create("");
    wrk.ok("task reply 1 --status failed --note No");
    req.fails("task retry 1 --keep", 3, "no_patch");
    wrk.fails("task retry 1 --rebase", 3, "wrong_agent");
    req.ok("task retry 1 --rebase");
    let patch = text(&work(&wrk, "echo secret > src/1")["patch"]["artifact_id"]);
    req.ok("task retry 1 --keep");
    world.as_admin(&wrk).ok(&format!("redact {patch} --note 'A secret'"));
    work(&wrk, "test ! -f src/1 && echo 2 > src/2");
}

#[apply(test!)]
fn a_contributor_reviews_only_if_nobody_else_is_named() {
    let world = World::new();
    let (req, ann) = shop(&world, "");
    let [ann, bob, cy] = ["ann", "bob", "cy"].map(|name| world.as_agent(name, &ann));
    for (task, third) in [(1, "--reviewer cy"), (2, "")] {
        req.create(&format!("--to-agent ann --to-agent bob --reviewer ann --reviewer bob {third}"));
        work(&ann, &format!("echo ann > src/{task}"));
        req.ok(&format!("task retry {task} --keep"));
        let delivered = work(&bob, &format!("echo bob >> src/{task}"));
        assert_eq!(delivered["contributors"], serde_json::json!(["bob", "ann"]));
    }
    assert_eq!((ann.inbox(), cy.inbox()), ("review 2".into(), "review 1".into()));
    let judged = [1, 2]
        .map(|task| ann.json(&format!("task verdict {task} --pass AC1"))["criteria"][0].clone());
    assert_eq!(judged[0]["standing"], "missing");
    assert_eq!(row(&judged[1], "standing judged_by_contributor"), "passing true");
    assert_eq!(land(&req, "", 0), "2 landed");
    assert_has(
        req.sh("git log -1 --format=%B"),
        "Batonlog-Written-By: bob\nBatonlog-Written-By: ann\n",
    );
}

#[apply(test!)]
#[only(Sqlite, because = "it is about git")]
fn kept_changes_are_never_dropped_in_silence() {
    let world = World::new();
    let (req, wrk) = shop(&world, "");
    deliver(&req, &wrk, "--reviewer rev", "echo 1 > src/1");
    for _ in 0..2 {
        req.ok("task verdict 1 --fail AC1");
        assert_eq!(land(&req, "", 3), "1 sent_back review_failed");
        wrk.ok("task reply 1 --status ready --note 'It is right as it is'");
    }
    req.ok("task verdict 1 --pass AC1");
    assert_eq!(land(&req, "", 3), "1 waiting unchecked");
    req.sh("batonlog task retry 1 --keep; echo 2 > src/2");
    assert_has(&wrk.json("task submit 1 --dry-run")["warnings"], "this patch has none of them");
    work(&wrk, "test -f src/1");
}

#[apply(test!)]
#[only(Sqlite, because = "it is about git")]
fn a_file_in_the_way_of_a_directory_stays_listed_and_is_refused_until_it_is_resolved() {
    let world = World::new();
    let (req, wrk) = shop(&world, "");
    deliver(&req, &wrk, "", "echo 1 > thing");
    req.sh(
        "mkdir thing; touch thing/x; git add .; git commit -qm dir; batonlog task retry 1 --rebase",
    );
    req.sh("echo 2 > src/b; git commit -qam later; batonlog task retry 1 --rebase");
    wrk.ok("task reply 1 --status failed --note No");
    assert_has(&req.json("task retry 1 --keep")["kept"]["files"], "thing~");
    wrk.ok("task checkout 1 ../again");
    assert_has(wrk.cd("../again").fails("task submit 1", 3, "unsupported_change"), "thing~");
}
