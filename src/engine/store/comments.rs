//! The comments on a task's latest delivery.

use super::{
    reader::Reader,
    sql::{self, Columns, Conditions, texts},
};
use crate::domain::{Event, EventType, Task, brief::BriefWriters, error::Result, limits};

impl Reader<'_> {
    /// The last `limits::LIST_ITEMS` events in which `writers` commented since the task's latest
    /// delivery, oldest first.
    pub fn comments(&self, task: &Task, writers: &BriefWriters) -> Result<Vec<Event>> {
        let is_first_claim =
            task.claims == 1 && task.last_seq == task.turn_seq && task.lease().is_some();
        if task.claims == 0 || is_first_claim {
            return Ok(Vec::new());
        }
        let mut conditions = Conditions::default();
        conditions.compare("correlation_id =", Some(&*task.id));
        conditions.compare("seq <=", Some(self.head.last.seq));
        let (kind, names) = (EventType::COMMENT, conditions.bind_all(texts(writers.names())));
        conditions.and(format!(
            "(effect = 'delivered' OR (type = '{kind}' AND body <> '' AND from_agent IN ({names})))"
        ));
        let query = format!(
            "SELECT seq, effect FROM events {} {} ORDER BY seq DESC LIMIT {}",
            self.db.using_index(Some("events_by_correlation_id")),
            conditions.clause(),
            limits::LIST_ITEMS
        );
        let rows = sql::all(self.db, &query, &conditions.params, |row| {
            Ok(row.maybe_text(1)?.is_none().then_some(row.number(0)?))
        })?;
        let seqs = rows.into_iter().map_while(|comment| comment).collect();
        let mut comments = self.page_of_events(seqs, limits::LIST_ITEMS)?.items;
        comments.reverse();
        Ok(comments)
    }
}
