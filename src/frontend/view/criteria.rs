//! A task's criteria and their verdicts.

use super::{
    style::{BAD, BOLD, DIM, GOOD, PLAIN, WARN},
    text::{Cell, Text, cell},
};
use crate::{
    domain::{
        criteria::{Grade, Sandbox, Standing},
        text::preview,
    },
    engine::ops::task::{CriterionRecord, Failure},
};

const TEXT_COLUMNS: usize = 50;

/// One line for each criterion, with its status and the reason for it.
pub fn table(text: &mut Text, criteria: &[CriterionRecord]) {
    let row = |criterion: &CriterionRecord| {
        let (what, why) =
            (preview(&criterion.text, TEXT_COLUMNS), preview(&reason(criterion), 100));
        vec![
            cell(BOLD, format!("  {}", criterion.id)),
            standing(criterion),
            cell(PLAIN, what),
            cell(DIM, why + &sandbox(criterion)),
        ]
    };
    if !criteria.is_empty() {
        text.heading("Criteria:");
        text.table(&criteria.iter().map(row).collect::<Vec<_>>(), |_, _| ());
    }
}

/// Each criterion's whole text.
pub fn in_full(text: &mut Text, criteria: &[CriterionRecord], requester: &str) {
    let row = |criterion: &CriterionRecord| {
        let kind = if criterion.check.is_some() {
            "this command must succeed"
        } else {
            "a reviewer judges this"
        };
        let judged =
            if criterion.verdict.is_some() { standing(criterion) } else { cell(PLAIN, "") };
        vec![
            cell(BOLD, format!("  {}", criterion.id)),
            cell(DIM, kind.to_owned() + &sandbox(criterion)),
            judged,
        ]
    };
    if !criteria.is_empty() {
        text.heading_by("Criteria", requester);
        text.table(&criteria.iter().map(row).collect::<Vec<_>>(), |place, text| {
            text.quote(&criteria[place].text, "    ")
        });
    }
}

pub fn failures(text: &mut Text, failures: &[Failure]) {
    for Failure { id, by, reason, output, merged } in failures {
        let tree = if *merged { ", merged with other changes" } else { "" };
        text.heading(format!("{id} failed when {by} judged it{tree}:"));
        text.quote(reason, "  ");
        text.quote(output.as_deref().unwrap_or_default(), "    ");
    }
}

/// Where the criterion's check last ran, in brackets. Empty if it has not run.
fn sandbox(criterion: &CriterionRecord) -> String {
    let finding = criterion.verdict.as_ref().or(criterion.evidence.as_ref());
    match finding.and_then(|finding| finding.sandbox) {
        None => String::new(),
        Some(Sandbox::Absent) => " (no sandbox)".to_owned(),
        Some(sandbox) => format!(" (sandbox: {sandbox})"),
    }
}

fn standing(criterion: &CriterionRecord) -> Cell {
    let style = match criterion.standing {
        Standing::Passing => GOOD,
        Standing::Failing => BAD,
        _ => WARN,
    };
    match own_finding(criterion) {
        Some(Grade::Pass) => cell(style, "unconfirmed"),
        Some(Grade::Fail) => cell(BAD, Standing::Failing),
        Some(Grade::Unknown) | None => cell(style, criterion.standing),
    }
}

fn reason(criterion: &CriterionRecord) -> String {
    match own_finding(criterion) {
        Some(Grade::Pass) => "it passed for its holder; somebody else must confirm that".to_owned(),
        Some(Grade::Fail) => "it failed for its holder".to_owned(),
        Some(Grade::Unknown) | None => criterion.reason(),
    }
}

/// What the holder found, if nobody else has judged the criterion.
fn own_finding(criterion: &CriterionRecord) -> Option<Grade> {
    let own = criterion.evidence.as_ref().filter(|own| !own.stale)?;
    (criterion.standing == Standing::Missing).then_some(own.status)
}
