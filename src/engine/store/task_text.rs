//! A task's free text, which lives in the bodies of events and never in a projection.

use std::collections::{HashMap, hash_map::Entry};

use super::reader::Reader;
use crate::domain::{Task, TextRef, error::Result};

/// Looks up one task's texts. It reads each event's body once.
pub struct TaskText<'a> {
    store: &'a Reader<'a>,
    request_seq: u64,
    bodies: HashMap<u64, String>,
}

impl Reader<'_> {
    pub fn task_text(&self, task: &Task) -> TaskText<'_> {
        TaskText { store: self, request_seq: task.request_seq, bodies: HashMap::new() }
    }

    /// The holder's note on its latest delivery, question or failure, unless that was empty.
    pub fn result_of(&self, task: &Task) -> Result<Option<String>> {
        let result = task.result_seq.map(|seq| self.text_of(self.event_at(seq)?)).transpose()?;
        Ok(result.filter(|text| !text.is_empty()))
    }
}

impl TaskText<'_> {
    /// The text is empty once its event has been redacted.
    pub fn get(&mut self, text: TextRef) -> Result<String> {
        let seq = text.seq().unwrap_or(self.request_seq);
        let body = match self.bodies.entry(seq) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => place.insert(self.store.body_at(seq)?),
        };
        Ok(text.span().of(body).to_owned())
    }
}
