//! Commands as whole processes.

use crate::{
    bare,
    rig::{Cost, Report, Scratch, interleaved, measure, median_ms, percentile},
};

pub fn create(report: &mut Report) {
    let scratch = Scratch::new();
    let mut create = scratch
        .batonlog("task create --to-agent worker --project shop --branch main --done tested");
    create.args(["--base-commit", &"a".repeat(40), "--goal", &"word ".repeat(70)]);
    let [bare, ours] =
        interleaved([bare::prepare(&scratch.0.path().join("bare.sqlite3")), create], 1000);
    report.figure("bare program, median", median_ms(&bare), "ms");
    report.figure("task create, median", median_ms(&ours), "ms");
    report.at_most(
        "task create against the bare program",
        median_ms(&ours) / median_ms(&bare),
        "times",
        1.5,
    );
    let total_ms = |costs: &[Cost]| costs.iter().map(|cost| cost.wall_ms).sum::<f64>();
    report.figure(
        "the same by means, which count every checkpoint",
        total_ms(&ours) / total_ms(&bare),
        "times",
    );
    report.at_most(
        "task create, most resident",
        percentile(ours.iter().map(|cost| cost.resident_mb), 100),
        "MB",
        12.0,
    );
}

pub fn pickup(report: &mut Report) {
    const ROUNDS: usize = 300;
    let enough = 2 * (ROUNDS as u64 + 20);
    let stores = [(0, enough), (0, 100_000), (1_000_000, enough)]
        .map(|(finished, pending)| queue_of(finished, pending));
    for option in ["", " --project /srv/app"] {
        let costs = interleaved(
            stores.each_ref().map(|store| store.batonlog(&format!("queue pickup{option}"))),
            ROUNDS,
        );
        let [small, pending, finished] = costs.map(|costs| median_ms(&costs));
        report.figure(&format!("queue pickup{option}, nearly empty"), small, "ms");
        report.at_most("  with 100,000 pending", pending / small, "times", 1.3);
        report.at_most("  with a million finished", finished / small, "times", 1.3);
    }
}

/// A store whose rows are copies of two real entries', one finished and one pending. Their hashes
/// are wrong, which a pickup never looks at. Millions of real commands would take hours.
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
