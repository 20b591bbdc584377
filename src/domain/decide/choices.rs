//! What a person may do to a task now. The answer comes from trying each verb against the rules, so a
//! page that shows it needs no rule of its own.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    command::{Command, CriterionResult, Findings, Verb},
    dispatch::decide,
    guards::Case,
};
use crate::domain::{
    clock::Clock,
    criteria::{self, Grade},
    diagnosis::Diagnosis,
    diagnosis_facts::Reason,
    error::{Code, Result},
    names::Agent,
    next_step::{NextStep, TaskStep},
    string_enum::string_enum,
    task::{State, Task},
    task_history::TaskHistory,
};

string_enum! {
    /// Something that a person can do to a task.
    Act("something to do to a task") {
        Answer = "answer",
        LetThrough = "let_through",
        Accept = "accept",
        RequestChanges = "request_changes",
        Reject = "reject",
        Retry = "retry",
        OpenAnyway = "open_anyway",
        RaiseBudget = "raise_budget",
        Edit = "edit",
        Cancel = "cancel",
        Archive = "archive",
        Verdict = "verdict",
        Comment = "comment",
    }
}

string_enum! {
    /// What a list of many tasks offers for one of them.
    Prompt("a way to move a task on") {
        /// Its main choice, which needs no reading.
        Decide = "decide",
        /// Reading its delivery, which comes before any decision.
        Read = "read",
        /// Pasting its hand-off line.
        HandOff = "hand_off",
        /// Starting a lander, by its next command.
        Land = "land",
        /// Running its next command.
        Run = "run",
        /// Only looking at it.
        Open = "open",
    }
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Choices {
    pub allowed: Vec<Choice>,
    /// The one that would move the task on, if any of them would.
    pub main: Option<Act>,
    /// Why the one that would move the task on is not allowed, if it is not.
    pub refusal: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Choice {
    pub verb: Act,
    /// Whether the request must have `force`.
    pub needs_force: bool,
    /// The rules that `force` would override, each as the refusal that it gives.
    pub overrides: Vec<String>,
}

/// One task, and the log that it is in.
#[derive(Clone, Copy)]
struct Trial<'a> {
    history: &'a dyn TaskHistory,
    task: &'a Task,
    clock: Clock,
}

impl Choices {
    /// `diagnosis` must still have its `next_step`.
    pub fn of(
        history: &dyn TaskHistory,
        (task, diagnosis): (&Task, &Diagnosis),
        (actor, may_force): (&Agent, bool),
        clock: Clock,
    ) -> Result<Self> {
        let (trial, mut choices) = (Trial { history, task, clock }, Self::default());
        let main = Act::that_moves(task, diagnosis);
        for &verb in Act::ALL.iter().filter(|act| act.is_of_use(task, main)) {
            let refusal = trial.refusal(verb, actor, false)?;
            let needs_force = refusal.is_some();
            if needs_force && !(may_force && trial.refusal(verb, actor, true)?.is_none()) {
                choices.refusal =
                    choices.refusal.or(refusal.filter(|_| main == Some(verb)).map(|it| it.1));
                continue;
            }
            // A stranger's refusal hides the one that the requester would get.
            let is_stranger = matches!(refusal, Some((Code::WrongAgent, _)));
            let hidden = is_stranger.then(|| trial.refusal(verb, &task.requester, false));
            let refusals = refusal.into_iter().chain(hidden.transpose()?.flatten());
            choices.allowed.push(Choice {
                verb,
                needs_force,
                overrides: refusals.map(|it| it.1).collect(),
            });
            choices.main = choices.main.or(main.filter(|main| *main == verb));
        }
        Ok(choices)
    }

    /// `diagnosis` must still have its `next_step`.
    pub fn prompt(&self, task: &Task, diagnosis: &Diagnosis) -> Prompt {
        match (&diagnosis.next_step, self.main) {
            (Some(NextStep::Land | NextStep::LandOn { task: None, .. }), _) => Prompt::Land,
            _ if task.state == State::Ready && !diagnosis.is_held_up() => Prompt::Read,
            _ if diagnosis.reason == Reason::ReviewNotGiven => Prompt::Read,
            (_, Some(Act::Accept | Act::LetThrough | Act::RequestChanges)) => Prompt::Read,
            (_, Some(_)) => Prompt::Decide,
            _ if matches!(diagnosis.reason, Reason::NobodyListening | Reason::Unclaimed) => {
                Prompt::HandOff
            }
            (Some(_), None) => Prompt::Run,
            (None, None) => Prompt::Open,
        }
    }
}

impl Act {
    fn that_moves(task: &Task, diagnosis: &Diagnosis) -> Option<Self> {
        let own_step = match &diagnosis.next_step {
            Some(NextStep::OnTask { task: Some(name), step })
                if *name == task.number.to_string() =>
            {
                Some(step)
            }
            _ => None,
        };
        match (diagnosis.reason, own_step) {
            (Reason::ProtectedPath | Reason::Unchecked, _) => Some(Self::LetThrough),
            (Reason::AwaitingReview, _) if task.patch.is_none() => Some(Self::Accept),
            (_, Some(TaskStep::AnswerQuestion)) => Some(Self::Answer),
            (_, Some(TaskStep::RaiseBudget)) => Some(Self::RaiseBudget),
            (_, Some(TaskStep::ForceOpen)) => Some(Self::OpenAnyway),
            (_, Some(TaskStep::Retry | TaskStep::Rebase)) if task.state == State::Failed => {
                Some(if task.delivery.is_some() { Self::RequestChanges } else { Self::Retry })
            }
            _ => None,
        }
    }

    /// False where the rules would allow its verb, but it would mean something else or nothing.
    fn is_of_use(self, task: &Task, main: Option<Self>) -> bool {
        match self {
            Self::Answer => task.state == State::Blocked,
            Self::Retry => task.state != State::Waiting,
            Self::OpenAnyway => task.state == State::Waiting,
            Self::RaiseBudget => main == Some(self),
            Self::Verdict => !task.criteria.is_empty(),
            Self::Comment => task.patch.is_some(),
            Self::LetThrough
            | Self::Accept
            | Self::RequestChanges
            | Self::Reject
            | Self::Edit
            | Self::Cancel
            | Self::Archive => true,
        }
    }

    fn verb(self) -> Verb {
        match self {
            Self::Answer => Verb::Message,
            Self::LetThrough => Verb::LetThrough,
            Self::Accept => Verb::Accept,
            Self::RequestChanges => Verb::RequestChanges,
            Self::Reject => Verb::Reject,
            Self::Retry | Self::OpenAnyway => Verb::Retry,
            Self::RaiseBudget | Self::Edit => Verb::Edit(Box::default()),
            Self::Cancel => Verb::Cancel,
            Self::Archive => Verb::Archive,
            Self::Comment => Verb::Comment,
            Self::Verdict => Verb::Verdict(Findings {
                results: vec![CriterionResult {
                    criterion: criteria::id(1),
                    status: Grade::Unknown,
                    reason: None,
                    exit_code: None,
                    duration_ms: None,
                    output: None,
                    sandbox: None,
                }],
                note: String::new(),
                tree: None,
                is_merged: false,
                attachments: Vec::new(),
            }),
        }
    }
}

impl Trial<'_> {
    /// The code and the message with which the rules refuse `act`, if they do.
    fn refusal(&self, act: Act, actor: &Agent, force: bool) -> Result<Option<(Code, String)>> {
        let (Self { history, task, clock }, command) =
            (*self, &Command { force, ..Command::new(actor.clone(), act.verb()) });
        let outcome = match act == Act::Answer {
            // Anybody may send a message, but only the requester's is an answer.
            true => {
                Case { history, task, command, clock }.require_requester("answer", None).map(drop)
            }
            false => decide(history, task, command, clock).map(drop),
        };
        match outcome {
            Ok(()) => Ok(None),
            Err(fault) if fault.is_fault() => Err(fault),
            Err(refusal) => Ok(Some((refusal.code.clone(), refusal.to_string()))),
        }
    }
}
