//! Copying events into the store, after checking that everything each one refers to exists.
//!
//! The rules are not run again: it does not matter here whether they would have allowed an event.

use crate::domain::upgrade;
use std::collections::{HashMap, HashSet};

use super::validate_event;
use crate::{
    domain::{
        ArtifactId, Attached, Content, Detail, Effect, Event, NamedItem, TaskId,
        error::{Code, Error, Result},
    },
    engine::store::{Projector, Reader, Writer},
};

/// How many task ids are cached, so that most events need no query. Tests cache only a few, so that
/// a short history overflows the cache.
const REMEMBERED_TASKS: usize = if cfg!(any(test, fuzzing)) { 3 } else { 8192 };

/// Checks and copies events in order. A broken reference is a `damaged` error, as it would be in a
/// store.
pub struct LinkValidator {
    projector: Projector,
    /// The cache of task ids. It and `ids` hold every task that the projector has not written yet.
    ids_by_number: HashMap<u64, TaskId>,
    ids: HashSet<TaskId>,
    last_task: u64,
    /// The highest task number that any chain has announced. A chain's event comes before its
    /// steps' requests.
    last_step: u64,
    /// The latest event's artifacts, whose bytes come after it.
    attached: Vec<Attached>,
}

impl LinkValidator {
    pub fn new(store: &Reader) -> Result<Self> {
        Ok(Self {
            projector: Projector::default(),
            ids_by_number: HashMap::new(),
            ids: HashSet::new(),
            last_task: store.next_task_number()? - 1,
            last_step: 0,
            attached: Vec::new(),
        })
    }

    pub fn add_event(&mut self, store: &mut Writer, event: &Event, detail: Detail) -> Result<()> {
        validate_event::check(event, &detail).map_err(Error::damaged)?;
        if self.ids.len() >= REMEMBERED_TASKS {
            self.projector.flush(&store.projections())?;
            self.ids_by_number.clear();
            self.ids.clear();
        }
        check_format(store.head().format, event, &detail)?;
        self.check_other_tasks(store, &detail)?;
        if let Some(number) = detail.task {
            self.check_own_task(store, event, number)?;
        }
        if let Some(item) = &detail.entry {
            self.check_item(store, item)?;
        }
        check_artifacts(store, &detail)?;
        if let Some(id) = detail.erased.as_ref().and_then(|erased| erased.event.as_ref()) {
            require(store.has_event(id)?, || format!("it redacts {id}, which is no event"))?;
        }
        if let Err(error) = store.copy_in(event, &detail, &mut self.projector) {
            let duplicate = store.seq_of(&event.id).ok().filter(|seq| *seq < event.seq);
            return Err(
                duplicate.map_or(error, |seq| Error::damaged(format!("event {seq} has its id")))
            );
        }
        self.attached = detail.artifacts;
        Ok(())
    }

    /// Stores an artifact's bytes and checks their stated size. A false size of zero would protect
    /// them from redaction, which skips empty artifacts.
    pub fn add_bytes(&self, store: &mut Writer, Content(bytes): &Content) -> Result<()> {
        let sha256 = store.put_blob(bytes)?;
        self.attached.iter().filter(|artifact| artifact.sha256 == sha256).try_for_each(|artifact| {
            require(artifact.size_bytes == bytes.len() as u64, || {
                format!("its artifact {} does not have the size that it gives", artifact.id)
            })
        })
    }

    pub fn finish(mut self, store: &Writer) -> Result<()> {
        self.projector.flush(&store.projections())?;
        // This query also surfaces any error from an earlier statement that the database has not
        // reported yet.
        let next = store.next_task_number()?;
        require(self.last_step < next, || format!("a chain lacks its step, task {next}"))
    }

    /// Checks that the event's task number and correlation id name the same task. Some readers find
    /// a task's events by one, and some by the other.
    fn check_own_task(&mut self, store: &Reader, event: &Event, number: u64) -> Result<()> {
        let id = event.correlation_id.as_ref();
        if event.known_effect() == Some(Effect::Requested) {
            let next = self.last_task + 1;
            require(number == next, || format!("it requests task {number}, and not {next}"))?;
            self.last_task = next;
            if let Some(id) = id {
                // A duplicate of an id that is no longer cached is caught by the database's unique
                // index.
                require(self.remember(number, id), || format!("another task has the id {id}"))?;
            }
        } else if !self.ids_by_number.contains_key(&number) {
            self.remember(number, &store.task(number)?.id);
        }
        require(id.is_some() && id == self.ids_by_number.get(&number), || {
            format!("its correlation_id is not the id of task {number}")
        })
    }

    /// Caches a task's id, and returns whether it was new to the cache.
    fn remember(&mut self, number: u64, id: &TaskId) -> bool {
        self.ids_by_number.insert(number, id.clone());
        self.ids.insert(id.clone())
    }

    fn check_other_tasks(&self, store: &Reader, detail: &Detail) -> Result<()> {
        for id in detail.needs.iter().chain(&detail.supersedes).chain(&detail.successor) {
            let exists = self.ids.contains(id) || store.task_with_id(id)?.is_some();
            require(exists, || format!("it names {id}, which is no earlier task"))?;
        }
        Ok(())
    }

    fn check_item(&mut self, store: &Reader, item: &NamedItem) -> Result<()> {
        if let Some([first, last]) = item.tasks {
            require(first == self.last_task + 1, || "its steps are not the next tasks".into())?;
            self.last_step = self.last_step.max(last);
        }
        let Some(saved) = &item.saved else { return Ok(()) };
        let earlier = store.item(item.kind, &item.id)?;
        let detail = earlier.as_ref().map(Event::parse_detail).transpose()?;
        let version = detail.and_then(|it| it.entry?.saved).map_or(0, |saved| saved.version);
        let follows = saved.version.checked_sub(1) == Some(version)
            && saved.earlier_seq == earlier.map(|event| event.seq);
        require(follows, || format!("it is not the next version of the result {}", item.id))
    }
}

/// Checks that an artifact's id always names the same bytes, and that the event attaches the
/// artifacts that it uses.
fn check_artifacts(store: &Reader, detail: &Detail) -> Result<()> {
    let own = |id: &ArtifactId| detail.artifacts.iter().find(|artifact| artifact.id == *id);
    for artifact in &detail.artifacts {
        let stored = stored(store, &artifact.id)?;
        let first = stored.as_ref().or(own(&artifact.id)).unwrap_or(artifact);
        let is_same = (&first.sha256, first.size_bytes) == (&artifact.sha256, artifact.size_bytes);
        require(is_same, || format!("its artifact {} had other bytes before", artifact.id))?;
    }
    for id in detail.findings.iter().filter_map(|finding| finding.output.as_ref()) {
        require(own(id).is_some(), || format!("the output {id} is not among its artifacts"))?;
    }
    let Some(patch) = &detail.patch else { return Ok(()) };
    // The event that applies a patch names it, and does not attach it again.
    let artifact = match own(&patch.artifact_id) {
        Some(own) => Some(own.clone()),
        None => stored(store, &patch.artifact_id)?,
    };
    require(artifact.is_some_and(|artifact| artifact.sha256 == patch.sha256), || {
        format!("its patch {} is no artifact with that digest", patch.artifact_id)
    })
}

fn stored(store: &Reader, id: &ArtifactId) -> Result<Option<Attached>> {
    match store.artifact(id) {
        Err(error) if error.code == Code::NotFound => Ok(None),
        found => found.map(|(artifact, _)| Some(artifact.attached)),
    }
}

fn require(holds: bool, problem: impl FnOnce() -> String) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::damaged(problem())) }
}

/// Checks that an upgrade raises the log's format, and that no event comes before the upgrade that
/// it needs.
fn check_format(current: u64, event: &Event, detail: &Detail) -> Result<()> {
    if let Some(raised) = detail.format {
        return require(raised > current, || {
            format!("it upgrades the log to format {raised}, which is not newer than {current}")
        });
    }
    let needed = upgrade::format_needed(event.known_effect(), detail);
    require(needed <= current, || {
        format!("it needs format {needed}, and the log has not been upgraded to that")
    })
}
