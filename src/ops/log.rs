//! The log as a whole.

use std::ops::ControlFlow;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{ReadOp, op};
use crate::{
    domain::{
        Event, EventId,
        audit::{Audit, Checkpoint, Report},
    },
    error::Result,
    store::Store,
};

/// The log's id, format and newest event.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Describe {}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Description {
    pub log_id: String,
    pub format: u64,
    pub head: Checkpoint,
    /// The newest event's id.
    pub tip: Option<EventId>,
}

/// Check that no event or artifact has been changed, removed or reordered.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Verify {}

op!(Describe, "log_describe" => Description);
op!(Verify, "log_verify" => Report);

impl ReadOp for Describe {
    fn read(&self, store: &Store, _: &mut Vec<String>) -> Result<Description> {
        let head = store.head();
        Ok(Description {
            log_id: head.log_id.clone(),
            format: head.format,
            head: head.last.clone(),
            tip: store.tip()?,
        })
    }
}

impl ReadOp for Verify {
    const AUDITS: bool = true;

    fn read(&self, store: &Store, _: &mut Vec<String>) -> Result<Report> {
        let mut audit = Audit::new(&store.head().log_id);
        store.scan_events(|seq, event| {
            match event {
                Ok(event) => {
                    audit.check(&event);
                    check_artifacts(store, &event, &mut audit);
                }
                Err(cause) => audit.unreadable(seq, &cause.message),
            }
            Ok(ControlFlow::Continue(()))
        })?;
        if let Err(lost) = store.check_whole() {
            audit.problem(store.head().last.seq + 1, format!("it is missing: {lost}"));
        }
        Ok(audit.finish(&store.head().last))
    }
}

fn check_artifacts(store: &Store, event: &Event, audit: &mut Audit) {
    if event.artifact_ids.is_empty() {
        return;
    }
    for artifact in event.parse_detail().map(|detail| detail.artifacts).unwrap_or_default() {
        match store.blob(&artifact.sha256, |_| ()) {
            Ok(Some(())) => {}
            Ok(None) => {
                audit.problem(event.seq, format!("its artifact {} is missing", artifact.id))
            }
            Err(_) => audit.problem(
                event.seq,
                format!("its artifact {} does not match its digest", artifact.id),
            ),
        }
    }
}
