//! The checks that an imported event must pass on its own, without looking at other events.
//!
//! Correct hashes prove nothing here, because anyone can compute them. Once an event is stored,
//! every reader trusts its fields.

use std::{ops::Deref, str::FromStr};

use super::strict_json;
use crate::domain::{
    Agent, Detail, Effect, Event, ItemKind, JsonObject, Timestamp, excerpt,
    limits::{
        ARTIFACT_BYTES, BODY_BYTES, CHAIN_STEPS, LEASE_MS, LIST_ITEMS, NAME_BYTES, NAMED_AGENTS,
        TAGS,
    },
    signing::{signature::SIGNATURE_BYTES, statement::StatementKind},
    task_field::TaskField,
};

/// The error says what is wrong with the event.
type Checked = Result<(), String>;

/// The store's `bell` file has this much room for a log's id.
const LOG_ID_BYTES: usize = 64;

pub fn is_log_id(id: &str) -> bool {
    (1..=LOG_ID_BYTES).contains(&id.len()) && id.bytes().all(|byte| byte.is_ascii_graphic())
}

pub fn check(event: &Event, detail: &Detail) -> Checked {
    check_envelope(event)?;
    check_object("metadata", &event.metadata)?;
    check_object("detail", &event.detail)?;
    check_suits_effect(event.known_effect(), detail)?;
    check_numbers(event, detail)?;
    check_parties(event, detail)?;
    check_digests(event, detail)?;
    let attached = detail.artifacts.iter().map(|artifact| &artifact.id);
    require(attached.eq(&event.artifact_ids), "its artifact_ids are not those of its detail")
}

fn check_envelope(event: &Event) -> Checked {
    check_name("id", Some(&event.id))?;
    check_name("type", Some(&event.kind))?;
    check_name("stream", Some(&event.stream))?;
    check_name("room", Some(&event.room))?;
    check_name("topic", event.topic.as_ref())?;
    check_name("from_agent", Some(&event.from_agent))?;
    check_name("to_agent", event.to_agent.as_ref())?;
    check_name("correlation_id", event.correlation_id.as_ref())?;
    check_name("branch", event.branch.as_ref())?;
    check_name("base_commit", event.base_commit.as_ref())?;
    require(!event.from_agent.is_everyone(), "its from_agent is everyone")?;
    require(event.body.len() <= BODY_BYTES, "its body is larger than the limit")
}

/// Refuses a name that parsing would reject or change. Projections parse their names again when
/// they are read.
fn check_name<T>(field: &str, name: Option<&T>) -> Checked
where
    T: FromStr + PartialEq + Deref<Target = str>,
{
    match name.filter(|name| name.parse::<T>().ok().as_ref() != Some(name)) {
        Some(name) => Err(format!("its {field} cannot be {}", excerpt(name))),
        None => Ok(()),
    }
}

/// Replies include this text verbatim, so it must be on one line and pass a strict parser. Its size
/// is not checked, because the engine's additions can take metadata past a writer's limit.
fn check_object(field: &str, object: &JsonObject) -> Checked {
    let text = object.text();
    if text.contains('\n') || text.contains('\r') {
        return Err(format!("its {field} has a line break"));
    }
    strict_json::check(text).map_err(|cause| format!("its {field} is not valid JSON: {cause}"))
}

/// Checks that these fields of the detail are present exactly when the effect calls for them. The
/// projections act on them whatever the effect is, but readers expect the matching effect.
fn check_suits_effect(effect: Option<Effect>, detail: &Detail) -> Checked {
    use Effect::*;
    let of_log = effect.is_some_and(|effect| !effect.traits().is_on_task);
    let item_suits = match (effect, &detail.entry) {
        (Some(Chained), Some(item)) => {
            item.kind == ItemKind::Chain && item.tasks.is_some() && item.saved.is_none()
        }
        (Some(Saved), Some(item)) => {
            item.kind == ItemKind::Result && item.tasks.is_none() && item.saved.is_some()
        }
        (Some(Removed), Some(item)) => item.tasks.is_none() && item.saved.is_none(),
        (Some(Chained | Saved | Removed), None) => false,
        (_, item) => item.is_none(),
    };
    let parts = [
        ("task", effect.is_none() || detail.task.is_none() == of_log),
        ("entry", item_suits),
        ("erased", detail.erased.is_some() == (effect == Some(Redacted))),
        ("format", detail.format.is_some() == (effect == Some(Upgraded))),
        ("signature", detail.signature.is_none() || effect.and_then(StatementKind::of).is_some()),
        ("read", detail.read.is_some() == (effect == Some(Read))),
    ];
    require_all(&parts, |part| format!("the {part} of its detail does not suit its effect"))
}

/// Checks that numbers are in range. Later commands add to them, which must not overflow.
fn check_numbers(event: &Event, detail: &Detail) -> Checked {
    let is_reached = |seq: u64| (1..=event.seq).contains(&seq);
    let item = detail.entry.as_ref();
    let steps = item.and_then(|item| item.tasks).map(|[first, last]| last.checked_sub(first));
    let title_seq = item.and_then(|item| item.saved.as_ref()?.title_seq);
    let sizes = || detail.artifacts.iter().map(|artifact| artifact.size_bytes);
    // The log's clock never goes back. A time near the largest timestamp would make every later
    // lease expire at once.
    let leaves_time = Timestamp::from_ms(event.created_at.ms() + LEASE_MS).is_some();
    let parts = [
        ("created_at", detail.imported || leaves_time),
        // Each attempt takes at least one event.
        ("attempt", detail.attempt.is_none_or(|attempt| u64::from(attempt) <= event.seq)),
        ("round", detail.round.is_none_or(|round| u64::from(round) <= event.seq)),
        ("max_attempts", detail.max_attempts != Some(0)),
        ("lease_ms", detail.lease.is_none_or(|it| (1..=LEASE_MS).contains(&it.lease_ms))),
        ("clock_behind_ms", detail.lease.is_none_or(|it| it.clock_behind_ms >= 0)),
        ("clock_behind_ms", detail.clock_behind_ms.is_none_or(|ms| ms >= 0)),
        ("chain_seq", detail.step.as_ref().is_none_or(|step| is_reached(step.chain_seq))),
        ("title_seq", title_seq.is_none_or(is_reached)),
        ("number of steps", steps.is_none_or(|more| more.is_some_and(|n| n < CHAIN_STEPS as u64))),
        (
            "signature's length",
            detail
                .signature
                .as_ref()
                .is_none_or(|it| it.sshsig.len() <= SIGNATURE_BYTES && it.key.len() <= NAME_BYTES),
        ),
        ("number of tags", detail.tags.len() <= TAGS),
        ("number of edited fields", detail.edited.len() <= TaskField::ALL.len()),
        ("plan_after", detail.plan_after.is_none_or(|seq| seq < event.seq)),
        ("number of artifacts", detail.artifacts.len() <= LIST_ITEMS),
        ("number of criteria", detail.criteria.len().max(detail.findings.len()) <= LIST_ITEMS),
        ("size_bytes", sizes().all(|size_bytes| size_bytes <= ARTIFACT_BYTES as u64)),
    ];
    require_all(&parts, |part| format!("its {part} is out of range"))
}

/// Checks the lists of agents. Each name in them becomes a row of a projection.
fn check_parties(event: &Event, detail: &Detail) -> Checked {
    let is_sound = |names: &[Agent], most: usize| {
        let is_new = |place: usize| !names[..place].contains(&names[place]);
        names.len() <= most && (0..names.len()).all(is_new) && !names.iter().any(Agent::is_everyone)
    };
    let Detail { addressees, reviewers, lander, also_to, .. } = detail;
    let first = detail.addressee.as_ref().or(event.to_agent.as_ref());
    let starts_right = addressees.is_empty() || addressees.first() == first;
    let repeats_recipient = event.to_agent.as_ref().is_some_and(|it| also_to.contains(it));
    let parts = [
        ("addressees", is_sound(addressees, NAMED_AGENTS) && starts_right),
        ("reviewers", is_sound(reviewers, NAMED_AGENTS)),
        ("lander", is_sound(lander.as_slice(), 1)),
        // The most that an event goes to are all the reviewers, and the lander.
        ("also_to", is_sound(also_to, NAMED_AGENTS + 1) && !repeats_recipient),
    ];
    require_all(&parts, |part| format!("the names in its {part} are not ones that it can have"))
}

fn check_digests(event: &Event, detail: &Detail) -> Checked {
    let is_hex = |text: &str| text.bytes().all(|byte| byte.is_ascii_hexdigit());
    let is_sha256 = |text: &String| text.len() == 64 && is_hex(text);
    let attached = detail.artifacts.iter().map(|artifact| &artifact.sha256);
    let erased = detail.erased.iter().flat_map(|erased| &erased.sha256);
    let patches = detail.patch.iter().chain(detail.kept.iter().map(|kept| &kept.patch));
    let mut trees =
        patches.flat_map(|patch| &patch.tree).chain(&detail.tree).chain(&detail.checked_tree);
    let parts = [
        ("salt", event.seal.salt.as_deref().is_none_or(|it| it.len() <= NAME_BYTES && is_hex(it))),
        ("content_sha256", is_sha256(&event.seal.content_sha256)),
        ("arguments_sha256", detail.arguments_sha256.iter().all(is_sha256)),
        ("sha256", attached.chain(erased).all(is_sha256)),
        ("tree", trees.all(|tree| matches!(tree.len(), 40 | 64) && is_hex(tree))),
    ];
    require_all(&parts, |part| format!("its {part} is not the right number of hexadecimal digits"))
}

fn require_all(parts: &[(&str, bool)], problem: impl Fn(&str) -> String) -> Checked {
    parts.iter().find(|(_, holds)| !holds).map_or(Ok(()), |(part, _)| Err(problem(part)))
}

fn require(holds: bool, problem: &str) -> Checked {
    if holds { Ok(()) } else { Err(problem.to_owned()) }
}
