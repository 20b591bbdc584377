//! What a receipt shows: who asked, who wrote, who checked and who applied.

use serde::Serialize;

use super::{
    checked::Checked,
    statement::{Statement, StatementKind},
    terms::Terms,
};
use crate::domain::{
    criteria::{self, Grade, Sandbox},
    names::{Agent, CommitId, Name, TaskId},
    task_field::TaskField,
    time::Timestamp,
};

/// Each text is null if it was redacted.
#[derive(Serialize)]
pub struct Account {
    pub task: TaskId,
    pub log: String,
    pub project: Option<Name>,
    pub requested_by: Party,
    pub edits: Vec<Edit>,
    pub goal: Option<String>,
    pub done: Option<String>,
    pub written_by: Party,
    /// The other agents whose work the delivery holds, going by its author's word.
    pub contributors: Vec<Agent>,
    pub runner: Option<Name>,
    pub model: Option<Name>,
    pub summary: Option<String>,
    pub base_commit: Option<CommitId>,
    pub patch_sha256: Option<String>,
    pub patch_redacted: bool,
    pub delivered_tree: Option<String>,
    /// How many deliveries came before the one that was taken.
    pub earlier_deliveries: usize,
    pub criteria: Vec<Criterion>,
    pub applied_by: Party,
    pub commit: Option<CommitId>,
    pub tree: Option<String>,
    /// The tree of the whole batch, on which a lander ran the checks.
    pub checked_tree: Option<String>,
    /// Whether somebody other than batonlog merged the patch, so that the commit may differ from it.
    pub merged_by_hand: bool,
    /// Whether an edit or the apply went against the task's rules.
    pub forced: bool,
    /// The statements that their writer's key has not signed.
    pub unsigned: Vec<String>,
    /// What a reader should not overlook.
    pub remarks: Vec<String>,
    /// The place, among the task's statements, of the delivery that was taken.
    #[serde(skip)]
    pub(super) delivered_at: usize,
}

#[derive(Serialize)]
pub struct Party {
    pub agent: Agent,
    /// Null if the agent's own key has not signed the statement.
    pub key: Option<String>,
    pub time: Timestamp,
    pub statement: String,
}

#[derive(Serialize)]
pub struct Edit {
    #[serde(flatten)]
    pub by: Party,
    pub fields: Vec<TaskField>,
}

#[derive(Serialize)]
pub struct Criterion {
    pub id: String,
    pub text: Option<String>,
    pub check: bool,
    /// On the delivery that was taken, oldest first.
    pub findings: Vec<Finding>,
}

#[derive(Serialize)]
pub struct Finding {
    #[serde(flatten)]
    pub by: Party,
    pub status: Grade,
    pub reason: Option<String>,
    /// Whether the check was run. Otherwise this is an opinion.
    pub ran: bool,
    pub tree: Option<String>,
    pub sandbox: Option<Sandbox>,
    /// False for the author's own, for an opinion of somebody who is no reviewer, and for one from before
    /// the task was reworded.
    pub counts: bool,
    /// Its statement's place among the task's.
    #[serde(skip)]
    pub(super) place: usize,
}

impl Account {
    /// Leaves `remarks` empty. Fails unless `all` ends with an apply or an accept.
    pub fn of(all: &[Checked], is_patch_redacted: bool) -> Result<Self, String> {
        let is_kind = |it: &Checked, kind| it.statement.kind == kind;
        let delivered_at = all.iter().rposition(|it| is_kind(it, StatementKind::Delivery));
        let (Some(request), Some(delivered_at), Some(closing)) =
            (all.first(), delivered_at, all.last().filter(|it| it.statement.kind.closes()))
        else {
            return Err("the last statement is missing, which says that the delivery was applied or accepted".to_owned());
        };
        let (terms, delivery) = (Terms::of(all), &all[delivered_at]);
        let (wrote, closed) = (&delivery.statement.facts, &closing.statement.facts);
        let edits = || all.iter().filter(|it| is_kind(it, StatementKind::Edit));
        let edit =
            |it: &Checked| Edit { by: Party::of(it), fields: it.statement.facts.edited.clone() };
        Ok(Self {
            task: request.statement.task.clone(),
            log: request.statement.log.clone(),
            project: request.statement.facts.project.clone(),
            requested_by: Party::of(request),
            edits: edits().map(edit).collect(),
            goal: terms.goal.clone(),
            done: terms.done.clone(),
            written_by: Party::of(delivery),
            contributors: wrote.contributors.clone(),
            runner: wrote.runner.clone(),
            model: wrote.model.clone(),
            summary: delivery.note(),
            base_commit: wrote.base_commit.clone(),
            patch_sha256: wrote.patch_sha256.clone(),
            patch_redacted: is_patch_redacted,
            delivered_tree: wrote.tree.clone(),
            earlier_deliveries: all[..delivered_at]
                .iter()
                .filter(|it| is_kind(it, StatementKind::Delivery))
                .count(),
            criteria: criteria_of(all, delivered_at, &terms),
            applied_by: Party::of(closing),
            commit: closed.commit.clone(),
            tree: closed.tree.clone(),
            checked_tree: closed.checked_tree.clone(),
            merged_by_hand: closed.resolved || closed.unchecked,
            forced: all.iter().any(|it| it.statement.facts.forced == Some(true)),
            unsigned: all
                .iter()
                .filter(|it| it.doubt.is_some())
                .map(|it| it.name.clone())
                .collect(),
            remarks: Vec::new(),
            delivered_at,
        })
    }

    /// The criteria that no verdict which counts has passed.
    pub(super) fn unpassed(&self) -> impl Iterator<Item = &Criterion> {
        self.criteria.iter().filter(|it| it.passes().next().is_none())
    }

    /// Why a receipt with no patch cannot vouch for `commit`, as words that go on from "it". It can only
    /// vouch for the very commit that batonlog made.
    pub fn doubt_without_patch(&self, commit: &CommitId) -> Option<&'static str> {
        if self.merged_by_hand {
            return Some("was merged by hand, and there is no patch to compare it with");
        }
        (self.commit.as_ref() != Some(commit))
            .then_some("is not the one that was applied, and there is no patch to compare it with")
    }
}

impl Criterion {
    /// The passes that count, signed or not.
    pub(super) fn passes(&self) -> impl Iterator<Item = &Finding> + Clone {
        self.findings.iter().filter(|it| it.counts && it.status == Grade::Pass)
    }
}

impl Party {
    fn of(Checked { name, statement, doubt, .. }: &Checked) -> Self {
        Self {
            agent: statement.signer.clone(),
            key: statement.key.clone().filter(|_| doubt.is_none()),
            time: statement.time,
            statement: name.clone(),
        }
    }
}

fn criteria_of(all: &[Checked], delivered_at: usize, terms: &Terms) -> Vec<Criterion> {
    let new = |((text, check), number): ((Option<&str>, bool), usize)| Criterion {
        id: criteria::id(number),
        text: text.map(str::to_owned),
        check,
        findings: Vec::new(),
    };
    let mut criteria: Vec<_> = terms.criteria().zip(1..).map(new).collect();
    let (requester, author) = (&all[0].statement.signer, &all[delivered_at].statement.signer);
    for (place, verdict) in all.iter().enumerate().skip(delivered_at.max(terms.criteria_set_at)) {
        let Statement { signer, facts, .. } = &verdict.statement;
        let is_reviewer =
            terms.reviewers.is_empty() || terms.reviewers.contains(signer) || signer == requester;
        for found in &facts.findings {
            let Some(criterion) = criteria.get_mut(found.criterion.wrapping_sub(1)) else {
                continue;
            };
            let ran = criterion.check && found.ran;
            criterion.findings.push(Finding {
                by: Party::of(verdict),
                status: found.status,
                reason: verdict.text(found.reason),
                ran,
                tree: facts.tree.clone(),
                sandbox: found.sandbox,
                counts: signer != author && (ran || is_reviewer) && place > terms.restated_at,
                place,
            });
        }
    }
    criteria
}
