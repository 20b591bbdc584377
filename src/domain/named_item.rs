//! Chains and saved results: the two things that have a name of the user's choosing.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    error::{Code, Error, Result},
    limits,
    names::{Agent, Name, checked_string, excerpt},
    string_enum::string_enum,
};

pub const PREVIOUS: &str = "{previous}";

checked_string! {
    /// The id of a chain or a saved result: `[A-Za-z0-9][A-Za-z0-9_-]*`. It can be reused once the
    /// item is removed.
    #[schemars(rename = "EntryId")]
    ItemId, check_id
}

string_enum! {
    #[schemars(rename = "EntryKind")]
    ItemKind("a kind of entry") {
        Chain = "chain",
        Result = "result",
    }
}

string_enum! {
    /// What a saved result's writer says of the work.
    ResultStatus("a result's status") {
        Pending = "pending",
        Running = "running",
        Completed = "completed",
        Failed = "failed",
    }
}

/// A chain or saved result, as an event's `detail` names it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Entry")]
pub struct NamedItem {
    pub kind: ItemKind,
    pub id: ItemId,
    /// The numbers of a new chain's first and last task.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tasks: Option<[u64; 2]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub saved: Option<Saved>,
}

/// One version of a saved result.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Saved {
    /// Counted from 1.
    pub version: u64,
    pub status: ResultStatus,
    pub chain_id: Option<ItemId>,
    pub step: Option<usize>,
    /// The event whose metadata has the title.
    pub title_seq: Option<u64>,
    /// The event that saved the previous version.
    pub earlier_seq: Option<u64>,
}

impl NamedItem {
    pub fn new(kind: ItemKind, id: ItemId) -> Self {
        Self { kind, id, tasks: None, saved: None }
    }

    /// Only the item's creator, or a caller that may use `--force`, may overwrite or remove it.
    pub fn check_may_change(&self, creator: &Agent, actor: &Agent, may_force: bool) -> Result<()> {
        if may_force || creator == actor {
            return Ok(());
        }
        Err(Error::new(
            Code::WrongAgent,
            format!("the {} '{}' is {creator}'s", self.kind, self.id),
            format!("Use another id. Only {creator} or an admin may overwrite or remove it."),
        ))
    }
}

/// How many bytes a prompt grows by if each `{previous}` in it is replaced by a text of this size.
///
/// `None` if the prompt is to stay as it is, because repeating the text would add more than a page to it.
/// No agent could read that much.
pub fn growth_with_previous(prompt: &str, previous_bytes: usize) -> Option<usize> {
    let added_bytes = prompt.matches(PREVIOUS).count().saturating_mul(previous_bytes);
    (added_bytes <= previous_bytes + limits::PAGE_BYTES).then_some(added_bytes)
}

fn check_id(text: &str) -> Result<String> {
    let id = text.parse::<Name>()?.to_string();
    if id.starts_with(|c: char| c.is_ascii_alphanumeric())
        && id.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
    {
        return Ok(id);
    }
    Err(Error::invalid(
        format!("{} is not an id", excerpt(text)),
        "Use ASCII letters, digits, '_' and '-', beginning with a letter or digit.",
    ))
}
