//! What a receipt shows: who asked, who wrote, who checked and who applied.

use serde::Serialize;

use super::{
    checked::Checked,
    statement::{Statement, StatementKind},
    terms::Terms,
};
use crate::domain::{
    criteria::{self, Grade, Sandbox},
    hash,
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
    pub delivered_tree: Option<String>,
    /// How many deliveries came before the one that was taken.
    pub earlier_deliveries: usize,
    pub criteria: Vec<Criterion>,
    pub applied_by: Party,
    pub commit: Option<CommitId>,
    pub tree: Option<String>,
    /// The tree of the whole batch, on which a lander ran the checks.
    pub checked_tree: Option<String>,
    /// Whether an edit or the apply went against the task's rules.
    pub forced: bool,
    /// The statements that have no signature.
    pub unsigned: Vec<String>,
    /// What a reader should not overlook.
    pub remarks: Vec<String>,
}

#[derive(Serialize)]
pub struct Party {
    pub agent: Agent,
    /// Null if the statement is not signed.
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
}

impl Account {
    /// Also returns the reasons not to believe it. `patch` is `None` if the receipt has none.
    pub fn of(
        all: &[Checked],
        patch: Option<&[u8]>,
        is_patch_redacted: bool,
    ) -> Result<(Self, Vec<String>), String> {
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
        let mut account = Self {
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
            forced: all.iter().any(|it| it.statement.facts.forced == Some(true)),
            unsigned: all
                .iter()
                .filter(|it| it.statement.key.is_none())
                .map(|it| it.name.clone())
                .collect(),
            remarks: Vec::new(),
        };
        account.remarks = account.remarks_on(all, closing, is_patch_redacted);

        // Anybody may add a verdict, so an unsigned one that decides nothing must not spoil the receipt.
        let passes = account
            .criteria
            .iter()
            .filter(|it| !it.passes().any(|it| it.by.key.is_some()))
            .flat_map(Criterion::passes);
        let needed = [request, delivery, closing]
            .into_iter()
            .chain(terms.standing_edits())
            .map(|it| &it.name);
        let needed: std::collections::HashSet<_> =
            needed.chain(passes.map(|it| &it.by.statement)).collect();
        let matters = |it: &&Checked| it.statement.key.is_some() || needed.contains(&it.name);
        let mut problems: Vec<_> = all.iter().filter(matters).filter_map(Checked::fault).collect();
        let requester = &request.statement.signer;
        for Checked { name, statement: Statement { signer, kind, facts, .. }, .. } in
            edits().chain([closing])
        {
            if signer != requester
                && facts.forced != Some(true)
                && !(kind.closes() && terms.lander == Some(signer))
            {
                problems.push(format!(
                    "{name} is by {signer}, whom the request gives no right to {kind}"
                ));
            }
        }
        problems.extend(match (&wrote.patch_sha256, patch) {
            (Some(_), None) if !is_patch_redacted => Some("the patch is missing".to_owned()),
            (wanted, Some(patch)) if *wanted != Some(hash::sha256(patch)) => {
                Some("the patch is not the one that was delivered".to_owned())
            }
            _ => None,
        });
        Ok((account, problems))
    }

    fn remarks_on(
        &self,
        all: &[Checked],
        closing: &Checked,
        is_patch_redacted: bool,
    ) -> Vec<String> {
        let forced = all.iter().map(|it| &it.statement).filter(|it| it.facts.forced == Some(true));
        let mut remarks: Vec<_> = forced
            .map(|it| {
                format!(
                    "{} forced the {}, which the task's rules would have refused.",
                    it.signer, it.kind
                )
            })
            .collect();
        for Criterion { id, findings, .. } in &self.criteria {
            let failed = findings.iter().filter(|it| it.status == Grade::Fail);
            remarks
                .extend(failed.map(|it| format!("{} failed {id} on this delivery.", it.by.agent)));
        }
        let unpassed = self.criteria.iter().filter(|it| it.passes().next().is_none());
        remarks.extend(
            unpassed.map(|it| format!("Nobody whose verdict counts has passed {}.", it.id)),
        );
        let closed = &closing.statement.facts;
        let others = [
            (
                self.criteria.is_empty(),
                "The task has no criteria, so nobody has stated that they checked it.",
            ),
            (closed.resolved, "It was merged by hand, so its commit may differ from the patch."),
            (
                closed.unchecked,
                "It was only reported as applied. batonlog did not merge the patch.",
            ),
            (
                is_patch_redacted,
                "The patch is left out, as redacted. No signature shows that it really was.",
            ),
            (
                all.iter().any(|it| it.note().is_none()),
                "Some text is left out, as redacted. No signature shows that it really was.",
            ),
        ];
        remarks.extend(
            others.into_iter().filter(|(holds, _)| *holds).map(|(_, remark)| remark.to_owned()),
        );
        if !self.unsigned.is_empty() {
            remarks.push(format!(
                "These are not signed, so anybody could have written them: {}.",
                self.unsigned.join(", ")
            ));
        }
        remarks
    }
}

impl Criterion {
    fn passes(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|it| it.counts && it.status == Grade::Pass)
    }
}

impl Party {
    fn of(Checked { name, statement, .. }: &Checked) -> Self {
        Self {
            agent: statement.signer.clone(),
            key: statement.key.clone(),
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
            });
        }
    }
    criteria
}
