//! A task's free text, which lives in the bodies of events and never in a projection.

use std::collections::{HashMap, hash_map::Entry};

use super::reader::Reader;
use crate::domain::{
    Task, TextRef,
    criteria::{NewCriterion, Requirement},
    edit::TaskTexts,
    error::Result,
    tags::Grouping,
    text_budget::TextBudget,
};

/// Looks up one task's texts. It reads each event's body once.
pub struct TaskText<'a> {
    store: &'a Reader<'a>,
    request_seq: u64,
    /// The body and the detail of each event that has been read.
    events: HashMap<u64, (String, String)>,
}

impl Reader<'_> {
    pub fn task_text(&self, task: &Task) -> TaskText<'_> {
        TaskText { store: self, request_seq: task.request_seq, events: HashMap::new() }
    }

    pub fn texts_of(&self, task: &Task) -> Result<TaskTexts> {
        let mut text = self.task_text(task);
        let criteria = task.own_criteria().iter().map(|criterion| {
            let Requirement { text: place, check } = criterion.requirement;
            Ok(NewCriterion { text: text.get(place)?, check })
        });
        let criteria = criteria.collect::<Result<_>>()?;
        Ok(TaskTexts {
            goal: text.get(task.goal)?,
            done: text.get(task.done)?,
            criteria,
            tags: text.grouping(task)?.tags,
        })
    }

    /// The holder's note on its latest delivery, question or failure, unless that was empty. If it does not
    /// fit in the budget it is left out, and the flag says so.
    pub fn result_within(
        &self,
        task: &Task,
        budget: &mut TextBudget,
    ) -> Result<(Option<String>, bool)> {
        let Some(seq) = task.result_seq else { return Ok((None, false)) };
        let event = self.event_at(seq)?;
        if !budget.take(self.text_bytes_of(&event)?) {
            return Ok((None, true));
        }
        Ok((Some(self.text_of(event)?).filter(|text| !text.is_empty()), false))
    }
}

impl TaskText<'_> {
    /// Whether the event that held this text has been redacted.
    fn is_erased(&mut self, text: TextRef) -> Result<bool> {
        Ok(self.get(text)?.is_empty()
            && self.store.event_at(text.seq().unwrap_or(self.request_seq))?.redacted)
    }

    /// Whether the task's goal, its definition of done or one of its criteria has been erased.
    pub fn is_request_redacted(&mut self, task: &Task) -> Result<bool> {
        let mut is_redacted = self.is_erased(task.goal)?;
        // Without an edit, one event holds all of them.
        if task.edited_seq.is_some() {
            let others = task.criteria.iter().map(|criterion| criterion.requirement.text);
            for place in others.chain([task.done]).filter(|place| place.span().0 < place.span().1) {
                is_redacted |= self.is_erased(place)?;
            }
        }
        Ok(is_redacted)
    }

    /// The text is empty once its event has been redacted.
    pub fn get(&mut self, text: TextRef) -> Result<String> {
        let (body, _) = self.event(text.seq().unwrap_or(self.request_seq))?;
        Ok(text.span().of(body).to_owned())
    }

    pub fn grouping(&mut self, task: &Task) -> Result<Grouping> {
        self.event(self.request_seq).map(|(_, detail)| Grouping::of(task, detail))
    }

    fn event(&mut self, seq: u64) -> Result<&(String, String)> {
        Ok(match self.events.entry(seq) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => place.insert(self.store.body_and_detail_at(seq)?),
        })
    }
}
