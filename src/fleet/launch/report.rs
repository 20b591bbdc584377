//! How a run turned out.

use std::path::Path;

use serde::Serialize;

use super::changes::{AgentChanges, AgentPatch};
use crate::{
    checkout::git::{Change, LeftOut},
    domain::{ArtifactId, string_enum},
    engine::ops::task::TaskRecord,
    fleet::runner::{AgentRun, Runner},
    process::Ending,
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
    /// The agent's last message.
    pub message: String,
    pub files: Vec<Change>,
    pub left_out: Vec<LeftOut>,
    pub checks_passed: Option<bool>,
    pub output: Option<ArtifactId>,
    pub partial_patch: Option<ArtifactId>,
    /// Whether the log is known to hold every change that is in the workspace.
    pub changes_in_log: bool,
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
    pub(super) fn new(
        runner: &Runner,
        run: &AgentRun,
        dir: &Path,
        changes: &AgentChanges,
        needs_patch: bool,
    ) -> Self {
        let (outcome, more) = match (run.ending, &changes.patch) {
            (Ending::Stopped, _) => (Ended::Interrupted, String::new()),
            (Ending::TimedOut, _) => (Ended::TimedOut, String::new()),
            (Ending::Exited(0), _) if run.reported_error => {
                (Ended::Crashed, ", and reported an error".into())
            }
            _ if !run.succeeded() => (Ended::Crashed, String::new()),
            _ if !needs_patch && run.last_message.is_empty() => {
                (Ended::NoChange, ", and gave no answer".into())
            }
            _ if !needs_patch => (Ended::Answered, String::new()),
            (_, AgentPatch::Changed(_)) => (Ended::Delivered, String::new()),
            (_, AgentPatch::Unchanged | AgentPatch::Unexamined) => {
                (Ended::NoChange, ", and changed nothing".into())
            }
            (_, AgentPatch::Uncaptured(_)) => (Ended::Undeliverable, String::new()),
        };
        let mut reason = format!("{} {}{more}.", runner.name(), run.ending.describe(run.duration));
        match &changes.patch {
            AgentPatch::Uncaptured(why) => {
                reason.push_str(&format!(" Its changes could not be captured: {why}."))
            }
            AgentPatch::Unchanged if needs_patch && outcome != Ended::Interrupted => {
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
            message: run.last_message.clone(),
            files: changes.captured().map(|captured| captured.changes.clone()).unwrap_or_default(),
            left_out: changes.left_out.clone(),
            checks_passed: None,
            output: None,
            partial_patch: None,
            changes_in_log: matches!(changes.patch, AgentPatch::Unchanged),
        }
    }
}

/// Says what the agent left that is not in its patch, and where that is.
pub(super) fn missing_work_notice(changes: &AgentChanges, dir: &Path) -> Option<String> {
    let (missing, dir) = (changes.missing_work.join("; "), dir.display());
    (!missing.is_empty()).then(|| format!("The log does not get all that is in {dir}: {missing}."))
}

/// Sentences about a permission that the agent may have lacked, and how to grant it.
fn permission_advice(runner: &Runner, run: &AgentRun) -> Option<String> {
    let (mode, tools) = (runner.vendor.editing_mode()?, run.denied_tools.join(", "));
    let denied =
        if tools.is_empty() { tools } else { format!(" It was not permitted to use {tools}.") };
    match runner.allows_edits {
        false if run.succeeded() || !denied.is_empty() => {
            Some(format!("{denied} It ran without --allow-edits, which gives it {mode}."))
        }
        _ if denied.is_empty() => None,
        _ => Some(format!("{denied} Grant that with its own options, after --.")),
    }
}
