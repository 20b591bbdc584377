//! The store and the export of each format must open whole in every later version.
//!
//! `tests/formats/make` wrote the files. If a test here fails, fix the code and leave them alone.

use serde_json::Value;

use crate::support::{hub::Hub, *};

only!(Sqlite, because = "the frozen store is a SQLite file");

const PROJECT: &str = env!("CARGO_MANIFEST_DIR");

/// A shell beside copies of a format's frozen files, whose store is the frozen one.
fn thaw(world: &World, format: u32) -> Shell {
    let shell = world.agent("auditor").env("PROJECT", PROJECT);
    shell.sh(&format!(r#"cp -R "$PROJECT"/tests/formats/{format}/* . && chmod -R u+w ."#));
    shell
}

fn for_each_format(test: impl Fn(&World, Shell)) {
    for format in [1, 2] {
        let world = World::new();
        test(&world, thaw(&world, format));
    }
}

fn lines(shell: &Shell, file: &str) -> Vec<Value> {
    shell.read(file).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn head(shell: &Shell) -> Value {
    lines(shell, "export.jsonl").pop().unwrap()["head"].take()
}

/// Equal, except that an object may have gained fields.
fn assert_keeps(found: &Value, recorded: &Value, path: &str) {
    match (found, recorded) {
        (Value::Object(found), Value::Object(recorded)) => {
            for (name, value) in recorded {
                let path = format!("{path}.{name}");
                assert_keeps(found.get(name).expect(&path), value, &path);
            }
        }
        (Value::Array(found), Value::Array(recorded)) if found.len() == recorded.len() => {
            for (at, (found, recorded)) in found.iter().zip(recorded).enumerate() {
                assert_keeps(found, recorded, &format!("{path}[{at}]"));
            }
        }
        _ => assert_eq!(found, recorded, "{path}"),
    }
}

fn assert_whole(shell: &Shell) {
    assert_eq!(shell.json("verify")["head"], head(shell));
    assert!(shell.ok("export") == shell.read("export.jsonl"), "the export has other bytes");
    let replies = lines(shell, "replies.jsonl");
    assert!(!replies.is_empty());
    for recorded in replies {
        let command = text(&recorded["command"]);
        assert_keeps(&shell.json(&command), &recorded["reply"], &command);
    }
}

/// The store reads the same before and after a rebuild, and then takes new writes.
fn assert_usable(shell: &Shell) {
    assert_whole(shell);
    shell.ok("rebuild");
    assert_whole(shell);

    let keyed = "task create --agent lead --to-agent codex --key first --id task_patch";
    shell.fails(&format!("{keyed} --goal other --done other"), 1, "key_reused");
    let repeat = "event append --agent lead --key notice --type status --stream project/shop \
        --room status --to-agent codex --body 'main is frozen' --metadata '{\"until\": 1.50}'";
    assert_eq!(shell.json(repeat)["replayed"], true);

    // The lease that was running has long run out.
    let number = shell.json("task claim task_held --agent claude")["number"].as_u64().unwrap();
    assert_eq!(shell.effects(number), "requested claimed expired opened claimed");
    assert_eq!(shell.json("task next --agent codex")["id"], "task_open");
    let last = shell.json("task get task_open")["number"].as_u64().unwrap();
    assert_eq!(shell.create("")["number"], last + 1);
    shell.ok(&format!("verify --checkpoint {}", row(&head(shell), "seq hash").replace(' ', ":")));
}

#[apply(test!)]
fn the_frozen_store_can_be_upgraded() {
    let world = World::new();
    let shell = thaw(&world, 1);
    let tasks = shell.json("task list --archived");
    shell.ok("task edit task_open --priority 1 --agent lead");
    shell.ok("verify");
    let then = format!("task list --archived --at {}", head(&shell)["seq"]);
    let fields = |list: &Value| ["state", "goal", "priority"].map(|it| column(&list["tasks"], it));
    assert_eq!(fields(&shell.json(&then)), fields(&tasks));
}

#[apply(test!)]
fn the_frozen_store_reads_the_same_and_takes_writes() {
    for_each_format(|_, shell| assert_usable(&shell));
}

#[apply(test!)]
fn the_export_imports_whole() {
    for_each_format(|world, shell| {
        let shell = shell.env("BATONLOG_STORE", world.root.join("imported"));
        shell.ok("import export.jsonl");
        assert_usable(&shell);
    });
}

#[apply(test!)]
#[only(Postgres, because = "the test above covers SQLite")]
fn the_export_imports_whole_into_postgres() {
    for_each_format(|_, shell| {
        shell.ok("import export.jsonl");
        assert_usable(&shell);
    });
}

#[apply(test!)]
fn verify_accepts_the_export() {
    for_each_format(|_, shell| assert_eq!(shell.json("verify export.jsonl")["head"], head(&shell)));
}

#[apply(test!)]
#[needs(Python)]
fn the_python_verifier_accepts_the_export() {
    for_each_format(|_, shell| {
        let said = shell.sh(r#"python3 -B "$PROJECT/protocol/verify.py" export.jsonl"#);
        assert_has(said, &text(&head(&shell)["hash"]));
    });
}

#[apply(test!)]
fn the_stores_tokens_keep_their_meaning() {
    for_each_format(|_, shell| {
        let hub = Hub::start(&shell, "");
        let tokens = lines(&shell, "tokens.jsonl");
        let [live, revoked] = [0, 1].map(|at| hub.client(&shell, &text(&tokens[at]["token"])));
        assert_eq!(live.json("task claim task_open")["holder"], "codex");
        revoked.fails("task list", 1, "unauthorized");
    });
}

#[apply(test!)]
fn the_frozen_signatures_stay_good() {
    let world = World::new();
    let shell = thaw(&world, 2);
    shell.ok("verify --signers allowed_signers");
    shell.sh("grep -v '^codex ' allowed_signers > others");
    shell.run("verify --signers others").exits(1);

    let landed = &shell.json("task list --tag urgent")["tasks"][0]["number"];
    shell.ok(&format!("receipt create {landed} --out receipt"));
    let receipt = shell.json("receipt verify receipt --signers allowed_signers");
    assert_eq!(receipt["written_by"]["agent"], "codex");
}
