//! Sending a delivery back, with the reason in words for its next brief.

use super::{
    check_cache::CheckResult,
    lander::Lander,
    outcome::{Fate, Outcome},
};
use crate::{
    checkout::{Clash, git::paths::list_paths},
    domain::{
        ArtifactKind, Content, Name, State,
        criteria::Standing,
        error::Result,
        setback::{Cause, SentBack, summary_of},
        text::preview,
    },
    engine::ops::task::{Attachment, NewBase, SendBack, TaskRecord},
};

const OUTPUT_TAIL_BYTES: usize = 4000;
/// How many failed checks a note names.
const MOST_NAMED: usize = 5;

/// What is wrong with a delivery.
pub struct Fault {
    why: SentBack,
    summary: String,
    /// The output that no finding of the task has.
    outputs: Vec<Vec<u8>>,
}

/// A check that a delivery has failed.
pub struct Failed<'a> {
    pub result: &'a CheckResult,
    pub script: &'a str,
    /// The task whose check it is, if that is another task.
    pub owner: Option<u64>,
}

impl Fault {
    pub fn new(cause: Cause, summary: String) -> Self {
        let why = SentBack { cause, with_tasks: Vec::new(), with_commits: Vec::new() };
        Self { why, summary, outputs: Vec::new() }
    }

    pub fn of_review(task: &TaskRecord) -> Self {
        let failed = task
            .criteria
            .iter()
            .filter(|it| it.check.is_none() && it.standing == Standing::Failing);
        // The brief has the reasons, unless a judge is one whose words it must not hold.
        let by =
            failed.filter_map(|it| Some(format!("{} failed {}", it.verdict.as_ref()?.by, it.id)));
        Self::new(
            Cause::ReviewFailed,
            format!("In its review, {}.", by.take(MOST_NAMED).collect::<Vec<_>>().join(", and ")),
        )
    }

    pub fn of_conflict(branch: &str, files: &[String], clash: Clash) -> Self {
        let other = clash.in_words().unwrap_or_else(|| branch.to_owned());
        Self::new(Cause::Conflict, format!("It conflicts with {other} in {}.", list_paths(files)))
            .with(clash)
    }

    /// `gained` is what the branch has gained since the delivery's base.
    pub fn of_checks(task: &TaskRecord, branch: &str, failed: &[Failed], gained: Clash) -> Self {
        let (mut sentences, mut outputs, mut owners) = (Vec::new(), Vec::new(), Vec::new());
        for Failed { result, script, owner } in failed.iter().take(MOST_NAMED) {
            let is_its = |check: &String| check.trim() == script.trim();
            let criterion = task.criteria.iter().find(|it| it.check.as_ref().is_some_and(is_its));
            let reason = result.finding.reason.as_deref().unwrap_or_default();
            let sentence = match (criterion, owner) {
                _ if result.not_run.is_some() => format!("On {branch}, {reason}."),
                (Some(criterion), _) => {
                    format!("On {branch}, it fails {}: {reason}.", criterion.id)
                }
                (None, Some(owner)) => {
                    format!("On {branch}, it fails a check of task {owner}: {reason}.")
                }
                (None, None) => format!("On {branch}, it fails a check of the project: {reason}."),
            };
            if !sentences.contains(&sentence) {
                sentences.push(sentence);
            }
            if criterion.is_none() || result.not_run.is_some() {
                outputs.extend(result.finding.output.iter().map(|output| output.0.clone()));
                owners.extend(
                    owner.filter(|owner| result.not_run.is_none() && !owners.contains(owner)),
                );
            }
        }
        if !owners.is_empty() {
            let mut fault =
                Self { outputs, ..Self::new(Cause::BrokeOtherTask, sentences.join(" ")) };
            fault.why.with_tasks = owners;
            return fault;
        }
        sentences.extend(
            gained
                .in_words()
                .map(|gained| format!("It was merged with {gained}, which its base lacked.")),
        );
        Self { outputs, ..Self::new(Cause::CheckFailed, sentences.join(" ")) }.with(gained)
    }

    fn with(mut self, Clash { tasks, commits }: Clash) -> Self {
        self.why.with_tasks = tasks.into_iter().map(|(number, _)| number).collect();
        self.why.with_commits = commits;
        self
    }
}

impl Lander<'_> {
    pub(super) fn send_back(
        &self,
        task: &TaskRecord,
        fault: Fault,
        rebased: Option<NewBase>,
    ) -> Result<()> {
        let Fault { why, summary, outputs } = fault;
        let tails = outputs.iter().map(|output| format!("\n\n{}", ending_of(output)));
        let note = summary_of(&summary) + &tails.collect::<String>();
        let attachment = |output| Attachment {
            name: Some(Name::trusted("check.log")),
            kind: Some(ArtifactKind::Log),
            content: Content(output),
        };
        let (cause, rounds) = (why.cause, self.project().settings.land.rounds.0);
        let task = self.write(&SendBack {
            task: task.number.to_string(),
            delivery: task.delivery.clone(),
            why,
            note,
            rounds,
            rebased,
            attachments: outputs.into_iter().map(attachment).collect(),
        })?;
        if task.state == State::Failed {
            let text = format!(
                "{summary} It cannot be sent back again, because [land] rounds is {rounds}."
            );
            self.announce(Outcome::new(Fate::Failed, Some("rounds_exhausted"), text, task), true);
        } else {
            self.announce(Outcome::new(Fate::SentBack, Some(cause.as_str()), summary, task), false);
        }
        Ok(())
    }

    /// Reports a delivery whose checks have been run again and pass, although it may not land yet.
    pub(super) fn announce_pass(&self, task: &TaskRecord) -> Result<()> {
        let task = self.workspace.task(&task.number.to_string())?;
        let text = "A check had failed, but its checks pass when it is merged with the branch. It needs a review or a person before it lands.".to_owned();
        self.announce(Outcome::new(Fate::Checked, None, text, task), false);
        Ok(())
    }
}

/// The end of a run's log, under a line that names its command.
pub fn ending_of(log: &[u8]) -> String {
    let command = preview(&String::from_utf8_lossy(&log[..log.len().min(200)]), 100);
    let tail = String::from_utf8_lossy(&log[log.len().saturating_sub(OUTPUT_TAIL_BYTES)..]);
    if log.len() <= OUTPUT_TAIL_BYTES {
        tail.into_owned()
    } else {
        format!("{command}\n[…]\n{tail}")
    }
}
