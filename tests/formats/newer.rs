//! What only a newer batonlog could have written is called newer, and never damage.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpListener,
    thread,
};

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::support::{sample_logs::varied, *};

only!(Sqlite, because = "these tests read files, or talk to a stand-in for a newer hub");

const VERIFY_PY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/protocol/verify.py");

/// Edits to an export's text, each of which brings in one thing that this version does not know.
const NEWER: &[(&str, &str)] = &[
    (r#""format":1"#, r#""format":3"#),
    (r#""format":1"#, r#""format":3,"signers":[]"#),
    (r#""format":1"#, r#""format":1,"signers":[]"#),
    (r#""status":"claimed""#, r#""status":"vetting""#),
    (r#""effect":"claimed""#, r#""effect":"vetting""#),
    (r#"\"state\":\"claimed\""#, r#"\"state\":\"vetting\""#),
    (r#"\"max_attempts\":3"#, r#"\"max_attempts\":3,\"kind\":\"review\""#),
    (r#"\"kind\":\"file\""#, r#"\"kind\":\"receipt\""#),
    (r#"\"status\":\"PASS\""#, r#"\"status\":\"FLAKY\""#),
];

fn digest(fields: impl IntoIterator<Item = Value>) -> String {
    let mut hasher = Sha256::new();
    for field in fields {
        match field.as_str() {
            None => hasher.update([0]),
            Some(text) => {
                hasher.update([1]);
                hasher.update((text.len() as u64).to_be_bytes());
                hasher.update(text);
            }
        }
    }
    hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect()
}

/// The export with every hash made right again, as the program that wrote it would have had them.
fn rehashed(export: &str) -> String {
    let envelope = "type stream room topic from_agent to_agent correlation_id branch base_commit \
                    status content_sha256 created_at effect detail";
    let mut hash = String::new();
    let mut rehash = |mut line: Value| {
        match line["record"].as_str().unwrap() {
            "header" => hash = digest([json!("batonlog/1/log"), line["log_id"].clone()]),
            "event" => {
                let (id, seq) = (line["id"].clone(), json!(text(&line["seq"])));
                let mut fields = vec![json!("batonlog/1/event"), json!(hash), id, seq];
                fields.extend(envelope.split_whitespace().map(|name| line[name].clone()));
                fields.extend(line["artifact_ids"].as_array().unwrap().clone());
                hash = digest(fields);
                line["hash"] = json!(hash);
            }
            "trailer" => line["head"]["hash"] = json!(hash),
            _ => {}
        }
        format!("{line}\n")
    };
    export.lines().map(|line| rehash(serde_json::from_str(line).unwrap())).collect()
}

/// Writes `newer.jsonl` for each edit. If the edit is under a hash, `tampered.jsonl` has it too,
/// with the old hashes.
fn for_each_newer_export(check: impl Fn(&Shell, bool)) {
    let world = varied();
    let shell = world.agent("auditor");
    let export = shell.ok("export");
    assert_eq!(rehashed(&export), export);
    for (from, to) in NEWER {
        assert_has(&export, from);
        let edited = export.replacen(from, to, 1);
        shell.write("newer.jsonl", rehashed(&edited));
        shell.write("tampered.jsonl", &edited);
        check(&shell, rehashed(&edited) != edited);
    }
}

#[apply(test!)]
fn an_export_with_anything_newer_is_newer_format_unless_its_hashes_are_wrong() {
    for_each_newer_export(|shell, is_under_a_hash| {
        for line in ["verify newer.jsonl", "import newer.jsonl --store copy"] {
            assert_has(&shell.fails(line, 1, "newer_format")["hint"], "Upgrade batonlog");
        }
        if is_under_a_hash {
            assert_has(shell.run("verify tampered.jsonl").exits(1).stdout, "does not verify");
            shell.fails("import tampered.jsonl --store copy", 1, "invalid_export");
        }
    });
}

#[apply(test!)]
#[needs(Python)]
fn the_python_verifier_says_the_same() {
    for_each_newer_export(|shell, is_under_a_hash| {
        let verify = |file| shell.spawn_sh(&format!("python3 -B '{VERIFY_PY}' {file}")).finish();
        let said = verify("newer.jsonl").exits(1).stdout;
        assert!(said.starts_with("newer_format: "), "{said}");
        if is_under_a_hash {
            assert_has(verify("tampered.jsonl").exits(1).stdout, "not ok: ");
        }
    });
}

#[apply(test!)]
#[needs(Python)]
fn a_header_must_have_the_format_that_the_events_give_the_log() {
    let world = varied();
    let req = world.agent("req");
    req.write("raised.jsonl", req.ok("export").replacen(r#""format":1"#, r#""format":2"#, 1));
    req.ok("task edit 2 --priority 1");
    req.ok("export --out honest.jsonl");
    req.write("lowered.jsonl", req.ok("export").replacen(r#""format":2"#, r#""format":1"#, 1));
    for (file, exit) in [("honest", 0), ("raised", 1), ("lowered", 1)] {
        req.run(&format!("verify {file}.jsonl")).exits(exit);
        req.run(&format!("import {file}.jsonl --store {file}")).exits(exit);
        req.spawn_sh(&format!("python3 -B '{VERIFY_PY}' {file}.jsonl")).finish().exits(exit);
    }
}

#[apply(test!)]
#[needs(Python)]
fn an_upgrade_to_an_unknown_format_is_newer_format_whatever_the_header_says() {
    let world = varied();
    let req = world.agent("req");
    req.ok("task edit 2 --priority 1");
    let export = req.ok("export").replacen(r#"\"format\":2"#, r#"\"format\":3"#, 1);
    req.write("newer.jsonl", rehashed(&export));
    req.fails("verify newer.jsonl", 1, "newer_format");
    assert_has(req.sh(&format!("! python3 -B '{VERIFY_PY}' newer.jsonl")), "newer_format");
}

#[apply(test!)]
fn an_edit_in_a_log_that_was_never_upgraded_is_not_imported() {
    let world = varied();
    let req = world.agent("req");
    let forged = req.ok("export").replacen(r#""effect":"judged""#, r#""effect":"edited""#, 1);
    req.write("forged.jsonl", rehashed(&forged));
    let error = req.fails("import forged.jsonl --store copy", 1, "invalid_export");
    assert_has(&error["error"], "needs format 2");
}

#[apply(test!)]
fn a_newer_store_is_not_called_damaged() {
    let world = varied();
    world.tamper("UPDATE log SET format = 3");
    let req = world.agent("req");
    assert_eq!(req.fails("verify", 1, "newer_format")["ok"], false);
    assert_eq!(req.run("verify").exits(1).stdout, "");
    world.tamper("UPDATE events SET body = 'changed' WHERE seq = 1");
    assert_has(req.run("verify").exits(1).stdout, "does not verify, first at event 1");

    let world = varied();
    world.tamper(r#"UPDATE tasks SET record = replace(record, '"hand_off"', '"review"')"#);
    assert_has(&world.agent("req").fails("task get 1", 1, "newer_format")["error"], "'review'");
}

/// A shell whose store is a server that gives every request this answer.
fn client_of_hub_that_answers(world: &World, status: u16, body: Value) -> Shell {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for stream in listener.incoming() {
            let mut request = BufReader::new(stream.unwrap());
            let head = request.by_ref().lines().map(Result::unwrap).take_while(|it| !it.is_empty());
            let length = head
                .filter_map(|line| {
                    line.to_lowercase().strip_prefix("content-length: ")?.parse().ok()
                })
                .fold(0, u64::max);
            std::io::copy(&mut request.by_ref().take(length), &mut std::io::sink()).unwrap();
            let body = body.to_string();
            let head = format!(
                "HTTP/1.1 {status} X\r\nconnection: close\r\ncontent-length: {}",
                body.len()
            );
            write!(request.get_mut(), "{head}\r\n\r\n{body}").unwrap();
        }
    });
    world.agent("req").env("BATONLOG_STORE", url).env("BATONLOG_TOKEN", "btl_any")
}

#[apply(test!)]
fn a_newer_hubs_error_keeps_its_code_message_hint_and_facts() {
    let world = World::new();
    let said = json!({"error": "task 1 is over budget", "code": "over_budget", "hint": "Raise it.", "spent_usd": 5});
    let mut sent = said.clone();
    sent["phrases"] = json!({"message": [], "hint": [{"step": "raise_budget"}]});
    let client = client_of_hub_that_answers(&world, 409, sent);
    assert_eq!(client.fails("task claim 1", 1, "over_budget"), said);
    assert_has(client.run("task claim 1").exits(1).stderr, "task 1 is over budget");
}

#[apply(test!)]
fn a_newer_word_in_a_hubs_reply_is_newer_format() {
    let world = varied();
    let status = world.agent("req").json("task status 1");
    client_of_hub_that_answers(&world, 200, status.clone()).ok("task status 1");
    for field in ["state", "kind", "reason"] {
        let mut reply = status.clone();
        reply[field] = json!("vetting");
        let client = client_of_hub_that_answers(&world, 200, reply);
        assert_has(&client.fails("task status 1", 1, "newer_format")["error"], "'vetting'");
    }
    client_of_hub_that_answers(&world, 200, json!({"hello": 1})).fails(
        "task status 1",
        1,
        "storage",
    );
}
