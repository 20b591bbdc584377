//! The demo of `run`: a small plan, with each kind of setback once.

use super::{
    stage::{Actor, Stage},
    stand_in::PLAN,
};
use crate::{domain::error::Result, frontend::view::BUSY};

const YOU: Actor = Actor { name: "you", checkout: "cafe", style: BUSY };

pub fn play(stage: &Stage) -> Result<()> {
    stage.write(&YOU, "menu.txt", "Tea\n")?;
    stage.write(&YOU, "plan.md", PLAN)?;
    stage.write(&YOU, "batonlog.toml", &project_file(stage))?;
    stage.commit_all(&YOU, "Open the cafe")?;

    stage.narrate(
        "No model is called. The agents are stand-ins, scripted to go wrong in four ways:",
    )?;
    stage.quote("two changes conflict, one fails its check, one fails its review, and one meets a usage limit.")?;
    stage.narrate("In the evening, you write plan.md.")?;
    stage.quote(PLAN)?;
    stage.narrate("One command does the rest.")?;
    stage.watch(&YOU, &["run", "plan.md", "--timeout", "2m"])?;

    stage.narrate("In the morning, the branch has one commit for each task.")?;
    stage.quote(&stage.git(&YOU, &["log", "--format=%h %s"])?)?;
    stage.narrate(
        "Every step is an event in one hash-chained log. This is the task that failed its review.",
    )?;
    stage.batonlog(&YOU, &["task", "history", "4"])?;
    stage.batonlog(&YOU, &["verify", "--git"])
}

fn project_file(stage: &Stage) -> String {
    // A JSON string is also a TOML string.
    let program = serde_json::json!(stage.program.to_string_lossy());
    let agent = |name: &str, role: &str| {
        format!(
            "\n[[agent]]\nname = \"{name}\"\nroles = [\"{role}\"]\nrunner = \"command\"\nargs = [{program}, \"demo\", \"--stand-in\", \"{role}\"]\n"
        )
    };
    let agents = [
        agent("stand-in-1", "work"),
        agent("stand-in-2", "work"),
        agent("stand-in-reviewer", "review"),
    ];
    format!(
        "[[check]]\nrun = \"! grep TODO *.txt\"\n\n[sandbox]\nmode = \"off\"\n{}",
        agents.concat()
    )
}
