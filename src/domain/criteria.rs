//! Acceptance criteria, their findings, and whether a finding counts for the current delivery.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    names::{Agent, ArtifactId, EventId},
    next_step::TaskStep,
    span::{Span, TextRef},
    string_enum::string_enum,
};

string_enum! {
    /// Whether a delivery meets a criterion.
    Grade("a criterion's status") {
        Pass = "PASS",
        Fail = "FAIL",
        Unknown = "UNKNOWN",
    }
}

string_enum! {
    /// What a criterion's verdicts say of the current delivery.
    Standing("a criterion's standing") {
        Passing = "passing",
        Failing = "failing",
        /// The judge could not tell, or the check could not be run.
        Unknown = "unknown",
        /// The criterion has no verdict.
        Missing = "missing",
        /// The verdict is for an earlier delivery, or for a merge that did not land.
        Stale = "stale",
    }
}

/// A shell exits with this when it cannot find a command.
pub const NOT_FOUND_EXIT_CODE: i32 = 127;
/// What to do about a check that ended so.
pub const SET_UP_ADVICE: &str = "A worktree has no ignored files, so install what the check needs with \
                                 [worktree] setup in batonlog.toml";

string_enum! {
    /// The sandbox that a check ran in.
    Sandbox("a sandbox") {
        Bubblewrap = "bubblewrap",
        Landlock = "landlock",
        /// The check ran with no sandbox.
        Absent = "none",
    }
}

/// A criterion as its request states it.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Requirement")]
pub struct Requirement<Text = Span> {
    pub text: Text,
    /// Whether the text is a shell command that must succeed.
    pub check: bool,
}

/// One event's finding for one criterion.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    /// 1 for `AC1`.
    pub criterion: usize,
    pub status: Grade,
    pub reason: Span,
    /// Absent if no check ran, or if the check was killed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub duration_ms: Option<u64>,
    /// The command that ran, and what it printed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output: Option<ArtifactId>,
    /// The sandbox that the check ran in. Absent from an opinion.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sandbox: Option<Sandbox>,
}

/// A criterion in a stored task, whose form format 1 fixes. The gate does not go by the two findings
/// here, but by `KeptFindings`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Criterion {
    pub requirement: Requirement<TextRef>,
    /// The latest finding by anyone but the holder.
    pub verdict: Option<Latest>,
    /// The latest finding by the holder.
    pub evidence: Option<Latest>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Latest {
    pub grade: Grade,
    pub seq: u64,
    pub delivery: Option<EventId>,
    /// The merged tree that passed. The verdict counts only if exactly that tree is applied.
    pub only_for: Option<String>,
}

/// A criterion that is not passing, and so blocks `apply` and `accept`.
#[derive(Debug, Clone, Copy)]
pub struct Gap {
    pub number: usize,
    pub check: bool,
    pub standing: Standing,
    /// Whether a verdict has failed it. The holder's own failed run only calls for another run.
    pub has_failed: bool,
    /// Whether its check failed because a command was not found, which new work is unlikely to mend.
    pub lacks_set_up: bool,
}

pub fn id(number: usize) -> String {
    format!("AC{number}")
}

/// Reviewers need something to judge. If every criterion is a check, or there is none, the definition
/// of done becomes the last criterion.
pub fn needs_done_as_criterion(
    reviewers: &[Agent],
    mut are_checks: impl Iterator<Item = bool>,
) -> bool {
    !reviewers.is_empty() && are_checks.all(|is_check| is_check)
}

/// The next step in reviewing a delivery.
pub fn review_step(has_patch: bool, gaps: impl Iterator<Item = Gap>) -> TaskStep {
    match gaps.min_by_key(|gap| (!gap.has_failed, gap.lacks_set_up, !gap.check)) {
        Some(gap) => gap.step(),
        None if has_patch => TaskStep::Apply,
        None => TaskStep::Accept,
    }
}

/// The first criterion that a reviewer still has to judge. There is none once a criterion has
/// failed, because the delivery must then go back anyway.
pub fn left_to_review(gaps: &[Gap]) -> Option<usize> {
    let is_going_back = gaps.iter().any(|gap| gap.has_failed);
    gaps.iter().find(|gap| !gap.check && !is_going_back).map(|gap| gap.number)
}

impl Finding {
    /// Whether a command was run for this finding. A check that was killed has only a duration.
    pub fn is_from_run(&self) -> bool {
        self.exit_code.is_some() || self.duration_ms.is_some()
    }
}

impl Gap {
    /// `None` if the criterion is passing. `verdict` is the grade and the exit code of the verdict
    /// that decides it.
    pub fn new(
        number: usize,
        check: bool,
        standing: Standing,
        verdict: Option<(Grade, Option<i32>)>,
    ) -> Option<Self> {
        let failure = verdict.filter(|it| standing == Standing::Failing && it.0 == Grade::Fail);
        let lacks_set_up = failure.is_some_and(|(_, code)| code == Some(NOT_FOUND_EXIT_CODE));
        let gap = Self { number, check, standing, has_failed: failure.is_some(), lacks_set_up };
        (standing != Standing::Passing).then_some(gap)
    }

    /// The step that deals with this gap.
    pub fn step(self) -> TaskStep {
        match (self.has_failed && !self.lacks_set_up, self.check) {
            (true, _) => TaskStep::Retry,
            (false, true) => TaskStep::RunChecks,
            (false, false) => TaskStep::Pass(Some(self.number)),
        }
    }
}

impl Criterion {
    /// `seq` is the event that states the criterion, or `None` for the task's request.
    pub fn new(seq: Option<u64>, Requirement { text, check }: Requirement) -> Self {
        let requirement = Requirement { text: TextRef::new(seq, text), check };
        Self { requirement, verdict: None, evidence: None }
    }
}

impl Standing {
    /// A missing or stale verdict is `UNKNOWN`, because it says nothing about the current delivery.
    pub fn grade(self) -> Grade {
        match self {
            Self::Passing => Grade::Pass,
            Self::Failing => Grade::Fail,
            Self::Unknown | Self::Missing | Self::Stale => Grade::Unknown,
        }
    }
}

impl Grade {
    /// `FAIL` if any is, `PASS` if all are, and `None` if there are none.
    pub fn overall(grades: impl Iterator<Item = Self>) -> Option<Self> {
        grades.max_by_key(|grade| (*grade == Self::Fail, *grade == Self::Unknown))
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewCriterion {
    pub text: String,
    /// Whether the text is a shell command that must succeed.
    #[serde(default)]
    pub check: bool,
}

/// A new task's own criteria, and then the project's checks that are not among them. A task with no
/// repository gets none of those, because it has no tree to run them on.
pub fn with_project_checks(
    mut criteria: Vec<NewCriterion>,
    checks: &[String],
    has_repository: bool,
) -> Vec<NewCriterion> {
    for script in checks.iter().filter(|_| has_repository) {
        if !criteria.iter().any(|own| own.check && own.text.trim() == script) {
            criteria.push(NewCriterion { text: script.clone(), check: true });
        }
    }
    criteria
}
