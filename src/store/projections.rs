//! Keeping the projections in step with the log, one event at a time.

use super::Store;
use crate::{
    db::Value,
    domain::{Detail, Effect, Event, evolve},
    error::Result,
};

impl Store<'_> {
    pub(super) fn project(&self, event: &Event, detail: &Detail) -> Result<()> {
        if let Some(number) = detail.task {
            let task = evolve(self.task_numbered(number)?, event, detail)?;
            self.save_task(&task)?;
            self.project_needs(&task)?;
        }
        self.project_lookups(event, detail)
    }

    fn project_lookups(&self, event: &Event, detail: &Detail) -> Result<()> {
        let (writer, seq) = (Value::Text(&event.from_agent), event.seq.into());
        for artifact in &detail.artifacts {
            let first_mention = "INSERT INTO artifacts VALUES (?1, ?2) ON CONFLICT DO NOTHING";
            self.db.execute(first_mention, &[Value::Text(&artifact.id), seq])?;
        }
        if let Some(entry) = &detail.entry {
            self.project_entry(event, entry)?;
        }
        if let Some(key) = &detail.key {
            self.db.execute(
                "INSERT INTO keys VALUES (?1, ?2, ?3)",
                &[writer, Value::Text(key), seq],
            )?;
        }
        let is_notice =
            event.known_effect().is_some_and(|effect| Effect::NOTICES.contains(&effect));
        if let Some(reader) = event.to_agent.as_ref().filter(|agent| !agent.is_everyone())
            && (event.effect.is_none() || is_notice)
        {
            self.db.execute("INSERT INTO unread VALUES (?1, ?2)", &[Value::Text(reader), seq])?;
        }
        if let Some([first, last]) = detail.read {
            self.db.execute(
                "DELETE FROM unread WHERE agent = ?1 AND seq BETWEEN ?2 AND ?3",
                &[writer, first.into(), last.into()],
            )?;
        }
        Ok(())
    }
}
