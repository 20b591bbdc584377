//! The memory that large requests and reads share. It is held only while the hub works, and never while
//! it waits for a client.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

pub struct MemoryBudget {
    free_mib: Arc<Semaphore>,
    total_mib: usize,
}

pub type Reserved = OwnedSemaphorePermit;

impl MemoryBudget {
    pub fn new(total_mib: usize) -> Self {
        Self { free_mib: Arc::new(Semaphore::new(total_mib)), total_mib }
    }

    /// Waits until this much is free. A job that needs more than all of it runs alone.
    pub async fn reserve(&self, size_bytes: usize) -> Reserved {
        let mib = size_bytes.div_ceil(1 << 20).min(self.total_mib) as u32;
        self.free_mib.clone().acquire_many_owned(mib).await.expect("it is never closed")
    }
}
