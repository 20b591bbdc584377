//! The patches that a task's starting tree is made from.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    domain::{
        error::{Error, Result},
        limits,
        start_tree::{self, AppliedPatch},
    },
    engine::{ops::operation::ReadOp, store::Reader},
};

const MOST_IN_FULL: usize = 2000;

/// The applied patches of the tasks that a task needs, directly or not, in the order to apply.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Sources {
    pub task: String,
    /// List in `builds_on` only what each patch builds on directly. Without this, the reply grows with the
    /// square of a line of tasks, and is refused past 2,000 patches.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub direct: bool,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct StartPatches {
    pub sources: Vec<AppliedPatch>,
}

impl ReadOp for Sources {
    fn read(&self, store: &Reader, _: &mut Vec<String>) -> Result<StartPatches> {
        let task = store.find_task(&self.task)?;
        let mut sources = start_tree::applied_patches(store, &task)?;
        if !self.direct {
            limits::check_count("patches", sources.len(), MOST_IN_FULL).map_err(|error| Error {
                hint: "Upgrade batonlog, or send the request with \"direct\": true.".into(),
                ..error
            })?;
            for index in (0..sources.len()).rev() {
                sources[index].builds_on = start_tree::all_built_on(&sources, index);
            }
        }
        Ok(StartPatches { sources })
    }
}
