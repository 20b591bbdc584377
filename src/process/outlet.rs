//! Writing messages to a stream that may stop being read, without ever waiting long for it.

use std::{
    collections::VecDeque,
    mem,
    sync::{Arc, Condvar, Mutex, PoisonError},
    thread,
    time::Duration,
};

use super::supervise::locked;

/// How long a sender waits for its message to be written, before the reader counts as stalled.
const PATIENCE: Duration = Duration::from_secs(2);
/// How much is held for a stalled reader. Later messages are dropped, and counted.
const HELD_BYTES: usize = 1 << 20;

/// While the stream is read, `send` returns once its message is written, so nothing needs flushing
/// at exit. While it is not, `send` returns at once.
pub struct Outlet(Arc<(Mutex<Queue>, Condvar)>);

#[derive(Default)]
struct Queue {
    messages: VecDeque<String>,
    /// The size of `messages`, and of the one that is being written.
    unwritten_bytes: usize,
    dropped_bytes: usize,
    is_stalled: bool,
}

impl Outlet {
    /// `write` is called from a thread of its own, and may block.
    pub fn new(write: fn(&str)) -> Self {
        let shared = Arc::<(Mutex<Queue>, Condvar)>::default();
        let outlet = Self(shared.clone());
        thread::spawn(move || {
            let (queue, changed) = &*shared;
            loop {
                let waited = changed.wait_while(locked(queue), |it| it.messages.is_empty());
                let message = waited.unwrap_or_else(PoisonError::into_inner).messages.pop_front();
                let message = message.unwrap_or_default();
                write(&message);
                locked(queue).note_written(message.len());
                changed.notify_all();
            }
        });
        outlet
    }

    pub fn send(&self, message: &str) {
        let (queue, changed) = &*self.0;
        let mut queue = locked(queue);
        if queue.is_stalled && queue.unwritten_bytes + message.len() > HELD_BYTES {
            queue.dropped_bytes += message.len();
            return;
        }
        queue.push(message.to_owned());
        changed.notify_all();
        let is_awaited = |queue: &mut Queue| queue.unwritten_bytes > 0 && !queue.is_stalled;
        let waited = changed.wait_timeout_while(queue, PATIENCE, is_awaited);
        let (mut queue, wait) = waited.unwrap_or_else(PoisonError::into_inner);
        queue.is_stalled |= wait.timed_out();
    }
}

impl Queue {
    fn push(&mut self, message: String) {
        self.unwritten_bytes += message.len();
        self.messages.push_back(message);
    }

    fn note_written(&mut self, bytes: usize) {
        self.unwritten_bytes -= bytes;
        if self.unwritten_bytes == 0 {
            self.is_stalled = false;
            let dropped = mem::take(&mut self.dropped_bytes);
            if dropped > 0 {
                self.push(format!("[{dropped} bytes are left out, as nobody was reading.]\n"));
            }
        }
    }
}
