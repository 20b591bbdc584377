//! Saved results.

use std::{fs, thread};

use crate::support::*;

#[apply(test!)]
fn a_new_version_keeps_title_chain_and_step_and_the_old_one_stays() {
    let world = World::new();
    let me = world.agent("me");
    me.ok(
        "result save job --content started --status RUNNING --title 'Long job' --chain c --step 2",
    );
    me.ok("result save other --content x");
    let saved = me.json("result save job --content 'done\r\n'");
    assert_eq!(
        row(&saved, "title status chain_id step version size_bytes"),
        "Long job completed c 2 2 6"
    );
    assert_eq!(
        (me.ok("result get job"), me.ok("result get job --version 1")),
        ("done\r\n".into(), "started".into())
    );
    assert_eq!(column(&me.json("result list")["results"], "title"), "Long job other");
    assert_eq!(
        column(&me.json("result list --chain c --status completed")["results"], "id"),
        "job"
    );

    let copy = text(&saved["path"]);
    assert_eq!(me.json("result rm job")["removed"], true);
    assert_eq!(fs::read_to_string(&copy).unwrap(), "done\r\n");
    assert_eq!(me.json("result rm job --delete-file")["removed"], false);
    assert!(!fs::exists(&copy).unwrap());
    me.fails("result get job", 1, "not_found");
    assert_eq!(
        row(&me.json("result save job --content anew"), "title version chain_id"),
        "job 1 -"
    );
    assert_eq!(
        column(&me.json("event list --type result.saved")["events"], "body"),
        "started x done\r\n anew"
    );
}

#[apply(test!)]
#[only(Sqlite, because = "it works on the local store's files")]
fn two_processes_saving_a_hundred_results_each_lose_none() {
    let world = World::new();
    thread::scope(|scope| {
        for (name, shell) in ["a", "b"].map(|name| (name, world.agent(name))) {
            scope.spawn(move || {
                (0..100)
                    .for_each(|n| drop(shell.ok(&format!("result save {name}{n} --content {n}"))))
            });
        }
    });
    let me = world.agent("me");
    assert_eq!(me.json("result list --limit 1000")["count"], 200);
    assert_eq!(fs::read_dir(world.store.join("results")).unwrap().count(), 200);
    let first = me.json("result list");
    assert_eq!(
        me.json(&format!("result list --limit 1000 --before {}", first["results"][49]["seq"]))["count"],
        150
    );
}
