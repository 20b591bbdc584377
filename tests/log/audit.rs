//! Any change to history is found, both by batonlog and by the independent Python verifier.

use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};

use crate::support::{sample_logs::varied, *};

const PROTOCOL: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/protocol");

fn python(shell: &Shell, arguments: &str) -> Output {
    assert_declared(Prerequisite::Python);
    shell.spawn_sh(&format!("python3 -B '{PROTOCOL}/verify.py' {arguments}")).finish()
}

fn head(report: &Value) -> String {
    format!("{}:{}", report["head"]["seq"], text(&report["head"]["hash"]))
}

fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(11),
        failure_persistence: None,
        max_shrink_iters: 0,
        ..ProptestConfig::default()
    }
}

#[apply(test!)]
fn verify_accepts_a_fresh_export_and_the_published_one() {
    let world = varied();
    let auditor = world.agent("auditor");
    auditor.ok("export --out log.jsonl");
    let storeless = auditor.env("BATONLOG_STORE", "nowhere");
    assert_eq!(head(&storeless.json("verify log.jsonl")), head(&auditor.json("verify")));
    storeless.ok(&format!("verify '{PROTOCOL}/vectors/export.jsonl'"));
}

#[apply(test!)]
#[needs(Python)]
fn the_python_verifier_accepts_a_fresh_export_and_the_published_one() {
    let world = varied();
    let auditor = world.agent("auditor");
    auditor.ok("export --out log.jsonl");
    for file in ["log.jsonl".to_owned(), format!("'{PROTOCOL}/vectors/export.jsonl'")] {
        let expected = head(&auditor.json(&format!("verify {file}")));
        assert_eq!(
            python(&auditor, &format!("{file} {expected}")).stdout,
            format!("ok {expected}\n")
        );
    }
}

#[apply(test!)]
#[only(Sqlite, because = "it opens the SQLite database")]
fn changing_any_field_of_any_event_in_a_store_is_found_at_that_event() {
    let world = varied();
    let (auditor, last) = (world.agent("auditor"), world.events().len());
    auditor.ok("backup pristine");
    let columns: Vec<String> = world
        .database()
        .prepare("SELECT * FROM events")
        .unwrap()
        .column_names()
        .map(String::from)
        .collect();
    proptest!(seeded(8), |(seq in 1..=last, how in 0..3)| {
        let changes = columns.iter().map(|column| match (&**column, how) {
            ("seq", _) => "UPDATE events SET seq = seq + 100".to_owned(),
            ("created_at", _) => "UPDATE events SET created_at = created_at + 1".to_owned(),
            (_, 0) => format!("UPDATE events SET {column} = coalesce({column} || ' ', '')"),
            (_, 1) => format!("UPDATE events SET {column} = coalesce(iif(upper({column}) = {column}, 'x', upper({column})), 'x')"),
            _ => format!("UPDATE events SET {column} = 'x' || coalesce({column}, '')"),
        });
        let mut changes: Vec<_> = changes.map(|change| format!("{change} WHERE seq = {seq}")).collect();
        changes.push(format!("DELETE FROM events WHERE seq = {seq}"));
        let next = seq % last + 1;
        changes.push(format!("UPDATE events SET seq = -({seq} + {next} - seq) WHERE seq IN ({seq}, {next}); UPDATE events SET seq = -seq WHERE seq < 0"));
        for (number, sql) in changes.iter().enumerate() {
            auditor.sh("rm -rf store; cp -r pristine store");
            world.tamper(sql);
            let report = auditor.run("verify --json").exits(1).json();
            let first = if number + 1 == changes.len() { seq.min(next) } else { seq };
            prop_assert_eq!(&report["problems"][0]["seq"], first, "{}: {}", sql, report);
        }
    });
}

#[apply(test!)]
#[only(Sqlite, because = "the verifiers read a file, whichever store wrote it")]
fn changing_any_field_or_byte_or_order_in_an_export_is_found() {
    for_each_changed_export(300, |auditor, what| {
        assert_eq!(auditor.run("verify changed.jsonl").code, Some(1), "{what}");
    });
}

#[apply(test!)]
#[only(Sqlite, because = "the verifiers read a file, whichever store wrote it")]
#[needs(Python)]
fn the_python_verifier_finds_changes_to_an_export() {
    for_each_changed_export(15, |auditor, what| {
        let output = python(auditor, "changed.jsonl");
        assert!(output.code == Some(1) && output.stdout.contains("not ok"), "{what}: {output:?}");
    });
}

/// Writes `changed.jsonl` with each line removed or swapped, and then with each of `edits` random edits.
fn for_each_changed_export(edits: u32, assert_refused: impl Fn(&Shell, &str)) {
    let world = varied();
    let auditor = world.agent("auditor");
    let lines: Vec<Value> =
        auditor.ok("export").lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let check = |lines: &[Value], what: String| {
        auditor.write(
            "changed.jsonl",
            lines.iter().map(|line| format!("{line}\n")).collect::<String>(),
        );
        assert_refused(&auditor, &what);
    };
    for place in 0..lines.len() {
        let mut shorter = lines.clone();
        shorter.remove(place);
        check(&shorter, format!("line {place} removed"));
        let mut swapped = lines.clone();
        swapped.swap(place, (place + 1) % lines.len());
        check(&swapped, format!("line {place} swapped"));
    }
    proptest!(seeded(edits), |(line in 0..lines.len(), field: prop::sample::Index, spot: prop::sample::Index)| {
        let mut lines = lines.clone();
        let fields = lines[line].as_object_mut().unwrap();
        let place = field.index(fields.len());
        let (name, value) = fields.iter_mut().nth(place).unwrap();
        *value = match &*value {
            Value::String(text) if !text.is_empty() => {
                let at = spot.index(text.chars().count());
                json!(text.chars().enumerate().map(|(place, c)| if place != at { c } else if c == '1' { 'a' } else { '1' }).collect::<String>())
            }
            Value::Number(number) => json!(number.as_u64().unwrap() + 1),
            Value::Array(_) => json!(["art_other"]),
            _ => json!(" "),
        };
        let what = format!("line {line}: {name} = {value}");
        check(&lines, what);
    });
}

#[apply(test!)]
#[only(Sqlite, because = "it opens the SQLite database")]
fn changing_any_byte_of_a_stored_artifact_is_found() {
    let world = varied();
    for byte in 0..6 {
        let flip = format!(
            "UPDATE blobs SET content = unhex(substr(hex(content), 1, {0}) || '2E' || substr(hex(content), {0} + 3))",
            2 * byte
        );
        world.tamper(&format!("CREATE TABLE kept AS SELECT * FROM blobs; {flip}"));
        let report = world.agent("a").run("verify --json").exits(1).json();
        assert_eq!(column(&report["problems"], "seq"), "2 3 11");
        world.tamper("DELETE FROM blobs; INSERT INTO blobs SELECT * FROM kept; DROP TABLE kept");
    }
    world.agent("a").ok("verify");
}

#[apply(test!)]
#[only(Sqlite, because = "it opens the SQLite database")]
fn a_projection_that_differs_from_a_replay_is_found_and_rebuilt() {
    let world = varied();
    let req = world.agent("req");
    let seen = || {
        ["task list", "inbox", "inbox --agent wrk", "result list", "verify"]
            .map(|read| req.json(read))
    };
    let before = seen();
    for sql in [
        "UPDATE tasks SET record = replace(record, 'ready', 'applied')",
        "UPDATE tasks SET inbox = NULL",
        "DELETE FROM tasks WHERE number = 2",
        "DELETE FROM needs",
        "UPDATE entries SET status = 'failed'",
        "DELETE FROM artifacts",
        "INSERT INTO unread VALUES ('req', 1)",
        "DELETE FROM keys",
        "INSERT INTO redactions VALUES ('evt_x', 3)",
        "DROP TABLE tasks",
    ] {
        world.tamper(sql);
        assert_has(&req.run("verify --json").exits(1).json()["problems"][0]["problem"], "rebuild");
        req.ok("rebuild");
        assert_eq!(seen(), before, "{sql}");
    }
}

#[apply(test!)]
fn a_checkpoint_catches_a_log_that_was_cut_short_or_rewritten() {
    let world = varied();
    let req = world.agent("req");
    let earlier = head(&world.as_admin(&req).json("backup earlier"));
    req.ok("task accept 1");
    let later = head(&req.json("verify"));
    req.ok(&format!("verify --checkpoint {earlier} --checkpoint {}", later.to_uppercase()));

    let older = req.env("BATONLOG_STORE", "earlier");
    older.ok("verify");
    assert_has(
        &older.run(&format!("verify --json --checkpoint {later}")).exits(1).json()["problems"],
        "it is missing",
    );
    older.ok("task cancel 1");
    assert_has(
        &older.run(&format!("verify --json --checkpoint {later}")).exits(1).json()["problems"],
        "rewritten",
    );
    older.ok("export --out fork.jsonl");
    older.run(&format!("verify fork.jsonl --checkpoint {later}")).exits(1);
    req.fails("verify --checkpoint 12", 1, "invalid_input");
}

#[apply(test!)]
fn commit_trailers_serve_as_checkpoints_of_the_log() {
    let world = World::new();
    let (req, wrk) = world.checkouts("touch a");
    req.create("--id t");
    assert_has(&req.json("verify --git")["warnings"], "checked nothing");
    world.as_admin(&req).ok("backup ../earlier");
    wrk.sh("echo x > a; batonlog task submit t --note 'Batonlog-Head: 1:forged'");
    let anchored = head(&req.json("verify"));
    let export: Value = serde_json::from_str(req.ok("export").lines().next().unwrap()).unwrap();
    let log = text(&export["log_id"]);
    req.sh("git checkout -qb side; batonlog task apply t --commit; git checkout -q main");
    assert_eq!(
        req.sh("git log -1 --format='%(trailers)' side"),
        format!(
            "Batonlog-Requested-By: req\nBatonlog-Written-By: wrk\nBatonlog-Log: {log}\nBatonlog-Task: t\nBatonlog-Head: {anchored}"
        )
    );
    assert_has(req.ok("verify --git"), "1 checkpoint");

    req.sh("git merge -q --squash side; git commit -q --no-edit; git branch -qD side");
    let commit = req.sh("git rev-parse --short=12 HEAD");
    assert_has(req.run("verify --git --store ../earlier").exits(1).stdout, &commit);
    req.sh(&format!(
        "git commit -q --allow-empty -m x -m 'Batonlog-Task: invented\nBatonlog-Head: {anchored}'"
    ));
    assert_has(req.run("verify --git").exits(1).stdout, "invented");
}

#[apply(test!)]
#[only(Sqlite, because = "the verifiers read a file, whichever store wrote it")]
fn an_export_with_extra_or_repeated_keys_is_refused() {
    for_each_export_with_extra_keys(|shell| shell.run("verify changed.jsonl"));
}

#[apply(test!)]
#[only(Sqlite, because = "the verifiers read a file, whichever store wrote it")]
#[needs(Python)]
fn the_python_verifier_refuses_extra_or_repeated_keys() {
    for_each_export_with_extra_keys(|shell| python(shell, "changed.jsonl"));
}

/// No hash covers these keys, so a verifier that ignored them would vouch for unchecked text.
fn for_each_export_with_extra_keys(verify: impl Fn(&Shell) -> Output) {
    let world = varied();
    let req = world.agent("req");
    let export = req.ok("export");
    for (from, to) in [
        (r#""record":"event","#, r#""record":"event","approved_by":"cto","#),
        (r#""record":"event","#, r#""record":"event","from_agent":"evil","#),
        (r#""content":"shared""#, r#""content":"shared","content_base64":"AA==""#),
    ] {
        req.write("changed.jsonl", export.replacen(from, to, 1));
        verify(&req).exits(1);
    }
}

#[apply(test!)]
#[only(Sqlite, because = "it opens the SQLite database")]
fn a_store_that_cannot_be_checked_is_never_reported_as_sound() {
    let world = varied();
    let req = world.agent("req");
    req.fails("export --out store/batonlog.sqlite3", 1, "invalid_input");

    world.tamper("UPDATE log SET format = 3");
    assert_has(&req.run("verify --json").exits(1).json()["problems"], "could not be checked");
    world.tamper("UPDATE log SET format = 1; DELETE FROM events WHERE seq = 3");
    assert_has(&req.fails("rebuild", 1, "damaged")["error"], "event 3 is missing");
    assert_has(req.run("export").exits(0).stderr, "will not verify");
}
