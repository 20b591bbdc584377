//! Which events a reader wants.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Agent, EventType, Name, Status, TaskId, Timestamp};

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
    /// A name also matches events sent to `*`.
    pub to_agent: Vec<Agent>,
    pub from_agent: Vec<Agent>,
    pub exclude_from_agent: Vec<Agent>,
    pub correlation_id: Vec<TaskId>,
    /// Events created at or after this time.
    pub since_created_at: Option<Timestamp>,
}

impl Filter {
    /// Text that is equal for two filters that differ only in the order or repetition of values.
    pub fn identity(&self) -> String {
        let mut fields = serde_json::json!(self);
        for field in fields.as_object_mut().into_iter().flat_map(|fields| fields.values_mut()) {
            if let Some(values) = field.as_array_mut() {
                values.sort_by_key(ToString::to_string);
                values.dedup();
            }
        }
        // Unused fields are left out, so that adding a filter to a later version moves no cursor.
        if let Some(fields) = fields.as_object_mut() {
            fields.retain(|_, value| !value.is_null() && *value != serde_json::json!([]));
        }
        fields.to_string()
    }
}
