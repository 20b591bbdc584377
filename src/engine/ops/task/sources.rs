//! The patches that a task's starting tree is made from.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    domain::{
        error::Result,
        start_tree::{self, AppliedPatch},
    },
    engine::{ops::operation::ReadOp, store::Reader},
};

/// The applied patches of the tasks that a task needs, directly or not, in the order to apply.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Sources {
    pub task: String,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct StartPatches {
    pub sources: Vec<AppliedPatch>,
}

impl ReadOp for Sources {
    fn read(&self, store: &Reader, _: &mut Vec<String>) -> Result<StartPatches> {
        let task = store.find_task(&self.task)?;
        Ok(StartPatches { sources: start_tree::applied_patches(store, &task)? })
    }
}
