//! When a log must move to a newer format, and the event that records the move.

use super::{detail::Detail, effect::Effect, event::Draft, format, names::Agent};

/// The oldest format that a log must have to hold this event.
///
/// An older batonlog ignores a field of `Detail` that it does not know. That is fine for a field
/// that only informs, but a field that changes what the rules allow must raise the format here.
/// Every field is listed, so that a new one does not compile until somebody has decided which it
/// is.
pub fn format_needed(effect: Option<Effect>, detail: &Detail) -> u64 {
    #[rustfmt::skip]
    let Detail {
        task: _, state: _, project: _, goal: _, done: _, priority: _, max_attempts: _, kind: _,
        step: _, label: _, payload: _, needs: _, criteria: _, addressee: _, entry: _,
        body_attached: _, supersedes: _, successor: _, attempt: _, claim: _, lease: _, delivery: _,
        patch, findings: _, evidence: _, merged: _, tree: _, commit: _, forced: _, read: _,
        erased: _, format: _, imported: _, artifacts: _, key: _, arguments_sha256: _,
        unchecked: _, clock_behind_ms: _, addressees, reviewers, lander, also_to, review_settled,
        budget_usd, base_commit, round, sent_back, kept: _, contributors: _, obstacle: _, run: _,
        reopens_on_answer: _, answers: _, checked_commit, checked_tree: _, let_through: _, resolved: _,
        review: _, tags: _, plan: _, plan_after: _, edited: _, done_is_criterion: _, signature,
        waives: _, checking: _, comments: _,
    } = detail;
    let has_own_base =
        base_commit.is_some() || patch.as_ref().is_some_and(|patch| patch.base_commit.is_some());
    let is_of_lander = round.is_some() || sent_back.is_some() || checked_commit.is_some();
    let has_more_parties = [addressees, reviewers, also_to].iter().any(|names| !names.is_empty())
        || lander.is_some()
        || *review_settled;
    let is_new = has_own_base
        || has_more_parties
        || is_of_lander
        || budget_usd.is_some()
        || signature.is_some();
    let for_detail = if is_new { 2 } else { format::FIRST };
    effect.map_or(format::FIRST, |effect| effect.traits().format).max(for_detail)
}

/// The `upgraded` event to append before `draft`, if `draft` needs a newer format than `current`.
pub fn before(draft: &Draft, current: u64) -> Option<Draft> {
    let needed = format_needed(draft.effect, &draft.detail);
    if needed <= current || draft.effect == Some(Effect::Upgraded) {
        return None;
    }
    let mut upgrade = Draft::of_log(Effect::Upgraded, "format", Agent::engine());
    upgrade.body = format!("The log now has format {needed}, which a {} needs.", draft.kind);
    upgrade.detail.format = Some(needed);
    Some(upgrade)
}
