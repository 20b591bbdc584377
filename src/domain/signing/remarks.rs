//! What the reader of a receipt should not overlook, even though it verifies.

use std::collections::{BTreeMap, BTreeSet};

use super::{account::Account, checked::Checked, statement::StatementKind, terms::Terms};
use crate::domain::criteria::{self, Grade};

/// `account` is that of `all`.
pub fn on(account: &Account, all: &[Checked]) -> Vec<String> {
    let forced = all.iter().map(|it| &it.statement).filter(|it| it.facts.forced == Some(true));
    let mut remarks: Vec<_> = forced
        .map(|it| {
            format!(
                "{} forced the {}, which the task's rules would have refused.",
                it.signer, it.kind
            )
        })
        .collect();
    remarks.extend(failures(account, all));
    remarks.extend(
        account.unpassed().map(|it| format!("Nobody whose verdict counts has passed {}.", it.id)),
    );
    remarks.extend(shared_keys(all));
    let closed = &all[all.len() - 1].statement.facts;
    let others = [
        (
            account.criteria.is_empty(),
            "The task has no criteria, so nobody has stated that they checked it.",
        ),
        (closed.resolved, "It was merged by hand, so its commit may differ from the patch."),
        (closed.unchecked, "It was only reported as applied. batonlog did not merge the patch."),
        (
            account.patch_redacted,
            "The patch is left out, as redacted. No signature shows that it really was.",
        ),
        (
            all.iter().any(|it| it.note().is_none()),
            "Some text is left out, as redacted. No signature shows that it really was.",
        ),
    ];
    let others = others.into_iter().filter(|(holds, _)| *holds);
    remarks.extend(others.map(|(_, remark)| remark.to_owned()));
    if !account.unsigned.is_empty() {
        remarks.push(format!(
            "These are not signed by their writer, so anybody could have written them: {}.",
            account.unsigned.join(", ")
        ));
    }
    remarks
}

/// Every `FAIL` of the work that was taken. Neither new criteria nor a new delivery of the same patch
/// hides one.
fn failures(account: &Account, all: &[Checked]) -> Vec<String> {
    let criteria_set_at = Terms::of(all).criteria_set_at;
    let (mut remarks, mut is_same_patch) = (Vec::new(), false);
    for (place, Checked { name, statement, .. }) in all.iter().enumerate() {
        if statement.kind == StatementKind::Delivery {
            let patch = &statement.facts.patch_sha256;
            is_same_patch = patch.is_some() && *patch == account.patch_sha256;
        }
        let what = match (place > account.delivered_at, place > criteria_set_at) {
            (true, true) => "this delivery".to_owned(),
            (true, false) => format!("this delivery, before the criteria were edited. See {name}"),
            _ if is_same_patch => format!("an earlier delivery of the same patch. See {name}"),
            _ => continue,
        };
        let failed = statement.facts.findings.iter().filter(|it| it.status == Grade::Fail);
        remarks.extend(failed.map(|it| {
            format!("{} failed {} on {what}.", statement.signer, criteria::id(it.criterion))
        }));
    }
    remarks
}

fn shared_keys(all: &[Checked]) -> impl Iterator<Item = String> {
    let mut names_by_key = BTreeMap::<_, BTreeSet<&str>>::new();
    for Checked { statement, .. } in all {
        if let Some(key) = &statement.key {
            names_by_key.entry(key).or_default().insert(&statement.signer);
        }
    }
    names_by_key.into_values().filter(|names| names.len() > 1).map(|names| {
        let names = Vec::from_iter(names).join(" and ");
        format!("One key has signed as {names}, so they may be the same party.")
    })
}
