//! Facts about a task that are read from its events, because its stored row does not hold them.

use std::ops::{ControlFlow, RangeInclusive};

use super::{
    reader::Reader,
    sql::{self, Columns, Conditions, texts},
};
use crate::domain::{
    Agent, Detail, Effect, Event, EventType, StringEnum, Task, TaskHistory,
    brief::{self, BriefWriters},
    effect::OnClaim,
    error::{Error, Result},
    findings::KeptFindings,
    limits, news, parse_versioned,
    work_so_far::WorkSoFar,
};

/// How many of a task's latest notes a brief has. Its history has the rest.
const BRIEF_NOTES: usize = 50;

impl TaskHistory for Reader<'_> {
    fn findings(&self, task: &Task) -> Result<KeptFindings> {
        let mut findings = KeptFindings::default();
        if !task.was_judged() {
            return Ok(findings);
        }
        let conditions = self.events_of(task, |effect| effect == Effect::Judged);
        let query = format!(
            "SELECT seq, from_agent, detail FROM events {} ORDER BY seq",
            conditions.clause()
        );
        self.db.query(&query, &conditions.params, &mut |row| {
            let seq = row.number(0)?;
            let detail = parse_detail(seq, row.text(2)?)?;
            findings.add(task, &Agent::trusted(row.text(1)?), seq, &detail);
            Ok(ControlFlow::Continue(()))
        })?;
        Ok(findings)
    }

    fn work_so_far(&self, task: &Task) -> Result<WorkSoFar> {
        let mut so_far = WorkSoFar::default();
        if !WorkSoFar::may_have_any(task) {
            return Ok(so_far);
        }
        let mut conditions = self.events_after_request(task);
        let effects = Effect::ALL.iter().filter(|effect| WorkSoFar::is_changed_by(**effect));
        let effects: Vec<_> = effects.map(|effect| format!("'{effect}'")).collect();
        let has_key = WorkSoFar::KEYS.map(has_key).join(" OR ");
        conditions.and(format!("(effect IN ({}) OR {has_key})", effects.join(", ")));
        let query = format!(
            "SELECT seq, from_agent, coalesce(effect, ''), detail FROM events {} {} ORDER BY seq",
            self.db.using_index(Some("events_by_correlation_id")),
            conditions.clause()
        );
        self.db.query(&query, &conditions.params, &mut |row| {
            let (seq, effect) = (row.number(0)?, Effect::exact(row.text(2)?));
            so_far.add(
                &Agent::trusted(row.text(1)?),
                seq,
                effect,
                parse_detail(seq, row.text(3)?)?,
            );
            Ok(ControlFlow::Continue(()))
        })?;
        Ok(so_far.finish(task))
    }

    fn has_had_delivery(&self, task: &Task) -> Result<bool> {
        let conditions = self.events_of(task, |effect| effect == Effect::Delivered);
        let query = format!("SELECT seq FROM events {} LIMIT 1", conditions.clause());
        Ok(sql::one(self.db, &query, &conditions.params, |_| Ok(()))?.is_some())
    }
}

impl Reader<'_> {
    /// The first of these events that is news of the task, and its writer.
    pub fn first_news(
        &self,
        task: &Task,
        among: RangeInclusive<u64>,
    ) -> Result<Option<(u64, Agent)>> {
        let mut conditions = self.events_after_request(task);
        conditions.compare("seq >=", Some(*among.start()));
        conditions.compare("seq <=", Some(*among.end()));
        let query = format!(
            "SELECT seq, from_agent, type, coalesce(effect, ''), detail FROM events {} {} ORDER BY seq",
            self.db.using_index(Some("events_by_correlation_id")),
            conditions.clause()
        );
        let mut news = None;
        self.db.query(&query, &conditions.params, &mut |row| {
            let (seq, effect) = (row.number(0)?, Effect::exact(row.text(3)?));
            if news::is_news(row.text(2)?, effect, &parse_detail(seq, row.text(4)?)?) {
                news = Some((seq, Agent::trusted(row.text(1)?)));
                return Ok(ControlFlow::Break(()));
            }
            Ok(ControlFlow::Continue(()))
        })?;
        Ok(news)
    }

    /// The `seq` of the task's latest `limit` events that tell how its work went: its deliveries, what became
    /// of them, the comments and the runs. The oldest comes first.
    pub fn work_events(&self, task: &Task, limit: usize) -> Result<Vec<u64>> {
        let mut conditions = self.events_after_request(task);
        let (comment, run) = (EventType::COMMENT, has_key("run"));
        conditions.and(format!(
            "(effect IN ('delivered', 'rejected', 'retried', 'applied', 'accepted') OR type = '{comment}' OR {run})"
        ));
        let query = format!(
            "SELECT seq FROM events {} {} ORDER BY seq DESC LIMIT {limit}",
            self.db.using_index(Some("events_by_correlation_id")),
            conditions.clause()
        );
        let seqs = sql::all(self.db, &query, &conditions.params, |row| row.number(0))?;
        Ok(seqs.into_iter().rev().collect())
    }

    pub fn brief_writers(&self, task: &Task) -> Result<BriefWriters> {
        Ok(BriefWriters::new(task, self.holders(task)?))
    }

    /// The latest notes of a task's brief, oldest first. The latest that sent a delivery back are
    /// always among them, however much has been said since.
    pub fn brief_notes(&self, task: &Task, writers: &BriefWriters) -> Result<Vec<Event>> {
        let types = brief::note_types();
        let latest = |only_rework: bool, limit: usize| {
            let mut conditions = match only_rework {
                true => self.events_of(task, brief::is_rework),
                false => self.events_after_request(task),
            };
            conditions.among("type IN", texts(&types));
            conditions.and("(body <> '' OR artifact_ids IS NOT NULL)".to_owned());
            let names = conditions.bind_all(texts(writers.names()));
            conditions
                .and(format!(r#"(from_agent IN ({names}) OR detail LIKE '%"forced":true%')"#));
            let query = format!(
                "SELECT seq FROM events {} {} ORDER BY seq DESC LIMIT {limit}",
                self.db.using_index(Some("events_by_correlation_id")),
                conditions.clause()
            );
            sql::all(self.db, &query, &conditions.params, |row| row.number(0))
        };
        let seqs = latest(false, BRIEF_NOTES)?;
        let may_have_more = seqs.len() == BRIEF_NOTES;
        let page = self.page_of_events(seqs, BRIEF_NOTES)?;
        let mut notes = page.items;
        if may_have_more || page.has_more {
            let pinned = latest(true, brief::PINNED_NOTES)?;
            let is_safe =
                |seq: &&u64| notes.iter().rev().skip(pinned.len()).any(|it| it.seq == **seq);
            notes.truncate(BRIEF_NOTES - pinned.len() + pinned.iter().filter(is_safe).count());
            for seq in pinned {
                if notes.iter().all(|note| note.seq != seq) {
                    notes.push(self.event_at(seq)?);
                }
            }
        }
        notes.retain(|note| {
            let is_forced = note.parse_detail().is_ok_and(|detail| detail.forced);
            brief::is_note(note) && writers.admit_note(&note.from_agent, is_forced)
        });
        notes.reverse();
        Ok(notes)
    }

    /// The agents that have held the task: the latest `limits::LIST_ITEMS` of them.
    fn holders(&self, task: &Task) -> Result<Vec<Agent>> {
        if task.claims <= 1 {
            return Ok(task.hold.iter().map(|hold| hold.agent.clone()).collect());
        }
        // An answer to an open task is a claim too. Anybody may close a queue entry, though, so
        // there only a real claim shows a holder.
        let answers_hold = !task.kind.policy().anyone_may_close;
        let conditions = self.events_of(task, |effect| match effect.traits().claim {
            OnClaim::Taken => true,
            OnClaim::Answered | OnClaim::Failed => answers_hold,
            _ => false,
        });
        let query = format!(
            "SELECT from_agent FROM events {} {} GROUP BY from_agent ORDER BY max(seq) DESC LIMIT {}",
            self.db.using_index(Some("events_by_correlation_id")),
            conditions.clause(),
            limits::LIST_ITEMS
        );
        sql::all(self.db, &query, &conditions.params, |row| row.text(0).map(Agent::trusted))
    }

    /// The conditions for the task's events that have one of the wanted effects.
    fn events_of<'a>(&self, task: &'a Task, is_wanted: impl Fn(Effect) -> bool) -> Conditions<'a> {
        let mut conditions = self.events_after_request(task);
        let effects = Effect::ALL.iter().filter(|effect| is_wanted(**effect));
        conditions.among("effect IN", effects.map(|effect| effect.as_str()));
        conditions
    }

    fn events_after_request<'a>(&self, task: &'a Task) -> Conditions<'a> {
        let mut conditions = Conditions::default();
        conditions.compare("correlation_id =", Some(&*task.id));
        conditions.compare("seq >", Some(task.request_seq));
        conditions.compare("seq <=", Some(self.head.last.seq));
        conditions
    }
}

/// An SQL condition on `events`: the detail has an object under this key. A detail holds no free text,
/// and a quote in one of its names is escaped, so nothing else can look like that.
pub(super) fn has_key(key: &str) -> String {
    format!(r#"detail LIKE '%"{key}":{{%'"#)
}

pub(super) fn parse_detail(seq: u64, text: &str) -> Result<Detail> {
    let damaged =
        |cause| Error::damaged(format!("the detail of event {seq} cannot be read: {cause}"));
    parse_versioned(text.as_bytes(), || format!("event {seq}"), damaged)
}
