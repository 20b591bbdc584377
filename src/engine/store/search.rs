//! Finding the tasks that have some words: through the index of words if the store has one, and
//! otherwise by reading the log from its end.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    ops::ControlFlow,
};

use super::{reader::Reader, sql::Columns, tasks::TaskQuery};
use crate::{
    domain::{
        Agent, Detail, Effect, StringEnum, Task,
        error::Result,
        search::{CurrentTexts, Found, Query, words_of},
    },
    engine::db::{IndexMark, Row, WordIndex},
};

/// A shorter log is read in a few milliseconds, and gets no index.
const INDEXED_FROM_EVENTS: u64 = 2000;
/// How many matches are tested against the other filters at once.
const BATCH_TASKS: usize = 200;
/// The events that may have text to search, or that replace some.
const WITH_TEXT: &str = "SELECT seq, effect, from_agent, detail, body FROM events \
    WHERE (body <> '' OR effect IN ('requested', 'edited') OR detail LIKE '%\"body_attached\"%')";

type EachBatch<'a> = dyn FnMut(&[u64]) -> Result<ControlFlow<()>> + 'a;

/// A row of `WITH_TEXT`.
struct TextEvent {
    effect: Option<Effect>,
    writer: Agent,
    detail: Detail,
    body: String,
}

impl Reader<'_> {
    /// Like `scan_tasks`, for the tasks that also match `words`.
    pub fn search_tasks(
        &self,
        words: &Query,
        query: &TaskQuery,
        mut each: impl FnMut(Task) -> Result<ControlFlow<()>>,
    ) -> Result<()> {
        let mut filter = |numbers: &[u64]| {
            let mut flow = ControlFlow::Continue(());
            self.scan_tasks(&TaskQuery { numbers, ..*query }, |task| {
                flow = each(task)?;
                Ok(flow)
            })?;
            Ok(flow)
        };
        // An index that cannot be used, as on a read-only disk, only makes the search slower.
        let Ok(Some(numbers)) = self.find_in_index(words) else {
            return self.find_in_log(words, &mut filter);
        };
        for batch in numbers.chunks(BATCH_TASKS) {
            if filter(batch)?.is_break() {
                break;
            }
        }
        Ok(())
    }

    /// The numbers of the tasks that match `words`.
    pub fn tasks_matching(&self, words: &Query) -> Result<HashSet<u64>> {
        let mut found = HashSet::new();
        match self.find_in_index(words) {
            Ok(Some(numbers)) => found.extend(numbers),
            _ => self.find_in_log(words, &mut |numbers| {
                found.extend(numbers);
                Ok(ControlFlow::Continue(()))
            })?,
        }
        Ok(found)
    }

    /// A task's request is its oldest event, so whether it matches is known on reaching that.
    fn find_in_log(&self, words: &Query, each: &mut EachBatch) -> Result<()> {
        let (mut unfinished, mut batch) =
            (HashMap::<u64, (CurrentTexts, Found)>::new(), Vec::new());
        let sql = format!("{WITH_TEXT} AND seq <= ?1 ORDER BY seq DESC");
        self.db.scan(&sql, &[self.head.last.seq.into()], &mut |row| {
            let TextEvent { effect, writer, detail, body } = self.text_event(row)?;
            let Some(number) = detail.task else { return Ok(ControlFlow::Continue(())) };
            let (mut texts, mut found) = unfinished.remove(&number).unwrap_or_default();
            for text in texts.of(effect, &writer, &detail, &body) {
                words.look_in(text, &mut found);
            }
            if effect != Some(Effect::Requested) {
                unfinished.insert(number, (texts, found));
            } else if words.is_met(found) {
                batch.push(number);
            }
            match batch.len() {
                BATCH_TASKS => each(&std::mem::take(&mut batch)),
                _ => Ok(ControlFlow::Continue(())),
            }
        })?;
        if batch.is_empty() { Ok(()) } else { each(&batch).map(drop) }
    }

    /// `None` if there is no index that fits the log as this reader sees it.
    fn find_in_index(&self, words: &Query) -> Result<Option<Vec<u64>>> {
        let last = &self.head.last;
        let is_wanted = !self.is_past && last.seq >= INDEXED_FROM_EVENTS;
        let Some(index) = is_wanted.then(|| self.db.word_index()).flatten() else {
            return Ok(None);
        };
        let now = IndexMark {
            seq: last.seq,
            hash: last.hash.clone(),
            redaction_seq: self.last_redaction()?,
        };
        let before = index.mark()?;
        match &before {
            Some(mark) if *mark == now => index.find(words.words()).map(Some),
            // A search that began later has moved it on.
            Some(mark) if mark.seq > now.seq => Ok(None),
            Some(mark)
                if mark.redaction_seq != now.redaction_seq
                    || self.event_at(mark.seq)?.hash != mark.hash =>
            {
                index.delete();
                let Some(empty) = self.db.word_index() else { return Ok(None) };
                self.update_and_find(&*empty, None, &now, words)
            }
            _ => self.update_and_find(&*index, before, &now, words),
        }
    }

    fn update_and_find(
        &self,
        index: &dyn WordIndex,
        before: Option<IndexMark>,
        now: &IndexMark,
        words: &Query,
    ) -> Result<Option<Vec<u64>>> {
        index.begin()?;
        if index.mark()? != before {
            return Ok(None);
        }
        let changed = match before {
            None => "SELECT number, id FROM tasks WHERE last_seq > ?1 ORDER BY number".to_owned(),
            Some(_) => format!(
                "SELECT number, id FROM tasks WHERE id IN \
                 (SELECT correlation_id FROM events {} WHERE seq > ?1) ORDER BY number",
                self.db.using_index(None)
            ),
        };
        let (after, total) = (before.map_or(0, |mark| mark.seq), self.next_task_number()?);
        self.db.scan(&changed, &[after.into()], &mut |row| {
            let number = row.number(0)?;
            if let Some(progress) = self.progress.filter(|_| after == 0 && number % 1024 == 0) {
                progress(now.seq * number / total, now.seq);
            }
            index.put(number, &self.words_of_task(number, row.text(1)?)?).map(ControlFlow::Continue)
        })?;
        index.commit(now)?;
        index.find(words.words()).map(Some)
    }

    fn words_of_task(&self, number: u64, id: &str) -> Result<String> {
        let (mut texts, mut words) = (CurrentTexts::default(), BTreeSet::new());
        let sql = format!("{WITH_TEXT} AND correlation_id = ?1 ORDER BY seq DESC");
        self.db.query(&sql, &[id.into()], &mut |row| {
            let TextEvent { effect, writer, detail, body } = self.text_event(row)?;
            if detail.task == Some(number) {
                for text in texts.of(effect, &writer, &detail, &body) {
                    for word in words_of(&text.to_lowercase()) {
                        if !words.contains(word) {
                            words.insert(word.to_owned());
                        }
                    }
                }
            }
            Ok(ControlFlow::Continue(()))
        })?;
        Ok(Vec::from_iter(words).join(" "))
    }

    fn text_event(&self, row: &dyn Row) -> Result<TextEvent> {
        // An event that only a newer batonlog understands is passed over.
        let detail: Detail = serde_json::from_str(row.text(3)?).unwrap_or_default();
        let body = match detail.body_attached {
            true => self.text_of(self.event_at(row.number(0)?)?)?,
            false => row.string(4)?,
        };
        let effect = row.maybe_text(1)?.and_then(Effect::exact);
        Ok(TextEvent { effect, writer: Agent::trusted(row.text(2)?), detail, body })
    }
}
