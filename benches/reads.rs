//! Looking things up in a large log, against the same in a small one.

use serde_json::Value;

use crate::{
    logs,
    support::{Report, Scratch, in_shuffled_turns, measure, median_ms, printed},
};

const ROUNDS: usize = 150;

pub fn at_a_million(report: &mut Report) -> Result<(), String> {
    let stores = [&logs::imported(200, |_| 4).0, &logs::million().0];
    // Both stores get the same recent work, so that each command prints the same amount in both.
    let [since, large_since] = stores.map(|store| {
        let create =
            "task create --json --agent lead --to-agent worker --project new --goal g --done d";
        let created: Vec<_> = (0..200).map(|_| printed(&mut store.batonlog(create))).collect();
        let task: Value = serde_json::from_str(&created[190]).unwrap();
        task["created_at"].as_str().unwrap().to_owned()
    });
    for line in [
        "inbox --agent worker",
        "task get 100",
        "task list --state open",
        "event list --to-agent bench",
        "event list --to-agent worker --type task.request",
        "event list --stream project/new",
        "event list --from-agent lead --order desc",
        "event list --room patches",
        "event list --status blocked",
        "event list --stream project/shop --room patches",
        "event list --to-agent bench --status blocked",
        "event list --stream project/shop --type task.request --order desc",
        "event list --correlation-id absent",
        "event list --since-created-at TIME --limit 5",
        "task next --agent worker",
    ] {
        let [small, large] = in_shuffled_turns(
            ROUNDS,
            [
                (1, &mut || stores[0].batonlog(&line.replace("TIME", &since))),
                (1, &mut || stores[1].batonlog(&line.replace("TIME", &large_since))),
            ],
        );
        report.figure(line, median_ms(&small), "ms");
        report.at_most(
            "  at a million events",
            median_ms(&large) / median_ms(&small),
            "times",
            1.3,
        );
    }
    Ok(())
}

pub fn pickup(report: &mut Report) -> Result<(), String> {
    let enough = 2 * (ROUNDS as u64 + 1);
    let stores = [(0, enough), (0, 100_000), (1_000_000, enough)]
        .map(|(finished, pending)| queue_of(finished, pending));
    for option in ["", " --project /srv/app"] {
        let pickup = |place: usize| stores[place].batonlog(&format!("queue pickup{option}"));
        let costs = in_shuffled_turns(
            ROUNDS,
            [(1, &mut || pickup(0)), (1, &mut || pickup(1)), (1, &mut || pickup(2))],
        );
        let [small, pending, finished] = costs.map(|costs| median_ms(&costs));
        report.figure(&format!("queue pickup{option}, nearly empty"), small, "ms");
        report.at_most("  with 100,000 pending", pending / small, "times", 1.3);
        report.at_most("  with a million finished", finished / small, "times", 1.3);
    }
    Ok(())
}

/// A store filled with copies of the rows of two real queue entries, one finished and one pending.
/// Their hashes are wrong, but a pickup never checks them. Millions of real commands would take
/// hours.
fn queue_of(finished: u64, pending: u64) -> Scratch {
    let scratch = Scratch::new();
    let create = "queue create --type bench --description entry --project /srv/app";
    for line in [create, "queue pickup", "queue complete --id 1", create] {
        measure(&mut scratch.batonlog(line));
    }
    let database =
        rusqlite::Connection::open(scratch.0.path().join("store/batonlog.sqlite3")).unwrap();
    let copy = |task: u64, copies: u64| {
        format!(
            "CREATE TEMP TABLE n AS WITH RECURSIVE n(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM n LIMIT {copies})
               SELECT n, n + (SELECT max(number) FROM tasks) AS number, 'task_entry_' || lower(hex(randomblob(8))) AS id FROM n;
             CREATE TEMP TABLE e AS SELECT * FROM events WHERE detail ->> 'task' = {task} AND seq <= 4;
             INSERT INTO events
               SELECT NULL, printf('evt_%026d', number * 10 + seq), type, stream, room, topic, from_agent, to_agent, n.id, branch,
                      base_commit, status, artifact_ids, created_at, effect, detail, hash, content_sha256, salt, metadata, body
               FROM n CROSS JOIN e;
             INSERT INTO tasks
               SELECT n.number, n.id, state, project, requester, addressee, archived, priority, offer, inbox, turn_seq, expires_at,
                      request_seq, kind, holder, last_seq, json_set(record, '$.number', n.number, '$.id', n.id)
               FROM n CROSS JOIN (SELECT * FROM tasks WHERE number = {task});
             UPDATE log SET seq = (SELECT max(seq) FROM events);
             DROP TABLE n; DROP TABLE e;"
        )
    };
    database
        .set_db_config(rusqlite::config::DbConfig::SQLITE_DBCONFIG_ENABLE_TRIGGER, false)
        .unwrap();
    let (start, end) =
        ("PRAGMA journal_mode = OFF; PRAGMA cache_size = -500000;", "PRAGMA journal_mode = WAL");
    database.execute_batch(&[start, &copy(1, finished), &copy(2, pending), end].concat()).unwrap();
    scratch
}
