//! Sharing a pass over the log between two cores: this thread reads, and another hashes or writes.

use std::{sync::mpsc, thread};

use crate::domain::error::{Code, Error, Result};

/// How much goes to the other thread at a time.
const BATCH_BYTES: usize = 128 << 10;
const BATCHES_IN_FLIGHT: usize = 2;
/// After a batch of this size, the producer waits for the consumer, so that only one is in memory.
const LARGE_BATCH_BYTES: usize = 4 << 20;

/// Sends an item to the consumer. The second argument is the item's approximate size in bytes.
pub type Send<'a, T> = dyn FnMut(T, usize) -> Result<()> + 'a;

/// Runs `consume` on another thread, for each item that `produce` sends, in order.
pub fn pipeline<T: std::marker::Send>(
    mut consume: impl FnMut(&T) -> Result<()> + std::marker::Send,
    produce: impl FnOnce(&mut Send<T>) -> Result<()>,
) -> Result<()> {
    thread::scope(|scope| {
        let (send, batches) = mpsc::sync_channel::<Vec<T>>(BATCHES_IN_FLIGHT);
        // Batches come back to be freed: freeing another thread's memory is several times slower.
        let (give_back, spent) = mpsc::channel();
        let consumer = scope.spawn(move || {
            batches.iter().try_for_each(|batch| {
                batch.iter().try_for_each(&mut consume).map(|()| drop(give_back.send(batch)))
            })
        });
        let (mut batch, mut batch_bytes) = (Vec::new(), 0);
        let mut unreturned = 0;
        let produced = produce(&mut |item, size_bytes| {
            batch.push(item);
            batch_bytes += size_bytes + size_of::<T>();
            if batch_bytes < BATCH_BYTES {
                return Ok(());
            }
            let mut empty: Vec<T> =
                spent.try_iter().inspect(|_| unreturned -= 1).last().unwrap_or_default();
            empty.clear();
            // Sending fails only if the consumer has failed, and then the consumer's error is
            // returned instead of this one.
            send.send(std::mem::replace(&mut batch, empty))
                .map_err(|_| Error::new(Code::Interrupted, "stopped", ""))?;
            unreturned += 1;
            if std::mem::take(&mut batch_bytes) >= LARGE_BATCH_BYTES {
                spent.iter().take(std::mem::take(&mut unreturned)).for_each(drop);
            }
            Ok(())
        });
        let _ = send.send(batch);
        drop(send);
        consumer.join().unwrap_or_else(|bug| std::panic::resume_unwind(bug)).and(produced)
    })
}
