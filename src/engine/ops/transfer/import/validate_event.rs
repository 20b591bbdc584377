//! What an imported event must look like by itself.
//!
//! Anyone can make a chain's hashes right, and whatever reads the store takes each field on trust.

use std::{ops::Deref, str::FromStr};

use super::strict_json;
use crate::domain::{
    Detail, Effect, Event, ItemKind, JsonObject, Timestamp, excerpt,
    limits::{ARTIFACT_BYTES, BODY_BYTES, CHAIN_STEPS, LEASE_MS, LIST_ITEMS, NAME_BYTES},
};

/// The error says what is wrong with the event.
type Checked = Result<(), String>;

/// The store's bell file has this much room for a log's id.
const LOG_ID_BYTES: usize = 64;

pub fn is_log_id(id: &str) -> bool {
    (1..=LOG_ID_BYTES).contains(&id.len()) && id.bytes().all(|byte| byte.is_ascii_graphic())
}

pub fn check(event: &Event, detail: &Detail) -> Checked {
    envelope(event)?;
    object("metadata", &event.metadata)?;
    object("detail", &event.detail)?;
    suits_effect(event.known_effect(), detail)?;
    numbers(event, detail)?;
    digests(event, detail)?;
    let attached = detail.artifacts.iter().map(|artifact| &artifact.id);
    require(attached.eq(&event.artifact_ids), "its artifact_ids are not those of its detail")
}

fn envelope(event: &Event) -> Checked {
    exact("id", Some(&event.id))?;
    exact("type", Some(&event.kind))?;
    exact("stream", Some(&event.stream))?;
    exact("room", Some(&event.room))?;
    exact("topic", event.topic.as_ref())?;
    exact("from_agent", Some(&event.from_agent))?;
    exact("to_agent", event.to_agent.as_ref())?;
    exact("correlation_id", event.correlation_id.as_ref())?;
    exact("branch", event.branch.as_ref())?;
    exact("base_commit", event.base_commit.as_ref())?;
    require(!event.from_agent.is_everyone(), "its from_agent is everyone")?;
    require(event.body.len() <= BODY_BYTES, "its body is larger than the limit")
}

/// A projection reads its names back through their checks, which must neither refuse nor tidy them.
fn exact<T>(field: &str, name: Option<&T>) -> Checked
where
    T: FromStr + PartialEq + Deref<Target = str>,
{
    match name.filter(|name| name.parse::<T>().ok().as_ref() != Some(name)) {
        Some(name) => Err(format!("its {field} cannot be {}", excerpt(name))),
        None => Ok(()),
    }
}

/// Replies hold this text as it is, so it must stay on one line and pass a strict parser. Its size
/// is free: what the engine adds to a writer's metadata can take that past the writer's limit.
fn object(field: &str, object: &JsonObject) -> Checked {
    let text = object.text();
    if text.contains('\n') || text.contains('\r') {
        return Err(format!("its {field} has a line break"));
    }
    strict_json::check(text).map_err(|cause| format!("its {field} is not valid JSON: {cause}"))
}

/// The projections act on these parts of a detail whatever the effect, and their readers do not.
fn suits_effect(effect: Option<Effect>, detail: &Detail) -> Checked {
    use Effect::*;
    let of_log = effect.is_some_and(|effect| !effect.traits().is_on_task);
    let entry_suits = match (effect, &detail.entry) {
        (Some(Chained), Some(entry)) => {
            entry.kind == ItemKind::Chain && entry.tasks.is_some() && entry.saved.is_none()
        }
        (Some(Saved), Some(entry)) => {
            entry.kind == ItemKind::Result && entry.tasks.is_none() && entry.saved.is_some()
        }
        (Some(Removed), Some(entry)) => entry.tasks.is_none() && entry.saved.is_none(),
        (Some(Chained | Saved | Removed), None) => false,
        (_, entry) => entry.is_none(),
    };
    let parts = [
        ("task", effect.is_none() || detail.task.is_none() == of_log),
        ("entry", entry_suits),
        ("erased", detail.erased.is_some() == (effect == Some(Redacted))),
        ("format", detail.format.is_some() == (effect == Some(Upgraded))),
        ("read", detail.read.is_some() == (effect == Some(Read))),
    ];
    all(&parts, |part| format!("the {part} of its detail does not suit its effect"))
}

/// Later commands count on from these numbers, and must have room to.
fn numbers(event: &Event, detail: &Detail) -> Checked {
    let so_far = |seq: u64| (1..=event.seq).contains(&seq);
    let entry = detail.entry.as_ref();
    let steps = entry.and_then(|entry| entry.tasks).map(|[first, last]| last.checked_sub(first));
    let title_seq = entry.and_then(|entry| entry.saved.as_ref()?.title_seq);
    let sizes = || detail.artifacts.iter().map(|artifact| artifact.size_bytes);
    // The log's clock never goes back, so at the end of time every lease would be over at once.
    let leaves_time = Timestamp::from_ms(event.created_at.ms() + LEASE_MS).is_some();
    let parts = [
        ("created_at", detail.imported || leaves_time),
        // Each attempt takes an event.
        ("attempt", detail.attempt.is_none_or(|attempt| u64::from(attempt) <= event.seq)),
        ("max_attempts", detail.max_attempts != Some(0)),
        ("lease_ms", detail.lease.is_none_or(|it| (1..=LEASE_MS).contains(&it.lease_ms))),
        ("clock_behind_ms", detail.lease.is_none_or(|it| it.clock_behind_ms >= 0)),
        ("chain_seq", detail.step.as_ref().is_none_or(|step| so_far(step.chain_seq))),
        ("title_seq", title_seq.is_none_or(so_far)),
        ("number of steps", steps.is_none_or(|more| more.is_some_and(|n| n < CHAIN_STEPS as u64))),
        ("number of artifacts", detail.artifacts.len() <= LIST_ITEMS),
        ("number of criteria", detail.criteria.len().max(detail.findings.len()) <= LIST_ITEMS),
        ("size_bytes", sizes().all(|size_bytes| size_bytes <= ARTIFACT_BYTES as u64)),
    ];
    all(&parts, |part| format!("its {part} is out of range"))
}

fn digests(event: &Event, detail: &Detail) -> Checked {
    let is_hex = |text: &str| text.bytes().all(|byte| byte.is_ascii_hexdigit());
    let is_sha256 = |text: &String| text.len() == 64 && is_hex(text);
    let attached = detail.artifacts.iter().map(|artifact| &artifact.sha256);
    let erased = detail.erased.iter().flat_map(|erased| &erased.sha256);
    let mut trees = detail.patch.iter().flat_map(|patch| &patch.tree).chain(&detail.tree);
    let parts = [
        ("salt", event.seal.salt.as_deref().is_none_or(|it| it.len() <= NAME_BYTES && is_hex(it))),
        ("content_sha256", is_sha256(&event.seal.content_sha256)),
        ("arguments_sha256", detail.arguments_sha256.iter().all(is_sha256)),
        ("sha256", attached.chain(erased).all(is_sha256)),
        ("tree", trees.all(|tree| matches!(tree.len(), 40 | 64) && is_hex(tree))),
    ];
    all(&parts, |part| format!("its {part} is not the right number of hexadecimal digits"))
}

fn all(parts: &[(&str, bool)], problem: impl Fn(&str) -> String) -> Checked {
    parts.iter().find(|(_, holds)| !holds).map_or(Ok(()), |(part, _)| Err(problem(part)))
}

fn require(holds: bool, problem: &str) -> Checked {
    if holds { Ok(()) } else { Err(problem.to_owned()) }
}
