//! Finding work for an unattended worker, which looks at a task before it claims it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::record::TaskRecord;
use crate::{
    domain::{Agent, Name, TaskNumbers, error::Result},
    engine::{
        ops::operation::ReadOp,
        store::{OfferQuery, Reader},
    },
};

/// The open task that an agent would claim next, among those of some requesters. It claims nothing.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Offer {
    pub agent: Agent,
    /// Only tasks that one of these requested.
    #[serde(default)]
    pub from_agent: Vec<Agent>,
    pub project: Option<Name>,
    /// Only these tasks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub among: Option<TaskNumbers>,
    /// The numbers of tasks to pass over.
    #[serde(default)]
    pub except: Vec<u64>,
    /// If there is no other task, the oldest queue entry of one of these projects.
    #[serde(default)]
    pub queue_projects: Vec<Name>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Offered {
    pub task: Option<TaskRecord>,
}

impl ReadOp for Offer {
    fn read(&self, store: &Reader, _: &mut Vec<String>) -> Result<Offered> {
        let query = OfferQuery {
            projects: self.project.as_slice(),
            requesters: &self.from_agent,
            except: &self.except,
            among: self.among.as_ref(),
        };
        let task = match store.next_offer(&self.agent, &query)? {
            None if !self.queue_projects.is_empty() => {
                store.next_queue_offer(&OfferQuery { projects: &self.queue_projects, ..query })?
            }
            task => task,
        };
        Ok(Offered { task: task.map(|task| TaskRecord::of(store, task)).transpose()? })
    }
}
