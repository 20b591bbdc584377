//! A log keeps format 1 until it first needs more, and its projections are rebuilt when behind.

use serde_json::Value;

use crate::support::{sample_logs::varied, *};

fn format_of(shell: &Shell) -> u64 {
    let header: Value = serde_json::from_str(shell.ok("export").lines().next().unwrap()).unwrap();
    header["format"].as_u64().unwrap()
}

#[apply(test!)]
fn the_first_edit_upgrades_the_log_once() {
    let world = varied();
    let req = world.agent("req");
    let (before, events) = (req.ok("export"), world.events().len());
    assert_eq!(format_of(&req), 1);

    assert_has(&req.json("task edit 2 --priority 1")["warnings"], "from format 1 to 2");
    assert_eq!(req.json("task edit 2 --priority 2").get("warnings"), None);
    assert_eq!(format_of(&req), 2);
    let added = Value::from(world.events().split_off(events));
    assert_eq!(column(&added, "effect"), "upgraded edited edited");
    assert_eq!(row(&added[0], "type from_agent detail"), r#"log.upgraded batonlog {"format":2}"#);

    let (old_lines, after): (Vec<_>, _) = (before.lines().collect(), req.ok("export"));
    assert_has(&after, &old_lines[1..old_lines.len() - 1].join("\n"));
    req.ok("verify");
    world.as_admin(&req).ok("rebuild");
    req.ok("verify");
    assert_eq!(req.json("task get 2")["priority"], 2);
}

#[apply(test!)]
fn an_upgraded_log_is_imported_whole_or_on_top_of_its_earlier_part() {
    let source = varied();
    let req = source.agent("req");
    let earlier = req.ok("export");
    req.sh("batonlog task edit 2 --priority 1; batonlog task accept 1");
    let later = req.ok("export");
    for parts in [&[&later][..], &[&earlier, &later], &[&later, &earlier]] {
        let world = World::new();
        let admin = world.as_admin(&world.agent("req"));
        for part in parts {
            admin.run_with("import -", part.as_bytes()).exits(0);
        }
        assert_eq!(admin.ok("export"), later);
        admin.ok("verify");
        assert_eq!(admin.json("task get 2")["priority"], 1);
        assert_eq!(admin.json("task edit 2 --priority 3").get("warnings"), None);
    }
}

#[apply(test!)]
fn a_backup_keeps_the_format() {
    let world = varied();
    let req = world.as_admin(&world.agent("req"));
    req.sh("batonlog task edit 2 --priority 1; batonlog backup copy");
    let copy = req.env("BATONLOG_STORE", "copy");
    assert_eq!(copy.ok("export"), req.ok("export"));
    copy.ok("verify");
}

#[apply(test!)]
fn edits_that_race_upgrade_the_log_once() {
    let world = varied();
    let edits = (0..6).map(|n| (world.agent("req"), format!("task edit 2 --priority {n}")));
    race(edits).into_iter().for_each(|output| drop(output.exits(0)));
    assert_eq!(world.events().iter().filter(|event| event["effect"] == "upgraded").count(), 1);
    world.agent("req").ok("verify");
}

#[apply(test!)]
#[only(Sqlite, because = "it opens the SQLite database")]
fn a_format_1_log_keeps_the_tables_that_the_first_release_writes() {
    let world = varied();
    let columns = || world.database().prepare("SELECT * FROM tasks").unwrap().column_count();
    world.agent("req").ok("rebuild");
    // That release inserts 17 values, and names no columns.
    assert_eq!(columns(), 17);
    world.agent("req").ok("task edit 2 --priority 1");
    assert!(columns() > 17);
}

#[apply(test!)]
#[only(Sqlite, because = "it opens the SQLite database")]
fn projections_that_are_behind_are_rebuilt_by_a_write_and_never_by_a_read() {
    let world = varied();
    let req = world.agent("req");
    req.ok("task edit 2 --priority 1");
    let version = || -> u64 {
        world.database().query_row("PRAGMA user_version", [], |row| row.get(0)).unwrap()
    };
    let current = version();
    world.tamper("ALTER TABLE tasks DROP COLUMN edited_seq; PRAGMA user_version = 1");
    for read in ["task list", "task get 1 --at 3", "inbox", "verify", "export", "doctor"] {
        req.ok(read);
    }
    assert_eq!(version(), 1);

    world.tamper("DELETE FROM needs");
    req.ok("task accept 1");
    assert_eq!((version(), req.state(2)), (current, "open".to_owned()));
    req.ok("verify");

    world.tamper(&format!("PRAGMA user_version = {}", current + 1));
    assert_has(&req.json("task list")["warnings"], "Upgrade batonlog");
    req.fails("task cancel 2", 1, "newer_format");
}

#[apply(test!)]
fn a_reviewer_a_lander_and_a_second_addressee_each_upgrade_the_log() {
    for option in ["--reviewer ann", "--lander ann", "--to-agent ann"] {
        let source = World::new();
        let (req, wrk) = source.pair();
        req.create("--to-agent wrk --to-agent wrk");
        let line = format!("task create --goal g --done d --to-agent wrk {option}");
        req.ok(&format!("{line} --dry-run"));
        assert_eq!(format_of(&req), 1);
        assert_has(&req.json(&line)["warnings"], "from format 1 to 2");
        if !option.contains("to-agent") {
            wrk.ok("task reply 2 --status ready --note done");
        }

        let world = World::new();
        let admin = world.as_admin(&world.agent("ann"));
        admin.run_with("import -", req.ok("export").as_bytes()).exits(0);
        admin.ok("verify");
        assert_eq!((format_of(&admin), admin.inbox()), (2, source.agent("ann").inbox()));
        assert_has(admin.inbox(), " 2");
    }
}
