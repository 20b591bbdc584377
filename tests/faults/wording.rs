//! The command line for each of the simulation's requests.

use serde_json::Value;

use super::{
    checker::{Checker, key, note},
    model::{State::*, *},
};
use crate::support::text;

pub struct Wording<'a> {
    pub checker: &'a Checker,
    pub log: &'a [Value],
    pub base_commit: &'a str,
    /// The command of every check.
    pub check: &'a str,
}

impl Wording<'_> {
    /// Some verbs have a second spelling, such as a raw event, which must make no difference.
    pub fn spell(&self, request: Request, is_unusual: bool) -> String {
        let unusual = if is_unusual { self.unusual_words(request) } else { None };
        let words = unusual.unwrap_or_else(|| self.words(request));
        let name = if request.verb.is_judgement() { "delivery" } else { "claim" };
        let token = request.token.map(|token| &self.checker.event_ids[&token]);
        let force = if request.force { " --force" } else { "" };
        format!("{words}{}{force} --key {}", options(name, token), key(request.number))
    }

    fn words(&self, Request { number, task, verb, .. }: Request) -> String {
        let noted = |words: &str| format!("task {words} {task} --note '{}'", note(number));
        let place = format!("--project shop --branch main --base-commit {}", self.base_commit);
        let leased =
            |lease| options("lease", (lease != DEFAULT_LEASE).then(|| format!("{lease}m")));
        match verb {
            Verb::Create(terms) => format!("task create {place}{}", self.terms(terms)),
            Verb::Enqueue => "queue create --type t --description d".to_owned(),
            Verb::Chain { addressee } => format!(
                "chain create chain{number} --step a --step b {place}{}",
                options("to-agent", addressee)
            ),
            Verb::Claim { lease } => format!("task claim {task}{}", leased(lease)),
            Verb::Next { lease } => format!("task next --lease {lease}m"),
            Verb::Pickup { lease } => format!("queue pickup{}", leased(lease)),
            Verb::Renew => format!("task renew {task}"),
            Verb::Release { failed } => noted(if failed { "release --failed" } else { "release" }),
            Verb::Submit => noted(&format!("submit --patch-file {number}.patch")),
            Verb::Report(state) => noted(&format!("reply --status {}", state.name())),
            Verb::Settle(Cancelled) => format!("queue cancel --id {task}"),
            Verb::Settle(state) => {
                let verb = if state == Failed { "fail" } else { "complete" };
                format!("queue {verb} --id {task} --result '{}'", note(number))
            }
            Verb::Note => noted("reply"),
            Verb::Opinion(criterion, grade) => {
                let criteria = self.checker.model.tasks[&task].terms.criteria();
                let id = 1 + criteria.iter().position(|it| *it == criterion).unwrap();
                noted(&format!("verdict --{} AC{id}", format!("{grade:?}").to_lowercase()))
            }
            Verb::Run { .. } => format!("task verify {task}"),
            Verb::CannotRun => format!("task verify {task} --config ../broken.toml"),
            Verb::RunAndApply { .. } => noted("apply --verify"),
            other => noted(&format!("{other:?}").to_lowercase()),
        }
    }

    fn unusual_words(&self, Request { number, task, verb, .. }: Request) -> Option<String> {
        let status = match verb {
            Verb::Claim { lease: DEFAULT_LEASE } => "claimed",
            Verb::Report(Blocked) => "blocked",
            Verb::Accept => "completed",
            Verb::Cancel => "cancelled",
            Verb::Report(state) => {
                let found = &self.checker.model.tasks[&task];
                let (chain, step) = found.step.filter(|_| found.state != Superseded)?;
                let failed = if state == Failed { " --failed" } else { "" };
                return Some(format!(
                    "chain step chain{chain} {step} --result '{}'{failed}",
                    note(number)
                ));
            }
            _ => return None,
        };
        let request = self.log.iter().find(|event| event["detail"]["task"] == task).unwrap();
        Some(format!(
            "event append --type task.reply --stream s --room r --correlation-id {} --status {status}",
            text(&request["correlation_id"])
        ))
    }

    fn terms(&self, terms: Terms) -> String {
        [
            " --goal g --done d".to_owned(),
            options("to-agent", terms.addressees.into_iter().flatten()),
            options("reviewer", terms.reviewers.into_iter().flatten()),
            options("lander", terms.lander),
            options("priority", [terms.priority]),
            options("max-attempts", [terms.max_attempts]),
            options("needs", terms.need),
            options("supersedes", terms.supersedes),
            options("check", terms.has_check.then_some(self.check)),
            options("criterion", terms.has_criterion.then_some("c")),
        ]
        .concat()
    }
}

/// The option `name`, once for each value.
fn options(name: &str, values: impl IntoIterator<Item = impl std::fmt::Display>) -> String {
    values.into_iter().map(|value| format!(" --{name} '{value}'")).collect()
}
