//! Agents that sign, and a stranger who checks their receipts.

use serde_json::Value;

use crate::support::*;

pub const SIGNERS: &str = "../allowed_signers";
const VERIFY_PY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/protocol/verify.py");

/// A requester in `shop`, a worker in its clone, and a reviewer beside the requester. Each signs.
pub struct Team {
    pub req: Shell,
    pub wrk: Shell,
    pub rev: Shell,
}

impl Team {
    pub fn new(world: &World) -> Self {
        let (req, wrk) = world.checkouts("seq 1 20 > a");
        let rev = world.as_agent("rev", &req);
        let [req, wrk, rev] = [req, wrk, rev].map(|shell| signing(&shell));
        Self { req, wrk, rev }
    }

    /// Task 1, with a check and a review, as far as its delivery.
    pub fn deliver(&self) {
        self.req.create("--check 'grep -q five a' --criterion Tidy --reviewer rev");
        self.wrk
            .sh("sed 's/^5$/five/' a > new; mv new a; batonlog task submit 1 --note 'In words'");
    }

    /// Task 1, from its request to a commit and the receipt `../receipt`.
    pub fn land(&self) {
        self.deliver();
        self.rev.ok("task verdict 1 --pass AC2 --note 'It reads well'");
        self.req.sh("batonlog task verify 1; batonlog task apply 1 --commit");
        self.req.ok("receipt create 1 --out ../receipt");
    }
}

/// The same shell, with a new key that is among the signers. It must be in a checkout.
pub fn signing(shell: &Shell) -> Shell {
    shell.sh(&format!("batonlog init --make-key >> {SIGNERS}"));
    shell.env("BATONLOG_SIGNING_KEY", format!("~/.ssh/batonlog-{}", shell.agent_name()))
}

pub fn unsigned(shell: &Shell) -> Shell {
    shell.env("BATONLOG_SIGNING_KEY", "")
}

/// Runs `receipt verify` in the same directory, with no store and no key.
pub fn check(shell: &Shell, options: &str) -> Output {
    let stranger = unsigned(shell).env("BATONLOG_STORE", shell.dir.join("no-such-store"));
    stranger.run(&format!("--json receipt verify --signers {SIGNERS} {options}"))
}

/// Makes a receipt of `task`, which must verify against the repository, and returns what it says.
#[track_caller]
pub fn verified(shell: &Shell, task: &str) -> Value {
    shell.sh(&format!("rm -rf ../made; batonlog receipt create {task} --out ../made"));
    check(shell, "../made --repo .").exits(0).json()
}

/// Why the receipt does not verify.
#[track_caller]
pub fn problems(shell: &Shell, options: &str) -> String {
    let reply = check(shell, options).exits(1).json();
    assert_eq!(reply["ok"], false, "{reply}");
    reply["problems"].to_string()
}

/// The writers of what a receipt says, as in `req wrk req`.
pub fn parties(account: &Value) -> String {
    ["requested_by", "written_by", "applied_by"].map(|part| text(&account[part]["agent"])).join(" ")
}

pub fn python(shell: &Shell, arguments: &str) -> Output {
    assert_declared(Prerequisite::Python);
    shell.spawn_sh(&format!("python3 -B '{VERIFY_PY}' {arguments}")).finish()
}
