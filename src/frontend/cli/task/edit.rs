//! `task edit`.

use super::criteria::Criteria;
use crate::{
    domain::{Agent, Name, Usd, error::Result},
    engine::ops::task::{Edit, TaskRecord},
    frontend::{
        cli::{
            exit::Exit,
            input::{TaskName, text_option},
            session::Session,
        },
        view,
    },
};

text_option!(Goal, "goal", "What to do");
text_option!(Done, "done", "The definition of done");

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  batonlog task edit 12 --goal 'Fix the login and logout redirects' --priority 5
  batonlog task edit 12 --to-agent claude --no-needs

A list that is given replaces the old one. --check and --criterion are one list. The task's holder is
told, and its history keeps the old values. A new goal, definition of done or criterion makes the
verdicts stale.

The first edit upgrades the log to format 2, which a batonlog that knows only format 1 can read but
cannot write to.")]
pub struct Args {
    #[command(flatten)]
    task: TaskName,
    #[command(flatten)]
    goal: Goal,
    #[command(flatten)]
    done: Done,
    #[command(flatten)]
    criteria: Criteria,
    /// Remove its criteria, except for the project file's checks
    #[arg(long)]
    no_criteria: bool,
    /// Who should do it. The claim ends unless its holder is among them (repeatable)
    #[arg(long, value_name = "NAME")]
    to_agent: Vec<Agent>,
    /// A task that must be applied or completed first (repeatable)
    #[arg(long, value_name = "TASK")]
    needs: Vec<String>,
    /// Remove its needs
    #[arg(long)]
    no_needs: bool,
    /// Who may judge the criteria that have no command (repeatable)
    #[arg(long = "reviewer", value_name = "NAME")]
    reviewers: Vec<Agent>,
    /// Remove its reviewers
    #[arg(long)]
    no_reviewers: bool,
    /// Who may apply, accept and send back a delivery in your place
    #[arg(long, value_name = "NAME")]
    lander: Option<Agent>,
    /// Remove its lander
    #[arg(long)]
    no_lander: bool,
    /// Tasks with a higher priority are claimed first
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    priority: Option<i32>,
    /// How many claims may expire or fail before the task itself fails
    #[arg(long, value_name = "N")]
    max_attempts: Option<u32>,
    /// No run of an agent starts on the task once its runs have cost this many US dollars
    #[arg(long, value_name = "AMOUNT")]
    budget_usd: Option<Usd>,
    /// A word to find the task by (repeatable)
    #[arg(long = "tag", value_name = "TAG")]
    tags: Vec<Name>,
    /// Remove its tags
    #[arg(long)]
    no_tags: bool,
    /// Act as if you were the requester; the log records the override
    #[arg(long)]
    force: bool,
}

impl Args {
    pub fn run(self, session: &Session) -> Result<Exit> {
        let op = Edit {
            task: self.task.name,
            goal: self.goal.read()?,
            done: self.done.read()?,
            criteria: self.criteria.read()?,
            no_criteria: self.no_criteria,
            to_agents: self.to_agent,
            needs: self.needs,
            no_needs: self.no_needs,
            reviewers: self.reviewers,
            no_reviewers: self.no_reviewers,
            lander: self.lander,
            no_lander: self.no_lander,
            priority: self.priority,
            max_attempts: self.max_attempts,
            budget_usd: self.budget_usd,
            tags: self.tags,
            no_tags: self.no_tags,
            force: self.force,
        };
        let answer = session.workspace().edit(&session.caller()?, op.clone())?;
        session.show(answer, |task: &TaskRecord, text| view::outcome::edited(text, task, &op))
    }
}
