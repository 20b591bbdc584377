//! With `[land] signers`, a worker, a reviewer and a lander go only by what is signed.

use crate::{
    checkout::project::Project,
    client::Client,
    domain::{
        Agent, Kind,
        criteria::{self, Grade},
        error::{Code, Error, Result},
        setback::{Obstacle, ObstacleKind, summary_of},
        signing::{
            checked::Checked,
            signers::Signers,
            statement::{StatedFinding, StatementKind},
            terms::Terms,
        },
    },
    engine::ops::{
        Caller,
        task::{CriterionRecord, FindingSummary, NoteObstacle, ReadStatements, TaskRecord},
    },
};

/// How much of a task somebody is about to act on.
#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    Request,
    Delivery,
    Verdicts,
}

pub struct Vetting<'a> {
    client: &'a Client,
    /// `None` if the project names none, so that everything counts.
    pub signers: Option<Signers>,
}

impl<'a> Vetting<'a> {
    pub fn new(client: &'a Client, project: &Project) -> Result<Self> {
        Ok(Self { client, signers: project.signers()? })
    }

    /// Why what `agent` writes through `client` would not count, if it would not. Fails if its key is unusable.
    pub fn doubt_about_writer(&self, client: &Client, agent: &Agent) -> Result<Option<String>> {
        let (key, Some(signers)) = (client.signing_key()?, &self.signers) else { return Ok(None) };
        let why = match key {
            Some(key) => signers
                .check(agent, &key.fingerprint(), client.now())
                .err()
                .map(|why| format!("it {why}")),
            None => Some(format!("{agent} has no signing key")),
        };
        Ok(why.map(|why| {
            format!("what {agent} writes does not count under [land] signers, because {why}")
        }))
    }

    /// What keeps this much of the task from counting, and what would mend that.
    pub fn fault_in(&self, task: &TaskRecord, extent: Extent) -> Result<Option<String>> {
        let Some(signers) = &self.signers else { return Ok(None) };
        let records =
            self.client.get(&ReadStatements { task: format!("#{}", task.number) })?.statements;
        // Statements that were made after `task` was read say nothing about it.
        let records = records
            .into_iter()
            .filter(|it| it.seq <= task.seq)
            .map(|it| (format!("event {}", it.seq), it));
        let fault = match Checked::all(records.collect(), Some(signers)) {
            Ok(all) => first_fault(task, &all, extent),
            Err(damage) => Some((damage, "Check the log with verify.")),
        };
        Ok(fault.map(|(fault, remedy)| {
            format!("Only what is signed counts in this project, and {fault}. {remedy}")
        }))
    }

    /// Fails if there is such a fault, and tells the requester of it.
    pub fn require(&self, agent: &Agent, task: &TaskRecord, extent: Extent) -> Result<()> {
        let Some(note) = self.fault_in(task, extent)? else { return Ok(()) };
        let obstacle = Obstacle::new(ObstacleKind::Unsigned, None);
        if task.progress.obstacle.as_ref().is_none_or(|known| known.fact != obstacle) {
            let (name, delivery) = (task.number.to_string(), task.delivery.clone());
            let op = NoteObstacle {
                task: name,
                delivery,
                obstacle,
                note: note.clone(),
                files: Vec::new(),
            };
            // This is refused if the task has moved on.
            let _ = self.client.write(&Caller::new(agent.clone(), None), &op);
        }
        let message = summary_of(note.trim_end_matches('.'));
        Err(Error::new(Code::WrongState, message, "[land] signers names the keys that count.")
            .with("reason", ObstacleKind::Unsigned))
    }
}

fn first_fault(
    task: &TaskRecord,
    all: &[Checked],
    extent: Extent,
) -> Option<(String, &'static str)> {
    const REWRITTEN: &str = "Check the log with verify.";
    let (terms, request) = (Terms::of(all), all.first()?);
    if let Some(fault) = request.fault() {
        return Some((fault, "Its requester can replace it with a signed task."));
    } else if let Some(fault) = terms.standing_edits().into_iter().find_map(Checked::fault) {
        return Some((fault, "Its requester can replace that with a signed edit."));
    } else if request.statement.signer != task.from_agent
        || request.statement.task != task.id
        || !has_terms(task, &terms)
    {
        return Some(("the task is not as its statements describe it".to_owned(), REWRITTEN));
    } else if extent == Extent::Request {
        return None;
    }
    let delivery = all.iter().rfind(|it| it.statement.kind == StatementKind::Delivery);
    let is_same = |it: &&Checked| {
        it.statement.facts.patch_sha256.as_ref() == task.patch.as_ref().map(|patch| &patch.sha256)
            && task.holder.as_ref() == Some(&it.statement.signer)
    };
    let Some(delivery) = delivery.filter(is_same) else {
        return Some(("the delivery is not as its statement describes it".to_owned(), REWRITTEN));
    };
    if let Some(fault) = delivery.fault() {
        return Some((fault, "Have it delivered again with a signature, or retry the task."));
    }
    let mut verdicts = task.criteria.iter().filter(|_| extent == Extent::Verdicts);
    let fault = verdicts.find_map(|criterion| doubtful_verdict(criterion, all, delivery))?;
    Some((fault, "A signed verdict by that agent, or by the requester, takes its place."))
}

fn has_terms(task: &TaskRecord, terms: &Terms) -> bool {
    let criteria = task.criteria.iter().map(|it| (&*it.text, it.check.is_some()));
    // A chain's step has the result of the step before it filled into its goal.
    (task.kind == Kind::ChainStep || terms.goal.as_deref().unwrap_or_default() == task.goal)
        && terms.done.as_deref().unwrap_or_default() == task.done
        && terms
            .criteria()
            .map(|(text, is_check)| (text.unwrap_or_default(), is_check))
            .eq(criteria)
        && terms.reviewers == task.reviewers
}

/// The opinion that decides a criterion, unless a signed one says the same. Runs of checks do not matter
/// here, because a lander trusts only its own.
fn doubtful_verdict(
    criterion: &CriterionRecord,
    all: &[Checked],
    delivery: &Checked,
) -> Option<String> {
    let deciding = criterion
        .verdict
        .as_ref()
        .filter(|it| criterion.check.is_none() && !it.stale && it.status != Grade::Unknown)?;
    let statement = |seq: u64| all.iter().find(|it| it.seq == seq && seq > delivery.seq);
    let is_signed = |found: &&FindingSummary| {
        statement(found.seq).is_some_and(|it| {
            let says_so = |stated: &StatedFinding| {
                criteria::id(stated.criterion) == criterion.id && stated.status == found.status
            };
            it.doubt.is_none()
                && it.statement.signer == found.by
                && it.statement.facts.findings.iter().any(says_so)
        })
    };
    let mut alike =
        criterion.findings.iter().filter(|it| it.counts && it.status == deciding.status);
    let unknown =
        || format!("the verdict on {} is not as its statement describes it", criterion.id);
    alike
        .find(is_signed)
        .is_none()
        .then(|| statement(deciding.seq).and_then(Checked::fault).unwrap_or_else(unknown))
}
