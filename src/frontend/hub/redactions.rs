//! Noticing a redaction while a large reply is being sent, because the reply may hold what was erased.

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering::Relaxed},
};

/// The event of the log's latest redaction, as far as the hub has seen.
#[derive(Default, Clone)]
pub struct Redactions(Arc<AtomicU64>);

/// A moment from which later redactions count.
pub struct SinceRedaction(Redactions, u64);

impl Redactions {
    pub fn note_latest(&self, seq: u64) {
        self.0.fetch_max(seq, Relaxed);
    }

    /// For a read, call this before reading.
    pub fn since_now(&self) -> SinceRedaction {
        SinceRedaction(self.clone(), self.0.load(Relaxed))
    }
}

impl SinceRedaction {
    pub fn has_had_one(&self) -> bool {
        self.0.0.load(Relaxed) != self.1
    }
}
