//! What a task asks for, going by its request and its edits alone.

use std::collections::HashMap;

use super::{checked::Checked, statement::StatementKind};
use crate::domain::{names::Agent, task_field::TaskField};

/// Each text is `None` if it was redacted.
#[derive(Default)]
pub struct Terms<'a> {
    pub goal: Option<String>,
    pub done: Option<String>,
    own_criteria: Vec<(Option<String>, bool)>,
    is_done_a_criterion: bool,
    pub reviewers: &'a [Agent],
    pub lander: Option<&'a Agent>,
    /// The places of the latest statement that changed what is judged, and of the latest that changed the criteria.
    pub restated_at: usize,
    pub criteria_set_at: usize,
    /// The latest edit of each field.
    edits: HashMap<&'static str, &'a Checked>,
}

impl<'a> Terms<'a> {
    pub fn of(all: &'a [Checked]) -> Self {
        let mut terms = Self::default();
        for (place, checked) in all.iter().enumerate() {
            let (facts, is_request) =
                (&checked.statement.facts, checked.statement.kind == StatementKind::Request);
            let sets = |field| is_request || facts.edited.contains(&field);
            if sets(TaskField::Goal) {
                terms.goal = checked.text(facts.goal.unwrap_or_default());
            }
            if sets(TaskField::Done) {
                terms.done = checked.text(facts.done.unwrap_or_default());
            }
            let own = facts.criteria.iter().filter(|it| !is_request || Some(it.text) != facts.done);
            let own: Vec<_> = own.map(|it| (checked.text(it.text), it.check)).collect();
            if is_request {
                terms.is_done_a_criterion = own.len() < facts.criteria.len();
            } else if facts
                .edited
                .iter()
                .any(|it| it.is_judged_against() || *it == TaskField::Reviewers)
            {
                terms.is_done_a_criterion = facts.done_is_criterion;
            }
            if sets(TaskField::Criteria) {
                (terms.own_criteria, terms.criteria_set_at) = (own, place);
            }
            if sets(TaskField::Reviewers) {
                terms.reviewers = &facts.reviewers;
            }
            if sets(TaskField::Lander) {
                terms.lander = facts.lander.as_ref();
            }
            if facts.edited.iter().any(|it| it.is_judged_against()) {
                terms.restated_at = place;
            }
            terms.edits.extend(facts.edited.iter().map(|field| (field.as_str(), checked)));
        }
        terms
    }

    /// Each criterion's text, and whether it is a check.
    pub fn criteria(&self) -> impl Iterator<Item = (Option<&str>, bool)> {
        let own = self.own_criteria.iter().map(|(text, is_check)| (text.as_deref(), *is_check));
        own.chain(self.is_done_a_criterion.then_some((self.done.as_deref(), false)))
    }

    /// The edits that later ones have not replaced, in their order.
    pub fn standing_edits(&self) -> Vec<&'a Checked> {
        let mut edits: Vec<_> = self.edits.values().copied().collect();
        edits.sort_by_key(|edit| (edit.seq, &edit.name));
        edits.dedup_by_key(|edit| &edit.name);
        edits
    }
}
