//! Threads that have their own connection to the store.

use std::{thread, time::Duration};

use crate::client::{Client, Location};

const AFTER_PANIC: Duration = Duration::from_millis(100);

/// Runs `work` on a new thread with its own connection. If `work` panics, it is run again with a
/// new connection.
pub fn keep_running(location: &Location, mut work: impl FnMut(&Client) + Send + 'static) {
    let location = location.clone();
    let mut run = move || work(&Client::new(location.clone(), None));
    thread::spawn(move || {
        while std::panic::catch_unwind(std::panic::AssertUnwindSafe(&mut run)).is_err() {
            thread::sleep(AFTER_PANIC);
        }
    });
}
