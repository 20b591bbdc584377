//! The examples in the docs run.
//!
//! Every command of every `sh` block is typed into one shell for its page, in order, and must exit 0.
//! The shell starts in the checkout `~/shop`, beside its clone `~/clone`, with an empty default store and
//! no agent named. A page with such a block needs an entry below, which holds only what it takes for granted.

use super::{
    markdown,
    reader::{
        self,
        Rule::{self, *},
    },
};
use crate::support::*;

only!(Sqlite, because = "the docs assume the default store");

macro_rules! pages {
    ($($test:ident $path:literal $(needs $($need:ident)+)? [$($rule:expr,)+],)+) => {
        const RUN: &[&str] = &[$($path),+];
        $(test! {
            #[needs(Bash $($(, $need)+)?)]
            fn $test() { reader::follow(&markdown::Page::read($path), &[$($rule),+]) }
        })+
    };
}

/// Task 1, from its request to a commit.
const APPLIED: &str = "
    batonlog task create --agent claude --to-agent codex --goal 'Fix it' --done 'It works'
    (cd ~/clone && echo fixed > login.txt && batonlog task submit 1 --agent codex)
    batonlog task apply 1 --agent claude --commit";
/// The stand-ins for the vendors' programs print no structured output, so they are run as plain commands.
const AS_COMMANDS: &str = r#"sed -E 's/^runner = (.*)/runner = "command"@args = [\1]/' batonlog.toml | tr @ '\n' > ~/toml && mv ~/toml batonlog.toml"#;
const FIXED: &str = "grep -x fixed ~/shop/login.txt";
const BOARD_ANSWERS: &str =
    r#"curl -fsS "$(grep -o 'http://127.0.0.1:[0-9]*' "$SAID")" | grep -i '<html'"#;
const HUB_LISTENS: &str = r#"grep 'Listening on' "$SAID""#;
const HUB: Rule = Swap("baton.example.com:7461", "localhost:{port}");

pages! {
    readme "README.md" [
        Swap("cargo run --release --", "batonlog"),
        Skip("cargo install", "It would build the program again, in release mode."),
        Skip("cargo test", "It is what runs this."),
        Before("batonlog watch", "cd ~/clone"),
        Before("task submit", "echo fixed > login.txt"),
        Before("task wait", "cd ~/shop"),
        After("task apply", FIXED),
        Before("batonlog init", "git clone -q . ~/night && cd ~/night && export BATONLOG_STORE=~/night-store"),
        Before("batonlog run", "echo '- Fix the login redirect' > plan.md"),
        Before("batonlog run", AS_COMMANDS),
        After("batonlog status", r#"grep '^Landed .*: 1' "$SAID"
            cd ~/shop; unset BATONLOG_STORE"#),
        Before("batonlog work", "batonlog task create --agent claude --to-agent codex --goal More --done More"),
        Background("batonlog work", "batonlog task diff 2 | grep '^+by the model'"),
        After("mktemp", r#"batonlog task list --json | grep '"count": *0'"#),
    ],
    tasks "docs/tasks.md" [
        Before("task submit", "echo fixed > login.txt"),
        Before("task wait", "cd ~/shop"),
        After("task apply", "git show HEAD:login.txt | grep -x fixed"),
    ],
    overnight "docs/overnight.md" [
        With(|world| save_plan(world, OVERNIGHT, "plan.md")),
        Before("git add", AS_COMMANDS),
        After("git log", r#"grep -c 'Batonlog-Reviewed-By' "$SAID" | grep -x 2"#),
    ],
    reviews "docs/reviews.md" [
        After("task accept", "batonlog task get 1 | grep completed"),
        Background("batonlog review", r#"grep 'is waiting for deliveries' "$SAID""#),
    ],
    worktrees "docs/worktrees.md" [
        Given("printf '%s\\n' '[[check]]' 'name = \"tests\"' 'run = \"true\"' > batonlog.toml
            batonlog task create --agent claude --to-agent codex --goal 'Fix it' --done 'It works'
            (cd ~/clone && echo fixed > login.txt && batonlog task submit 1 --agent codex)
            batonlog task verify 1 --agent claude"),
        After("worktree list", r#"grep -i idle "$SAID""#),
        After("worktree remove", "batonlog worktree list | grep 'no worktrees'"),
    ],
    plans "docs/plans.md" [
        With(|world| save_plan(world, PLANS, "cart.md")),
        After("--tag cart", r#"grep 'waiting.*Add the endpoint' "$SAID""#),
    ],
    steering "docs/steering.md" [
        Given(APPLIED),
        Given("batonlog task create --to-agent codex --goal 'Fix the login redirect' --done 'It works'
            (cd ~/clone && git stash -qu && git pull -q && echo again > login.txt && batonlog task submit 2 --agent codex)"),
        After("--search", r#"grep 'Fix the login redirect' "$SAID""#),
        After("git commit", "batonlog task get HEAD | grep 'Fix the login redirect'"),
    ],
    install "docs/install.md" [
        After("completions fish", "bash -n ~/.local/share/bash-completion/completions/batonlog"),
        After("batonlog man", "grep '^.TH batonlog 1' ~/.local/share/man/man1/batonlog.1"),
    ],
    waiting "docs/waiting.md" [
        After("task next", r#"grep 'Fix the login redirect' "$SAID""#),
        // These two wake only for something new.
        Before("--timeout 15m", "batonlog task reply 1 --agent claude --note Thanks"),
        Background("--follow", r#"batonlog task renew 1 --agent codex; grep task.lease "$SAID""#),
        Before("--exec", "batonlog task reply 1 --agent codex --status blocked --note 'Which page?'"),
        Background("--exec", "grep 'Which page?' ~/news.jsonl"),
    ],
    pasting "docs/pasting.md" [
        // The other agent runs the command at the end of the line, and delivers as its brief says.
        After("task handoff", r#"cd ~/clone
            eval "$(sed 's/.*run this in a shell: //' "$SAID")" > ~/brief
            echo fixed > login.txt
            eval "$(grep -m 1 '^ *batonlog task submit' ~/brief)"
            cd ~/shop"#),
        After("task apply", FIXED),
    ],
    board "docs/board.md" needs Curl [
        Swap("batonlog board", "batonlog board --port 0"),
        Background("batonlog board", BOARD_ANSWERS),
    ],
    agents "docs/agents.md" [
        After("--dry-run", "test ! -e ~/.claude.json"),
        Before("--exec", "grep laptop-claude ~/.claude.json
            batonlog task create --to-agent laptop-codex --goal 'Fix it' --done 'It works'"),
        Background("--exec", "grep 'Check your batonlog inbox' ~/codex.log"),
    ],
    launching "docs/launching.md" [
        After("task launch", "batonlog task diff 1 | grep '^+by the model'"),
        Before("batonlog work", "batonlog task create --agent laptop-claude --to-agent box-codex --goal More --done More"),
        Background("batonlog work", "batonlog task diff 2 | grep '^+by the model'"),
    ],
    proof "docs/proof.md" [
        Given("echo picture > ~/dark.png"),
        Before("task submit", "cd ~/clone; echo fixed > login.txt"),
        Before("task verify", "cd ~/shop"),
        After("task apply", FIXED),
    ],
    project "docs/project.md" [
        After("batonlog doctor", r#"grep 'batonlog.toml, with' "$SAID""#),
    ],
    landing "docs/landing.md" [
        After("git log", r#"grep 'Batonlog-Written-By: codex' "$SAID""#),
    ],
    pipelines "docs/pipelines.md" [
        After("chain step", r#"grep 'Summarise: Readers do not' "$SAID""#),
        After("queue pickup", r#"grep '"id": *5,' "$SAID""#),
    ],
    auditing "docs/auditing.md" [
        Given(APPLIED),
        After("git log", r#"grep Batonlog-Task "$SAID""#),
        After("--at 2", r#"grep ready "$SAID""#),
        After("cp -R", "batonlog task get 1 | grep applied"),
        After("event list", r#"event=$(grep -o -m 1 'evt_[0-9A-Z]*' "$SAID")"#),
        Swap("EVENT_ID", "$event"),
    ],
    receipts "docs/receipts.md" needs Ssh [
        After("receipt verify", r#"grep 'makes exactly its change' "$SAID""#),
    ],
    statements "protocol/statements.md" needs Python Ssh [
        Given(concat!("cd '", env!("CARGO_MANIFEST_DIR"), "'")),
    ],
    hub "docs/hub.md" [
        With(certificate),
        Given("export SSL_CERT_FILE=~/shop/chain.pem"),
        After("token create", r#"grep -A 1 'only this once' "$SAID" | tail -n 1 > ~/codex.token"#),
        Swap("0.0.0.0:7461", "127.0.0.1:{port}"),
        HUB,
        Background("batonlog serve", HUB_LISTENS),
        After("batonlog inbox", "batonlog task create --to-agent claude --goal 'Fix it' --done 'It works'"),
    ],
    postgres "docs/postgres.md" needs Postgres [
        With(database),
        Given("export SSL_CERT_FILE=~/postgres.pem"),
        Given("batonlog task create --agent box-codex --to-agent claude --goal 'Fix it' --done 'It works'"),
        Swap("db1,db2", "{postgres},{postgres}"),
        Swap("db1", "{postgres}"),
        Background("batonlog serve", HUB_LISTENS),
        Swap("batonlog serve\n", "batonlog serve --listen 127.0.0.1:0\n"),
        After("batonlog import", "batonlog task get 1 --store postgres://baton@{postgres}/work | grep box-codex"),
    ],
    operating "docs/operating.md" [
        Skip("sudo useradd", "It would add a user to this machine."),
        Skip("sudo systemctl", "It would install a service on this machine."),
        Swap("sudo -u batonlog ", ""),
        Swap("/var/lib/batonlog", "~/service"),
        Swap("/backups", "~/backups"),
        After("batonlog backup", "batonlog token list --store ~/backups/monday | grep ops"),
    ],
    moving "docs/moving.md" [
        With(palace),
        After("ln -s", "~/bin/mempalace logstream list --json"),
        After("mempalace logstream list", r#"grep evt_old "$SAID""#),
        After("task pickup", r#"grep in_progress "$SAID""#),
    ],
    export "protocol/export.md" needs Python [
        Given(concat!("cd '", env!("CARGO_MANIFEST_DIR"), "'")),
    ],
    http "protocol/http.md" needs Curl [
        With(certificate),
        Given(r#"batonlog task create --agent claude --to-agent codex --goal 'Fix it' --done 'It works'
            BATONLOG_TOKEN=$(batonlog token create --for codex | grep -A 1 'only this once' | tail -n 1)
            export CURL_CA_BUNDLE=~/shop/chain.pem"#),
        Serving("batonlog serve --listen 127.0.0.1:{port} --tls-cert chain.pem --tls-key key.pem", HUB_LISTENS),
        HUB,
        After("curl", "batonlog task get 1 | grep 'State *claimed'"),
    ],
}

#[apply(test!)]
fn every_page_with_commands_is_run() {
    for page in markdown::Page::all() {
        let is_run = RUN.contains(&&*page.path);
        assert!(
            is_run || page.commands().is_empty(),
            "add {} to pages! in tests/docs/examples.rs",
            page.path
        );
        for (language, text) in &page.blocks {
            match &**language {
                "sh" => {}
                "markdown" if [PLANS, OVERNIGHT].contains(&&*page.path) => {}
                "json" => drop(serde_json::from_str::<serde_json::Value>(text).expect(text)),
                "" | "text" | "ini" | "nginx" | "toml" | "rust" => assert!(
                    !text.lines().any(|line| {
                        ["batonlog ", "cargo ", "$ "].iter().any(|start| line.starts_with(start))
                    }),
                    "{}: mark this block sh, so that it is run:\n{text}",
                    page.path
                ),
                other => panic!("{}: nothing checks a block of {other}", page.path),
            }
        }
    }
}

const PLANS: &str = "docs/plans.md";
const OVERNIGHT: &str = "docs/overnight.md";

/// Saves the page's own plan where its commands look for it.
fn save_plan(world: &World, page: &str, file: &str) {
    let page = markdown::Page::read(page);
    let (_, plan) = page.blocks.iter().find(|(language, _)| language == "markdown").unwrap();
    std::fs::write(world.root.join("home/shop").join(file), plan).unwrap();
}

fn certificate(world: &World) {
    let shop = world.root.join("home/shop");
    postgres_server::write_certificate(&shop.join("chain.pem"), &shop.join("key.pem"));
}

/// Creates the page's database, and copies its server's certificate to `~/postgres.pem`.
fn database(world: &World) {
    let server = postgres_server::shared();
    server.sql("CREATE DATABASE work").unwrap();
    std::fs::copy(server.dir.join("server.crt"), world.root.join("home/postgres.pem")).unwrap();
}

/// A MemPalace logstream with one request.
fn palace(world: &World) {
    let dir = world.root.join("home/palace");
    std::fs::create_dir(&dir).unwrap();
    let sql = "
        CREATE TABLE events (id, type, stream, room, from_agent, to_agent, correlation_id, branch, base_commit, status, body, created_at, metadata_json);
        CREATE TABLE artifacts (id, kind, sha256, size_bytes, content, created_by, created_at, metadata_json);
        CREATE TABLE event_artifacts (event_id, artifact_id);
        INSERT INTO events VALUES ('evt_old', 'task.request', 'project/shop', 'delegation', 'claude', 'codex', 'task_old', NULL, NULL, 'open', 'Fix it', '2025-05-01T10:00:00Z', '{}')";
    rusqlite::Connection::open(dir.join("logstream.sqlite3")).unwrap().execute_batch(sql).unwrap();
}
