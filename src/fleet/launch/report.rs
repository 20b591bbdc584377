//! How a run turned out.

use std::path::Path;

use serde::Serialize;

use super::{
    changes::{AgentChanges, AgentPatch},
    launcher::Launcher,
};
use crate::{
    checkout::git::{Change, LeftOut},
    domain::{
        ArtifactId, Name, Timestamp, pause,
        question::question_in,
        setback::Trouble,
        string_enum,
        usage::{Run, Spent},
    },
    engine::ops::task::TaskRecord,
    fleet::runner::{Access, AgentRun, Conclusion, Incident, Runner, Vendor},
};

#[derive(Serialize)]
pub struct LaunchReport {
    /// Absent if the launch had no log.
    #[serde(flatten)]
    pub task: Option<TaskRecord>,
    /// Null if the key had already been used, so that nothing ran.
    pub run: Option<RunRecord>,
}

#[derive(Serialize)]
pub struct RunRecord {
    pub outcome: Ended,
    /// A sentence or two on how the run ended, with the remedy if there is one.
    pub reason: String,
    pub runner: String,
    pub workspace: String,
    pub exit_code: Option<i32>,
    pub duration_ms: u128,
    pub model: Option<Name>,
    /// What this run cost, and its tokens.
    pub usage: Spent,
    /// Whether the agent went on with its earlier session.
    pub resumed: bool,
    /// What went wrong at the vendor, if that ended the run.
    pub trouble: Option<Trouble>,
    /// When the vendor says that is over.
    pub resets_at: Option<Timestamp>,
    /// When the worker takes work again.
    pub paused_until: Option<Timestamp>,
    /// The agent's last message.
    pub message: String,
    pub files: Vec<Change>,
    pub left_out: Vec<LeftOut>,
    pub checks_passed: Option<bool>,
    pub output: Option<ArtifactId>,
    pub partial_patch: Option<ArtifactId>,
    /// Whether the log is known to hold every change that is in the workspace.
    pub changes_in_log: bool,
    /// Whether a read-only agent changed files all the same.
    #[serde(skip)]
    pub(super) has_forbidden_changes: bool,
}

string_enum! {
    Ended("an outcome") {
        /// The agent's changes were submitted.
        Delivered = "delivered",
        /// The agent's last message was sent as the result.
        Answered = "answered",
        /// The agent delivered or asked a question by itself.
        SelfAnswered = "self_answered",
        /// The agent did its work, but there is no log to record it in.
        Unrecorded = "unrecorded",
        /// The agent's last message was sent as a question.
        Asked = "asked",
        /// The vendor could not serve the agent, or a budget ran out. The attempt was given back.
        Deferred = "deferred",
        /// The agent failed or released the task by itself.
        GaveUp = "gave_up",
        NoChange = "no_change",
        /// The agent's changes are of a kind that a patch cannot carry.
        Undeliverable = "undeliverable",
        Crashed = "crashed",
        TimedOut = "timed_out",
        /// The launcher got a signal, or was asked to stop.
        Interrupted = "interrupted",
        /// The task was cancelled, superseded, or claimed again.
        Withdrawn = "withdrawn",
    }
}

impl Ended {
    pub fn is_success(self) -> bool {
        matches!(self, Self::Delivered | Self::Answered | Self::SelfAnswered | Self::Unrecorded)
    }
}

impl RunRecord {
    /// Builds the record from the run alone. The caller fills in what only the log can tell.
    pub(in crate::fleet) fn new(
        launcher: &Launcher,
        run: &AgentRun,
        dir: &Path,
        changes: &AgentChanges,
        has_repository: bool,
    ) -> Self {
        let (runner, now) = (&launcher.runner, launcher.client.now());
        let is_read_only = runner.access == Access::ReadOnly;
        let needs_patch = has_repository && !is_read_only;
        let has_forbidden_changes = is_read_only && !changes.is_untouched;
        let (outcome, more) = outcome_of(run, changes, needs_patch, has_forbidden_changes);
        let mut reason = format!("{} {}{more}", runner.name(), run.describe_ending());
        if !reason.ends_with(['.', '…', '!', '?']) {
            reason.push('.');
        }
        let incident = if let Conclusion::Trouble(it) = &run.conclusion { Some(it) } else { None };
        let resets_at = pause::stated_end(now, incident.and_then(|it| it.stated_end(now)));
        // A worker that exits after this run has no back-off to wait out.
        let deferrals = launcher.deferrals.or(resets_at.map(|_| Default::default()));
        let paused_until = incident
            .and(deferrals)
            .and_then(|it| it.pause_until(now, resets_at, launcher.back_off_ms));
        if incident.is_some() {
            let agent = &launcher.agent;
            reason.push_str(&match paused_until {
                Some(until) => format!(" {agent} is paused until {until}."),
                None => format!(
                    " No end was stated, and {agent} has stopped until it is started again."
                ),
            });
        }
        match &changes.patch {
            AgentPatch::Uncaptured(why) => {
                reason.push_str(&format!(" Its changes could not be captured: {why}."))
            }
            AgentPatch::Unchanged if needs_patch && outcome == Ended::NoChange => {
                reason.extend(permission_advice(runner, run))
            }
            _ if !run.denied_tools.is_empty() => reason.extend(permission_advice(runner, run)),
            _ => {}
        }
        reason.extend(missing_work_notice(changes, dir).map(|notice| format!(" {notice}")));
        Self {
            outcome,
            reason,
            runner: runner.name(),
            workspace: dir.display().to_string(),
            exit_code: run.ending.exit_code(),
            duration_ms: run.duration.as_millis(),
            model: run.model.clone(),
            usage: run.spent,
            resumed: run.is_resumed,
            trouble: incident.map(|incident| incident.kind),
            resets_at,
            paused_until,
            message: run.last_message.clone(),
            files: changes.captured().map(|captured| captured.changes.clone()).unwrap_or_default(),
            left_out: changes.left_out.clone(),
            checks_passed: None,
            output: None,
            partial_patch: None,
            changes_in_log: matches!(changes.patch, AgentPatch::Unchanged),
            has_forbidden_changes,
        }
    }

    /// The run as the log records it, with no session.
    pub(in crate::fleet) fn logged(&self, run: &AgentRun) -> Run {
        Run {
            runner: run.runner.clone(),
            model: self.model.clone(),
            duration_ms: u64::try_from(self.duration_ms).unwrap_or(u64::MAX),
            spent: self.usage,
            session: None,
            resets_at: self.resets_at,
            stopped_at_budget: self.is_stopped_at_budget(),
            day_budget_usd: run.day_budget_usd,
        }
    }

    pub fn is_stopped_at_budget(&self) -> bool {
        self.outcome == Ended::Deferred && self.trouble.is_none()
    }
}

/// The outcome, and the words that follow how the process ended.
fn outcome_of(
    run: &AgentRun,
    changes: &AgentChanges,
    needs_patch: bool,
    has_forbidden_changes: bool,
) -> (Ended, String) {
    let and = |outcome, words: &str| (outcome, format!(", and {words}"));
    let cost_and_budget = run.spent.cost_usd.zip(run.budget_usd);
    match (&run.conclusion, &changes.patch) {
        (Conclusion::Stopped, _) => (Ended::Interrupted, String::new()),
        (Conclusion::TimedOut, _) => (Ended::TimedOut, String::new()),
        (Conclusion::Failed(None), _) => (Ended::Crashed, String::new()),
        (Conclusion::Failed(Some(why)), _) => and(Ended::Crashed, why),
        (Conclusion::Trouble(incident), _) => (Ended::Deferred, describe(incident)),
        (Conclusion::OverBudget, _) => match cost_and_budget.filter(|(cost, left)| cost >= left) {
            Some((cost, left)) => and(
                Ended::Deferred,
                &format!("had spent {cost} of the {left} that its budget had left"),
            ),
            // Nothing in the log would hold the next run back, so this must use an attempt.
            None => and(Ended::Crashed, "had reached the budget in its own options"),
        },
        _ if has_forbidden_changes => {
            and(Ended::Undeliverable, "changed files in spite of --read-only")
        }
        _ if question_in(&run.last_message).is_some() => and(Ended::Asked, "asked a question"),
        _ if !needs_patch && run.last_message.is_empty() => and(Ended::NoChange, "gave no answer"),
        _ if !needs_patch => (Ended::Answered, String::new()),
        (_, AgentPatch::Changed(_)) => (Ended::Delivered, String::new()),
        (_, AgentPatch::Unchanged | AgentPatch::Unexamined) => {
            and(Ended::NoChange, "changed nothing")
        }
        (_, AgentPatch::Uncaptured(_)) => (Ended::Undeliverable, String::new()),
    }
}

fn describe(Incident { kind, words, .. }: &Incident) -> String {
    let cause = match kind {
        Trouble::Limit if words.is_empty() => {
            return ", which means that it cannot work now".into();
        }
        Trouble::Limit => "it has reached a usage limit",
        Trouble::Outage => "its vendor does not answer",
        Trouble::SignedOut => "it is not signed in",
    };
    format!(", because {cause}: {words}")
}

/// Says what the agent left that is not in its patch, and where that is.
pub(in crate::fleet) fn missing_work_notice(changes: &AgentChanges, dir: &Path) -> Option<String> {
    let (missing, dir) = (changes.missing_work.join("; "), dir.display());
    (!missing.is_empty()).then(|| format!("The log does not get all that is in {dir}: {missing}."))
}

/// A sentence that names the tools that the agent was refused, if there were any.
pub(in crate::fleet) fn denial_notice(run: &AgentRun) -> Option<String> {
    let tools = run.denied_tools.join(", ");
    (!tools.is_empty()).then(|| format!("It was not permitted to use {tools}."))
}

/// Sentences about a permission that the agent may have lacked, and how to grant it.
fn permission_advice(runner: &Runner, run: &AgentRun) -> Option<String> {
    let mode = runner.vendor.editing_mode()?;
    let denied = denial_notice(run).map(|notice| format!(" {notice}")).unwrap_or_default();
    match runner.access {
        Access::Default if run.succeeded() || !denied.is_empty() => {
            Some(format!("{denied} It ran without --allow-edits, which gives it {mode}."))
        }
        _ if denied.is_empty() => None,
        Access::Edits if runner.vendor == Vendor::Acp && !runner.allows_commands => {
            Some(format!("{denied} It may run commands only with --allow-commands."))
        }
        Access::Edits => Some(format!("{denied} Grant that with its own options, after --.")),
        Access::Default | Access::ReadOnly => Some(denied),
    }
}
