//! Why statements that are whole and in order may still not show that a task was properly landed.

use std::collections::HashSet;

use super::{
    account::{Account, Criterion, Finding},
    checked::Checked,
    statement::{Statement, StatementKind},
    terms::Terms,
};
use crate::domain::{criteria::Grade, hash, names::Agent};

/// `account` is that of `all`. `patch` is `None` if the receipt has none.
pub fn to(account: &Account, all: &[Checked], patch: Option<&[u8]>) -> Vec<String> {
    let terms = &Terms::of(all);
    let (requester, closing) = (&account.requested_by.agent, &all[all.len() - 1]);
    let decisions: Vec<_> = terms.standing_edits().into_iter().chain([closing]).collect();

    let unproven = account.criteria.iter().filter(|it| !has_signed_pass(it, requester, terms));
    let passes = unproven.flat_map(Criterion::passes).map(|it| &all[it.place]);
    let needed = [&all[0], &all[account.delivered_at]].into_iter().chain(decisions.iter().copied());
    let needed: HashSet<_> = needed.chain(passes).map(|it| &it.name).collect();
    // Anybody may add a verdict. So an outsider's, or one with no signature, spoils the receipt only if
    // the outcome rests on it.
    let is_party = |agent: &Agent| {
        [Some(requester), Some(&account.written_by.agent), terms.lander].contains(&Some(agent))
            || terms.reviewers.contains(agent)
    };
    let matters = |Checked { name, statement, .. }: &&Checked| {
        let is_aside = statement.kind == StatementKind::Verdict && !is_party(&statement.signer);
        needed.contains(name) || (statement.key.is_some() && !is_aside)
    };
    let mut problems: Vec<_> = all.iter().filter(matters).filter_map(Checked::fault).collect();

    // Even a forced apply must be the requester's or the lander's. Otherwise the author could drop a FAIL,
    // and sign an apply of their own.
    for Checked { name, statement: Statement { signer, kind, .. }, .. } in decisions {
        if signer != requester && !(kind.closes() && terms.lander == Some(signer)) {
            problems
                .push(format!("{name} is by {signer}, whom the request gives no right to {kind}"));
        }
    }
    if closing.statement.facts.forced != Some(true) {
        problems.extend(account.unpassed().map(|Criterion { id, .. }| {
            format!("{} says that it was not forced, but no verdict has passed {id}", closing.name)
        }));
    }
    problems.extend(match (&account.patch_sha256, patch) {
        (Some(_), None) if !account.patch_redacted => Some("the patch is missing".to_owned()),
        (wanted, Some(patch)) if *wanted != Some(hash::sha256(patch)) => {
            Some("the patch is not the one that was delivered".to_owned())
        }
        _ => None,
    });
    problems
}

/// Whether the signed findings alone pass the criterion: there is a pass, and one outranks each failure.
fn has_signed_pass(criterion: &Criterion, requester: &Agent, terms: &Terms) -> bool {
    let passes = criterion.passes().filter(|it| it.by.key.is_some());
    let outranks = |pass: &Finding, failure: &Finding| {
        let (is_later, judge) = (pass.place > failure.place, &pass.by.agent);
        match (pass.ran, failure.ran) {
            (true, _) => is_later,
            (false, true) => false,
            _ if terms.reviewers.is_empty() || *judge == failure.by.agent => is_later,
            _ => judge == requester,
        }
    };
    let mut failures = criterion
        .findings
        .iter()
        .filter(|it| it.status == Grade::Fail && it.by.key.is_some() && (it.counts || it.ran));
    passes.clone().next().is_some()
        && failures.all(|failure| passes.clone().any(|pass| outranks(pass, failure)))
}
