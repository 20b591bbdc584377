//! Checking every signature of a log, as its events go by.

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    signature,
    signers::Signers,
    statement::{Chain, StatementKind},
};
use crate::domain::event::Event;

/// How many requests, edits, deliveries, verdicts and applies have a signature, and how many have none.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
pub struct SignatureCounts {
    pub signed: u64,
    pub unsigned: u64,
}

pub struct SignatureAudit {
    log_id: String,
    signers: Signers,
    /// For each task that may make more statements.
    chains: HashMap<u64, Chain>,
    pub counts: SignatureCounts,
}

impl SignatureAudit {
    pub fn new(log_id: &str, signers: Signers) -> Self {
        Self {
            log_id: log_id.to_owned(),
            signers,
            chains: HashMap::new(),
            counts: SignatureCounts::default(),
        }
    }

    /// Returns what is wrong with the event's signature.
    pub fn check(&mut self, event: &Event) -> Option<String> {
        let detail = event.parse_detail().ok()?;
        let made =
            detail.task.filter(|_| event.known_effect().and_then(StatementKind::of).is_some());
        let made = made.and_then(|task| {
            self.chains.entry(task).or_default().add_event(&self.log_id, event, &detail)
        });
        if let Some(task) =
            detail.task.filter(|_| detail.state.is_some_and(|state| state.is_final()))
        {
            self.chains.remove(&task);
        }
        let Some(signed) = detail.signature else {
            self.counts.unsigned += u64::from(made.is_some());
            return None;
        };
        self.counts.signed += 1;
        let Some((statement, bytes)) = made else {
            return Some("it has a signature, and makes no statement".to_owned());
        };
        let checked = signature::check(&bytes, &signed.key, &signed.sshsig);
        let checked = checked
            .and_then(|()| self.signers.check(&statement.signer, &signed.key, signed.signed_at));
        checked.err().map(|why| format!("its {} {why}", statement.kind))
    }
}
