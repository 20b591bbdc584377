//! `task create`.

use serde_json::json;

use super::{criteria::Criteria, place, with::With};
use crate::{
    checkout::Place,
    domain::{Agent, Name, TaskId, Usd, error::Result},
    engine::ops::{
        Answer, Mode,
        task::{Create, Created},
    },
    frontend::{
        cli::{exit::Exit, input::text_option, session::Session},
        view::{
            self,
            outcome::{self, created},
        },
    },
};

text_option!(Goal, "goal", "What to do", required = true);
text_option!(Done, "done", "The definition of done", required = true);

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  batonlog task create --to-agent codex --goal 'Fix the login redirect' --done 'cargo test passes'
  batonlog task create --to-agent codex --goal 'Add dark mode' --done 'As below' \\
    --check 'npm test' --criterion 'Text is readable on every page'
  batonlog task create --to-agent codex --to-agent claude --reviewer codex --reviewer claude \\
    --goal 'Add a search box' --done 'It finds products by name' --lander merger
  batonlog task create --to-agent '*' --goal-file goal.md --done-file done.md --priority 5 --dry-run

In a git checkout, the project, branch and base commit are that checkout's.")]
pub struct Args {
    /// Who should do it: a name, or '*' for anyone. Of several, the first to claim it gets it (repeatable)
    #[arg(long, value_name = "NAME", required = true)]
    to_agent: Vec<Agent>,
    #[command(flatten)]
    goal: Goal,
    #[command(flatten)]
    done: Done,
    #[command(flatten)]
    criteria: Criteria,
    /// Who may judge the criteria that have no command; if there are none, --done becomes one (repeatable)
    #[arg(long = "reviewer", value_name = "NAME")]
    reviewers: Vec<Agent>,
    /// Who may apply, accept and send back a delivery in your place [default: the project file's]
    #[arg(long, value_name = "NAME")]
    lander: Option<Agent>,
    #[command(flatten)]
    place: place::Options,
    /// A task that must be applied or completed first; its patch is in this one's starting tree (repeatable)
    #[arg(long, value_name = "TASK")]
    needs: Vec<String>,
    /// Tasks with a higher priority are claimed first [default: 0]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    priority: Option<i32>,
    /// How many claims may expire or fail before the task itself fails [default: 3]
    #[arg(long, value_name = "N")]
    max_attempts: Option<u32>,
    /// No run of an agent starts on the task once its runs have cost this many US dollars [default: the
    /// project file's]
    #[arg(long, value_name = "AMOUNT")]
    budget_usd: Option<Usd>,
    /// A word to find the task by (repeatable)
    #[arg(long = "tag", value_name = "TAG")]
    tags: Vec<Name>,
    /// An older task that this one replaces and closes
    #[arg(long, value_name = "TASK")]
    supersedes: Option<String>,
    /// Supersede another requester's task; the log records the override
    #[arg(long)]
    force: bool,
    /// The task's id, in place of one made from the goal
    #[arg(long)]
    id: Option<TaskId>,
    /// Show the exact task, and append nothing
    #[arg(long)]
    dry_run: bool,
}

impl Args {
    pub fn run(self, session: &Session) -> Result<Exit> {
        let (goal, done) =
            (self.goal.read()?.unwrap_or_default(), self.done.read()?.unwrap_or_default());
        let mut caller = session.caller()?;
        caller.mode = if self.dry_run { Mode::DryRun } else { Mode::Write };
        let mut warnings = Vec::new();
        let place = session.workspace().place(self.place.into(), &mut caller, &mut warnings)?;
        let criteria = place.with_checks(self.criteria.read()?);
        let Place { project, branch, base_commit, lander, budget_usd, .. } = place;
        let mut addressees = self.to_agent.into_iter();
        let op = Create {
            to_agent: addressees.next().expect("--to-agent is required"),
            to_agents: addressees.collect(),
            reviewers: self.reviewers,
            lander: self.lander.or(lander),
            budget_usd: self.budget_usd.or(budget_usd),
            goal,
            done,
            project,
            branch,
            base_commit,
            id: self.id,
            priority: self.priority,
            max_attempts: self.max_attempts,
            needs: self.needs,
            tags: self.tags,
            criteria,
            supersedes: self.supersedes,
            force: self.force,
        };
        let Answer { reply, replayed, warnings: more } = session.client.write(&caller, &op)?;
        warnings.extend(more);
        let handoff = view::task::handoff(session, &reply.record);
        let more = if self.dry_run {
            json!({"handoff": handoff, "dry_run": true})
        } else {
            json!({"handoff": handoff})
        };
        session.show(
            Answer { reply: With { task: reply, more }, replayed, warnings },
            |With { task, .. }: &With<Created, _>, text| {
                if self.dry_run {
                    outcome::dry_run(text, task)
                } else {
                    created(text, task, &handoff)
                }
            },
        )
    }
}
