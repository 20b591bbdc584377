//! The hub's operational log, written as lines of JSON.

use std::{sync::mpsc, thread, time::Duration};

use serde_json::{Value, json};

/// The most lines that may wait to be written. Further ones are dropped, so that a log which nobody
/// reads cannot block the hub.
const WAITING_LINES: usize = 4096;
const FLUSH_LIMIT: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct Logger {
    queue: mpsc::SyncSender<Line>,
    only_errors: bool,
}

enum Line {
    Text(String),
    /// The sender is signalled once all earlier lines have been written.
    Flush(mpsc::Sender<()>),
}

impl Logger {
    pub fn start(write: fn(&str), only_errors: bool) -> Self {
        let (queue, lines) = mpsc::sync_channel(WAITING_LINES);
        thread::spawn(move || {
            for line in lines {
                match line {
                    Line::Text(text) => write(&text),
                    Line::Flush(reached) => drop(reached.send(())),
                }
            }
        });
        Self { queue, only_errors }
    }

    pub fn write(&self, level: &str, message: &str, facts: Value) {
        if self.only_errors && level != "error" {
            return;
        }
        let mut line =
            json!({"time": jiff::Timestamp::now().to_string(), "level": level, "message": message});
        for (name, fact) in
            facts.as_object().into_iter().flatten().filter(|(_, fact)| !fact.is_null())
        {
            line[name] = fact.clone();
        }
        let _ = self.queue.try_send(Line::Text(line.to_string()));
    }

    pub fn flush(&self) {
        let (mark, reached) = mpsc::channel();
        let _ = self.queue.try_send(Line::Flush(mark));
        let _ = reached.recv_timeout(FLUSH_LIMIT);
    }
}
