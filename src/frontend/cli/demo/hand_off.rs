//! The demo of one hand-off, between two agents in two checkouts.

use super::stage::{Actor, Stage};
use crate::{
    domain::error::Result,
    frontend::view::{BUSY, WARN},
    process::Shown,
};

const BROKEN: &str = "def total(prices):\n    return sum(prices[1:])\n";
const FIXED: &str = "def total(prices):\n    return sum(prices)\n";
const NEW_TEST: &str = "from cart import total\n\nassert total([2, 3]) == 5\n";

const REQUESTER: Actor = Actor { name: "claude", checkout: "shop", style: BUSY };
const WORKER: Actor = Actor { name: "codex", checkout: "shop-clone", style: WARN };

pub fn play(stage: &Stage) -> Result<()> {
    stage.write(&REQUESTER, "cart.py", BROKEN)?;
    stage.commit_all(&REQUESTER, "Add the cart")?;
    stage.git(&REQUESTER, &["clone", "--quiet", ".", &format!("../{}", WORKER.checkout)])?;

    stage.narrate("codex has nothing to do, so it waits.")?;
    let worker_waits = stage.begin(&WORKER, &["watch", "--timeout", "1m"])?;
    await_listener(stage, &WORKER)?;

    stage.narrate("claude, in another checkout, hands it a task.")?;
    let (goal, done) =
        ("Fix total(), which skips the first price", "A test shows that it adds every price");
    stage.batonlog(
        &REQUESTER,
        &["task", "create", "--to-agent", WORKER.name, "--goal", goal, "--done", done],
    )?;

    stage.narrate("codex's watch wakes.")?;
    stage.end(worker_waits)?;
    stage.batonlog(&WORKER, &["task", "claim", "1"])?;

    stage.narrate("claude waits for the patch.")?;
    let requester_waits =
        stage.begin(&REQUESTER, &["watch", "--type", "patch.ready", "--timeout", "1m"])?;
    await_listener(stage, &REQUESTER)?;

    stage.narrate("codex edits cart.py, adds test_cart.py, and submits.")?;
    stage.write(&WORKER, "cart.py", FIXED)?;
    stage.write(&WORKER, "test_cart.py", NEW_TEST)?;
    stage.batonlog(
        &WORKER,
        &["task", "submit", "1", "--note", "The slice dropped the first price"],
    )?;

    stage.narrate("claude's watch wakes. It reads the patch and applies it.")?;
    stage.end(requester_waits)?;
    stage.batonlog(&REQUESTER, &["task", "diff", "1"])?;
    stage.batonlog(&REQUESTER, &["task", "apply", "1", "--commit"])?;

    stage.narrate("Every step is an event in one hash-chained log.")?;
    stage.batonlog(&REQUESTER, &["task", "history", "1"])?;
    stage.batonlog(&REQUESTER, &["verify"])
}

/// Waits until the agent is listening, so that the demo shows a waiting process being woken.
fn await_listener(stage: &Stage, actor: &Actor) -> Result<()> {
    let listening = format!(r#""name":"{}","listening":true"#, actor.name);
    for _ in 0..100 {
        let agents =
            stage.start(actor, &stage.program, &["agents", "--json"], Shown::Later)?.finish();
        if agents.is_ok_and(|agents| agents.contains(&listening)) {
            break;
        }
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
    Ok(())
}
