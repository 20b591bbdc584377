//! What a writer means by a request. It signs no statement that says anything else, whatever a hub sends.

use std::collections::HashSet;

use serde_json::Value;

use super::statement::{Statement, StatementKind, StatementRecord};
use crate::domain::{criteria, criteria::Grade, hash, names::CommitId};

#[derive(Default)]
pub struct Intent<'a> {
    pub kinds: &'static [StatementKind],
    pub patch: Option<&'a [u8]>,
    /// Whether the patch is one that the log has already, so that its digest is not known here.
    pub names_stored_patch: bool,
    pub tree: Option<&'a str>,
    /// The commit that is applied, or that a landing has checked.
    pub commit: Option<&'a CommitId>,
    /// Each criterion's id, and its grade.
    pub findings: Vec<(&'a str, Grade)>,
    pub may_force: bool,
}

/// Every string of a request, without white space at its ends.
pub struct GivenTexts<'a>(HashSet<&'a str>);

impl<'a> Intent<'a> {
    pub fn of(kinds: &'static [StatementKind]) -> Self {
        Self { kinds, ..Self::default() }
    }

    /// The part of the statement that the request did not ask for, if there is one.
    pub fn unwanted_in(
        &self,
        statement: &Statement,
        record: &StatementRecord,
        given: &GivenTexts,
    ) -> Option<&'static str> {
        let (facts, kind) = (&statement.facts, statement.kind);
        let Some(text) = record.text.as_ref().filter(|text| text.digest() == statement.text_sha256)
        else {
            return Some("text");
        };
        let spans =
            facts.goal.into_iter().chain(facts.done).chain(facts.criteria.iter().map(|it| it.text));
        let parties = facts.reviewers.iter().chain(&facts.lander).map(|agent| &**agent);
        let mut wording = spans.map(|span| span.of(&text.body)).chain(parties);
        let is_given = |id: &str, grade| {
            self.findings.iter().any(|it| it.1 == grade && it.0.trim().eq_ignore_ascii_case(id))
        };
        let faults = [
            ("kind", !self.kinds.contains(&kind)),
            ("wording", !wording.all(|text| given.has(text))),
            (
                "patch",
                kind == StatementKind::Delivery
                    && !self.names_stored_patch
                    && facts.patch_sha256 != self.patch.map(hash::sha256),
            ),
            ("tree", self.tree.is_some_and(|tree| facts.tree.as_deref() != Some(tree))),
            ("commit", facts.checked_commit.as_ref().or(facts.commit.as_ref()) != self.commit),
            (
                "findings",
                facts.findings.len() != self.findings.len()
                    || !facts
                        .findings
                        .iter()
                        .all(|it| is_given(&criteria::id(it.criterion), it.status)),
            ),
            ("use of force", facts.forced == Some(true) && !self.may_force),
        ];
        faults.into_iter().find(|(_, is_wrong)| *is_wrong).map(|(part, _)| part)
    }
}

impl<'a> GivenTexts<'a> {
    pub fn of(request: &'a Value) -> Self {
        let (mut texts, mut todo) = (HashSet::from([""]), vec![request]);
        while let Some(value) = todo.pop() {
            match value {
                Value::String(text) => drop(texts.insert(text.trim())),
                Value::Array(items) => todo.extend(items),
                Value::Object(fields) => todo.extend(fields.values()),
                Value::Null | Value::Bool(_) | Value::Number(_) => {}
            }
        }
        Self(texts)
    }

    /// A raw request's goal is only a part of its body.
    fn has(&self, text: &str) -> bool {
        self.0.contains(text.trim())
            || self.0.contains("task.request") && self.0.iter().any(|it| it.contains(text))
    }
}
