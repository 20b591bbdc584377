//! Saved results: text under a name, with every earlier version still in the log.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    operation::{ReadOp, WriteOp},
    recorder::Recorder,
};
use crate::{
    domain::{
        Agent, Draft, Effect, Event, EventType, ItemId, ItemKind, JsonObject, NamedItem,
        ResultStatus, Saved, TaskId, Timestamp,
        error::{Code, Error, Result},
        limits,
    },
    engine::store::{ItemQuery, Page, Reader},
};

/// Save a result, or a new version of one. Title, chain and step are kept when they are left out.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Save {
    pub id: ItemId,
    pub content: String,
    pub title: Option<String>,
    /// The default is `completed`.
    pub status: Option<ResultStatus>,
    pub chain_id: Option<ItemId>,
    /// Counted from 1.
    pub step: Option<usize>,
}

/// Hide a result and free its id. Its versions stay in the log.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Remove {
    pub id: ItemId,
}

/// A result and its content.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Get {
    pub id: ItemId,
    /// The default is the latest.
    pub version: Option<u64>,
}

/// Results, the most recently saved first.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct List {
    pub chain_id: Option<ItemId>,
    pub status: Option<ResultStatus>,
    /// Only results with a lower `seq`.
    pub before: Option<u64>,
    pub limit: Option<usize>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct SavedResult {
    pub id: ItemId,
    /// The result's id, if it was given no title.
    pub title: String,
    pub status: ResultStatus,
    pub chain_id: Option<ItemId>,
    pub step: Option<usize>,
    pub version: u64,
    pub size_bytes: u64,
    pub saved_by: Agent,
    pub saved_at: Timestamp,
    pub seq: u64,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct WholeResult {
    #[serde(flatten)]
    pub about: SavedResult,
    pub content: String,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Results {
    pub results: Vec<SavedResult>,
    pub count: usize,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_more: bool,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Removed {
    pub id: ItemId,
    /// False if there was nothing to remove.
    pub removed: bool,
    /// The results that were removed.
    pub results: Vec<ItemId>,
}

impl WriteOp for Save {
    fn write(&self, recorder: &mut Recorder) -> Result<Event> {
        if self.step == Some(0) {
            return Err(Error::invalid("there is no step 0", "Count steps from 1."));
        }
        let last = recorder.store.item(ItemKind::Result, &self.id)?;
        last.iter().try_for_each(|last| check_may_change(recorder, last))?;
        let earlier = last.as_ref().map(saved_version).transpose()?;
        let mut draft = Draft::of_log(Effect::Saved, "results", recorder.agent.clone());
        let titled = self.title.as_ref().map(|title| JsonObject::of(&json!({"title": title})));
        draft.metadata = JsonObject::checked(titled.as_ref())?;
        let own_seq = recorder.store.head().last.seq + 1;
        let saved = Saved {
            version: earlier.as_ref().map_or(0, |earlier| earlier.version) + 1,
            status: self.status.unwrap_or(ResultStatus::Completed),
            chain_id: self.chain_id.clone().or_else(|| earlier.as_ref()?.chain_id.clone()),
            step: self.step.or_else(|| earlier.as_ref()?.step),
            title_seq: titled.map(|_| own_seq).or_else(|| earlier.as_ref()?.title_seq),
            earlier_seq: last.as_ref().map(|event| event.seq),
        };
        draft.detail.entry = Some(NamedItem {
            saved: Some(saved),
            ..NamedItem::new(ItemKind::Result, self.id.clone())
        });
        // The user's id can be freed and used again, so it cannot be the correlation id.
        draft.correlation_id = match last {
            Some(event) => event.correlation_id,
            None => Some(TaskId::trusted(recorder.store.new_id("result")?)),
        };
        recorder.put_result(&mut draft, &self.content)?;
        recorder.record(draft)
    }

    fn reply(&self, store: &Reader, event: Event) -> Result<SavedResult> {
        SavedResult::of(store, &event)
    }
}

impl WriteOp for Remove {
    fn write(&self, recorder: &mut Recorder) -> Result<Event> {
        let last = recorder.store.find_item(ItemKind::Result, &self.id)?;
        check_may_change(recorder, &last)?;
        recorder.record(removal(recorder.agent, &last)?)
    }

    fn reply(&self, _: &Reader, _: Event) -> Result<Removed> {
        Ok(Removed { id: self.id.clone(), removed: true, results: vec![self.id.clone()] })
    }
}

impl ReadOp for Get {
    fn read(&self, store: &Reader, _: &mut Vec<String>) -> Result<WholeResult> {
        let mut event = store.find_item(ItemKind::Result, &self.id)?;
        let latest = saved_version(&event)?.version;
        let wanted = self.version.unwrap_or(latest);
        if !(1..=latest).contains(&wanted) {
            let message = format!("the result '{}' has no version {wanted}", self.id);
            return Err(Error::new(
                Code::NotFound,
                message,
                format!("Give a version from 1 to {latest}."),
            ));
        }
        for _ in wanted..latest {
            event = store.event_at(saved_version(&event)?.earlier_seq.unwrap_or_default())?;
        }
        Ok(WholeResult { about: SavedResult::of(store, &event)?, content: store.text_of(event)? })
    }
}

impl ReadOp for List {
    fn read(&self, store: &Reader, _: &mut Vec<String>) -> Result<Results> {
        let query = ItemQuery {
            kind: ItemKind::Result,
            chain: self.chain_id.as_ref(),
            status: self.status,
            before: self.before,
        };
        let limit = limits::page(self.limit)?;
        let seqs = store.items(&query, limit + 1)?;
        let mut page = Page::new(limit);
        for seq in seqs {
            let result = SavedResult::of(store, &store.event_at(seq)?)?;
            let size_bytes = result.title.len();
            if page.offer(result, size_bytes).is_break() {
                break;
            }
        }
        Ok(Results { count: page.items.len(), results: page.items, has_more: page.has_more })
    }
}

impl SavedResult {
    fn of(store: &Reader, event: &Event) -> Result<Self> {
        let (id, Saved { version, status, chain_id, step, title_seq, .. }) =
            (item_of(event)?.id, saved_version(event)?);
        let titled = title_seq.map(|seq| store.event_at(seq)).transpose()?;
        let title = titled
            .and_then(|event| metadata_field(&event, "title"))
            .unwrap_or_else(|| id.to_string());
        let attached = event.parse_detail()?.artifacts.first().map(|text| text.size_bytes);
        let size_bytes = attached.unwrap_or(event.body.len() as u64);
        let (saved_by, saved_at) = (event.from_agent.clone(), event.created_at);
        Ok(Self {
            id,
            title,
            status,
            chain_id,
            step,
            version,
            size_bytes,
            saved_by,
            saved_at,
            seq: event.seq,
        })
    }
}

impl Removed {
    pub fn nothing(id: ItemId) -> Self {
        Self { id, removed: false, results: Vec::new() }
    }

    /// The metadata and the body of a chain's removal. The metadata lists the results that are removed
    /// with it, and if it cannot hold them all, the body does instead.
    pub(super) fn listing(results: &[Event]) -> Result<(JsonObject, String)> {
        let ids = results.iter().map(|event| Ok(item_of(event)?.id)).collect::<Result<Vec<_>>>()?;
        let metadata = JsonObject::of(&json!({"results": ids}));
        Ok(match metadata.text().len() <= limits::METADATA_BYTES {
            true => (metadata, String::new()),
            false => (JsonObject::default(), ids.iter().flat_map(|id| [id, "\n"]).collect()),
        })
    }

    pub(super) fn by(id: &ItemId, removal: &Event) -> Self {
        let in_body = || removal.body.lines().filter_map(|id| id.parse().ok()).collect();
        let results = metadata_field(removal, "results").unwrap_or_else(in_body);
        Self { id: id.clone(), removed: true, results }
    }
}

/// The latest events of the results that were saved under a chain, without their text.
pub(super) fn saved_under(store: &Reader, chain: &ItemId) -> Result<Vec<Event>> {
    let query =
        ItemQuery { kind: ItemKind::Result, chain: Some(chain), status: None, before: None };
    let without_text = |seq| Ok(Event { body: String::new(), ..store.event_at(seq)? });
    store.items(&query, usize::MAX)?.into_iter().map(without_text).collect()
}

/// Refuses to overwrite or remove the chain or result whose latest event is `last`, unless this agent may.
pub(super) fn check_may_change(recorder: &Recorder, last: &Event) -> Result<()> {
    let first_writer = last.correlation_id.as_ref().map(|id| recorder.store.first_writer_of(id));
    let creator = first_writer.transpose()?.flatten().unwrap_or_else(|| last.from_agent.clone());
    item_of(last)?.check_may_change(&creator, recorder.agent, recorder.may_force)
}

/// The event that removes the chain or result whose latest event is `last`.
pub(super) fn removal(agent: &Agent, last: &Event) -> Result<Draft> {
    let NamedItem { kind, id, .. } = item_of(last)?;
    let event_type =
        if kind == ItemKind::Chain { EventType::CHAIN_REMOVED } else { EventType::RESULT_REMOVED };
    let mut draft = Draft::of_log(Effect::Removed, &last.room, agent.clone());
    draft.kind = EventType::trusted(event_type);
    (draft.stream, draft.correlation_id) = (last.stream.clone(), last.correlation_id.clone());
    draft.detail.entry = Some(NamedItem::new(kind, id));
    Ok(draft)
}

pub(super) fn item_of(event: &Event) -> Result<NamedItem> {
    event
        .parse_detail()?
        .entry
        .ok_or_else(|| Error::damaged(format!("event {} names no chain or result", event.seq)))
}

fn saved_version(event: &Event) -> Result<Saved> {
    item_of(event)?
        .saved
        .ok_or_else(|| Error::damaged(format!("event {} saves no result", event.seq)))
}

fn metadata_field<T: serde::de::DeserializeOwned>(event: &Event, name: &str) -> Option<T> {
    let mut metadata: Value = serde_json::from_str(event.metadata.text()).ok()?;
    serde_json::from_value(metadata.get_mut(name)?.take()).ok()
}
