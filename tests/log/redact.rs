//! A pasted secret can be taken back.

use serde_json::json;

use crate::support::{sample_logs::varied, *};

fn files_with(world: &World, secret: &str) -> String {
    world.unnamed().sh(&format!("grep -rl {secret} store || true"))
}

#[apply(test!)]
#[only(Sqlite, because = "it works on the local store's files")]
fn a_secret_is_gone_from_every_file_while_a_watcher_runs() {
    let world = World::new();
    let (req, wrk) = world.pair();
    let mut watcher = wrk.spawn("watch --follow --json --type last");
    world.await_listening("wrk", true);
    req.write("file", "sk-live".repeat(5000));
    req.write("long", "sk-live ".repeat(200_000));
    req.ok(
        "task create --to-agent wrk --id t --goal 'use sk-live' --done d --check 'echo sk-live'",
    );
    req.ok("task reply t --note 'and sk-live' --attach file");
    req.ok(r#"event append --type note --stream s --room r --metadata '{"key": "sk-live"}'"#);
    req.ok("result save old --content sk-live --title sk-live");
    req.ok("result save long --content-file long");
    req.ok("result rm old");
    let leaks: Vec<_> = world.events()[..5].iter().map(|event| text(&event["id"])).collect();
    // Enough to move rows between pages and through checkpoints.
    (0..80).for_each(|_| drop(req.create("")));
    assert_has(files_with(&world, "sk-live"), "old.md");

    leaks.iter().for_each(|id| drop(req.ok(&format!("redact {id} --note 'a key'"))));
    assert_eq!(files_with(&world, "sk-live"), "");
    assert!(!req.ok("export").contains("sk-live"));
    req.sh(
        "batonlog verify; batonlog export | batonlog verify -; batonlog rebuild; batonlog verify",
    );
    assert_eq!(row(&req.json("task get t"), "state goal"), "open ");
    assert_eq!(req.ok("result get long"), "");
    let history = req.json("task history t")["events"].clone();
    assert_eq!(
        (column(&history, "redacted"), &history[2]["detail"]["erased"]["event"]),
        ("true true - -".into(), &json!(leaks[0]))
    );
    assert_eq!(row(&history[2], "type from_agent body"), "event.redacted req a key");

    // A check whose command is gone cannot pass.
    wrk.ok("task reply t --status ready --note done");
    req.run("task verify t").exits(1);
    req.ok("event append --type last --stream s --room r --to-agent wrk");
    assert_eq!(watcher.lines().next().unwrap()["count"], 1);
}

#[apply(test!)]
fn only_the_writer_redacts_unless_forced_and_repeating_appends_nothing() {
    let world = World::new();
    let (req, wrk) = world.checkouts("touch a");
    req.create("");
    wrk.write("a", "x\n");
    let task = wrk.json("task submit 1 --note hunter2");
    let (delivery, patch) = (text(&task["delivery"]), text(&task["patch"]["artifact_id"]));
    let [req, wrk] = [req, wrk].map(|shell| world.as_admin(&shell));
    req.fails(&format!("redact {delivery} --note n"), 3, "wrong_agent");
    req.fails("redact evt_gone --note n", 1, "not_found");
    // Storing a copy of another agent's artifact gives no right to erase the shared bytes.
    let twin = req.sh(
        "batonlog task diff 1 | batonlog artifact put --kind patch | head -n 1 | cut -d' ' -f5",
    );
    req.fails(&format!("redact {twin} --note n"), 3, "wrong_agent");

    assert_eq!(
        req.json(&format!("redact {delivery} --note n --force --keep-artifacts"))["detail"]["forced"],
        true
    );
    assert_has(req.ok("task diff 1"), "+x");
    wrk.ok(&format!("redact {patch} --note n --force"));
    let events = world.events();
    assert_has(&wrk.json(&format!("redact {delivery} --note again"))["warnings"], "already");
    assert_eq!(world.events(), events);
    assert_has(&req.fails("task apply 1", 1, "redacted")["error"], "redacted by wrk");
    wrk.ok("task submit 1");
    req.fails(&format!("artifact get {patch}"), 1, "redacted");
    req.ok(&format!("event append --type t --stream s --room r --artifact-id {patch}"));
    req.sh("batonlog verify; batonlog export | batonlog verify -");
}

#[apply(test!)]
#[only(Sqlite, because = "it opens the SQLite database")]
fn content_cannot_be_erased_without_a_redaction_or_put_back_after_one() {
    let world = varied();
    for sql in [
        "UPDATE events SET body = '', metadata = '{}', salt = NULL WHERE seq = 1",
        "UPDATE events SET body = 'back' WHERE salt IS NULL",
        "UPDATE events SET from_agent = 'x' WHERE salt IS NULL",
        "UPDATE events SET rowid = 99 WHERE salt IS NULL",
    ] {
        assert_has(world.database().execute_batch(sql).unwrap_err(), "append-only");
    }
    world.tamper("UPDATE events SET body = '', metadata = '{}', salt = NULL WHERE seq = 1; INSERT INTO redactions SELECT id, 5 FROM events WHERE seq = 1");
    assert_has(
        &world.agent("a").run("verify --json").exits(1).json()["problems"][0],
        "no redaction accounts",
    );
}
