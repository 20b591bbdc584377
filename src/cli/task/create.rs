//! `task create`.

use serde_json::json;

use super::With;
use crate::{
    cli::{
        Exit,
        input::text_option,
        session::Session,
        view::{self, BOLD, Text},
    },
    domain::{Agent, CommitId, Name, TaskId},
    error::{Code, Result},
    git::Repo,
    ops::{
        Answer, Mode,
        task::{Create, Created},
    },
};

const NO_PROJECT: &str = "default";

text_option!(Goal, "goal", "What to do", required = true);
text_option!(Done, "done", "The definition of done", required = true);

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  batonlog task create --to-agent codex --goal 'Fix the login redirect' --done 'cargo test passes'
  batonlog task create --to-agent '*' --goal-file goal.md --done-file done.md --priority 5 --dry-run

In a git checkout, the project, branch and base commit are that checkout's.")]
pub struct Args {
    /// Who should do it: a name, or '*' for whoever claims it first
    #[arg(long, value_name = "NAME")]
    to_agent: Agent,
    #[command(flatten)]
    goal: Goal,
    #[command(flatten)]
    done: Done,
    /// The project [default: the repository's name]
    #[arg(long, value_name = "NAME")]
    project: Option<Name>,
    /// The branch [default: the current one]
    #[arg(long)]
    branch: Option<Name>,
    /// The commit to start from, never a branch or tag [default: the branch's newest]
    #[arg(long, value_name = "COMMIT")]
    base_commit: Option<CommitId>,
    /// Make a task with no repository, to be answered in words
    #[arg(long, conflicts_with_all = ["branch", "base_commit"])]
    no_repo: bool,
    /// Higher is claimed first [default: 0]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    priority: Option<i32>,
    /// How many claims may expire or fail before the task does [default: 3]
    #[arg(long, value_name = "N")]
    max_attempts: Option<u32>,
    /// Close that task in favour of this one
    #[arg(long, value_name = "TASK")]
    supersedes: Option<String>,
    /// Supersede another requester's task; the log records it
    #[arg(long)]
    force: bool,
    /// The task's id, in place of one made from the goal
    #[arg(long)]
    id: Option<TaskId>,
    /// Show the exact task, and append nothing
    #[arg(long)]
    dry_run: bool,
}

/// Where the work is to be done.
#[derive(Default)]
struct Place {
    project: Option<Name>,
    branch: Option<Name>,
    base_commit: Option<CommitId>,
}

impl Args {
    pub fn run(self, session: &Session) -> Result<Exit> {
        let (goal, done) =
            (self.goal.read()?.unwrap_or_default(), self.done.read()?.unwrap_or_default());
        let mut caller = session.caller()?;
        caller.mode = if self.dry_run { Mode::DryRun } else { Mode::Write };
        caller.local_options.extend(self.no_repo.then_some("no_repo"));
        let given = [
            ("project", self.project.is_some()),
            ("branch", self.branch.is_some()),
            ("base_commit", self.base_commit.is_some()),
        ];
        caller.inferred =
            given.into_iter().filter_map(|(field, given)| (!given).then_some(field)).collect();
        let mut warnings = Vec::new();
        let Place { project, branch, base_commit } = self.place(&mut warnings)?;
        let op = Create {
            to_agent: self.to_agent,
            goal,
            done,
            project: project.unwrap_or_else(|| Name::trusted(NO_PROJECT)),
            branch,
            base_commit,
            id: self.id,
            priority: self.priority,
            max_attempts: self.max_attempts,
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
                if self.dry_run { preview(text, task) } else { created(text, task, &handoff) }
            },
        )
    }

    /// What the options say, with the rest filled in from the current checkout.
    fn place(&self, warnings: &mut Vec<String>) -> Result<Place> {
        let mut place = Place {
            project: self.project.clone(),
            branch: self.branch.clone(),
            base_commit: self.base_commit.clone(),
        };
        let repo = match Repo::here() {
            // With the base given, the checkout would only have added to what is known.
            Err(error)
                if error.code == Code::GitMissing
                    && (self.no_repo || place.base_commit.is_some()) =>
            {
                None
            }
            repo => repo?,
        };
        if let Some(repo) = &repo {
            place.project = place.project.or_else(|| repo.name().parse().ok());
            if !self.no_repo {
                place.fill_from(repo, warnings)?;
            }
        }
        if place.base_commit.is_none() && !self.no_repo {
            let why = if repo.is_some() {
                "this checkout has no commit yet"
            } else {
                "this is not a git checkout"
            };
            warnings.push(format!("{why}, so the task has no repository and is answered in words"));
        }
        Ok(place)
    }
}

impl Place {
    fn fill_from(&mut self, repo: &Repo, warnings: &mut Vec<String>) -> Result<()> {
        let head = repo.head()?;
        let base = match (&self.base_commit, &self.branch) {
            (Some(given), _) => repo.find_commit(given)?,
            (None, Some(branch)) => repo.tip_of(branch)?.or_else(|| {
                warnings.push(format!(
                    "there is no branch '{branch}' here, so the task starts from HEAD"
                ));
                head.clone()
            }),
            (None, None) => head.clone(),
        };
        // A base that this checkout does not have is another repository's, and is stored as given.
        let Some(base) = base else {
            warnings.extend(
                self.base_commit
                    .iter()
                    .map(|given| format!("this repository has no commit {given}")),
            );
            return Ok(());
        };
        if self.branch.is_none() {
            self.branch = repo.branch()?.map(|branch| branch.parse()).transpose()?;
        }
        if head.as_ref() == Some(&base) && repo.has_uncommitted_changes()? {
            warnings.push(
                "this checkout has uncommitted changes, which the worker will not see".to_owned(),
            );
        }
        self.base_commit = Some(base);
        Ok(())
    }
}

fn created(text: &mut Text, Created { record: task, listening, .. }: &Created, handoff: &str) {
    let named = task.named_addressee();
    text.line(format!(
        "Created task {} for {}: {}",
        task.number,
        named.map_or("anyone", |agent| agent),
        task.id
    ));
    text.line(match (named, listening) {
        (Some(agent), true) => {
            format!("{agent} is listening, so the line below may not be needed.")
        }
        (Some(agent), false) => {
            format!("{agent} is not listening, so this line needs pasting into it.")
        }
        (None, true) => {
            "Other agents are listening, so the line below may not be needed.".to_owned()
        }
        (None, false) => {
            "No other agent is listening, so this line needs pasting into one.".to_owned()
        }
    });
    text.heading("Ready to paste:");
    text.line(handoff);
    view::task::next(text, task);
}

fn preview(text: &mut Text, Created { record, .. }: &Created) {
    view::task::outline(text, record);
    text.gap();
    text.styled(BOLD, "This was a dry run: nothing was appended.");
    let id = &record.id;
    text.line(format!(
        "To create this very task, run the command again with --id {id} in place of --dry-run."
    ));
}
