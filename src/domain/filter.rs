//! Which events a reader wants.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    error::{Error, Result},
    event::{Event, Status},
    event_type::EventType,
    limits,
    names::{Agent, Name, TaskId},
    time::Timestamp,
};

/// An event matches if it matches every field. Several values of one field mean "or".
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Filter {
    pub stream: Vec<Name>,
    pub room: Vec<Name>,
    pub topic: Vec<Name>,
    #[serde(rename = "type")]
    pub kind: Vec<EventType>,
    pub status: Vec<Status>,
    /// A name also matches events sent to `*`, and those that have it in `detail.also_to`.
    pub to_agent: Vec<Agent>,
    pub from_agent: Vec<Agent>,
    pub exclude_from_agent: Vec<Agent>,
    pub correlation_id: Vec<TaskId>,
    /// Events created at or after this time.
    pub since_created_at: Option<Timestamp>,
}

impl Filter {
    pub fn of_task(id: &TaskId) -> Self {
        Self { correlation_id: vec![id.clone()], ..Self::default() }
    }

    /// The events after which there may be something new to claim.
    pub fn offers() -> Self {
        Self { status: vec![Status::Open], ..Self::default() }
    }

    pub fn inbox_of(agent: &Agent) -> Self {
        Self { to_agent: vec![agent.clone()], ..Self::default() }
    }

    /// `Reader::events` applies the same conditions in SQL, and must agree with this.
    pub fn matches(&self, event: &Event) -> bool {
        fn allows<T: PartialEq>(wanted: &[T], found: Option<&T>) -> bool {
            wanted.is_empty() || found.is_some_and(|found| wanted.contains(found))
        }
        let to_agent = event.to_agent.as_ref();
        let is_copied = || event.also_to().iter().any(|agent| self.to_agent.contains(agent));
        (allows(&self.to_agent, to_agent)
            || to_agent.is_some_and(Agent::is_everyone)
            || is_copied())
            && allows(&self.stream, Some(&event.stream))
            && allows(&self.room, Some(&event.room))
            && allows(&self.topic, event.topic.as_ref())
            && allows(&self.kind, Some(&event.kind))
            && allows(&self.status, event.known_status().as_ref())
            && allows(&self.from_agent, Some(&event.from_agent))
            && allows(&self.correlation_id, event.correlation_id.as_ref())
            && !self.exclude_from_agent.contains(&event.from_agent)
            && self.since_created_at.is_none_or(|since| event.created_at >= since)
    }

    /// The filter as a URL's query parameters: one pair of field name and value for each value.
    pub fn pairs(&self) -> Vec<(String, String)> {
        let Value::Object(fields) = serde_json::json!(self) else { return Vec::new() };
        let values = |(name, field): (String, Value)| {
            let values = field.as_array().cloned().unwrap_or_else(|| vec![field]);
            values
                .into_iter()
                .filter_map(move |value| Some((name.clone(), value.as_str()?.to_owned())))
        };
        fields.into_iter().flat_map(values).collect()
    }

    /// Reads what `pairs` writes. A pair with an empty value is ignored.
    pub fn from_pairs(pairs: &[(String, String)]) -> Result<Self> {
        limits::check_count("filter values", pairs.len(), limits::PAGE_MAX)?;
        let mut fields = serde_json::json!(Self::default());
        for (name, value) in pairs.iter().filter(|(_, value)| !value.is_empty()) {
            let field = &mut fields[name];
            match field.as_array_mut() {
                Some(values) => values.push(value.as_str().into()),
                None => *field = value.as_str().into(),
            }
        }
        serde_path_to_error::deserialize(fields).map_err(|cause| {
            Error::invalid(
                format!("the filter cannot be used: {cause}"),
                "Give the options of event list, with _ in place of -.",
            )
        })
    }

    /// Text that is equal for two filters that differ only in the order or repetition of values.
    pub fn identity(&self) -> String {
        let mut fields = serde_json::json!(self);
        for field in fields.as_object_mut().into_iter().flat_map(|fields| fields.values_mut()) {
            if let Some(values) = field.as_array_mut() {
                values.sort_by_key(ToString::to_string);
                values.dedup();
            }
        }
        // Unused fields are left out, so that a field added in a later version does not change the
        // identity of a saved cursor.
        if let Some(fields) = fields.as_object_mut() {
            fields.retain(|_, value| !value.is_null() && *value != serde_json::json!([]));
        }
        fields.to_string()
    }
}
