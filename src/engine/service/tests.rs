//! Replaying the log gives the live projection, whatever was asked and whatever was refused.

use std::{cell::Cell, collections::BTreeMap, ops::ControlFlow};

use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};

use super::transactions::Service;
use crate::{
    domain::{Agent, Span, State, Task, TextRef, evolve},
    engine::{
        db::Sqlite,
        ops::{self, Caller, ReadOp, Visitor, WriteOp},
        store::TaskQuery,
    },
};

const AGENTS: [&str; 3] = ["a", "b", "c"];
const STATUSES: [&str; 9] = [
    "open",
    "claimed",
    "ready",
    "applied",
    "blocked",
    "failed",
    "superseded",
    "completed",
    "cancelled",
];

/// Runs the write that has this name, as a front end that knows only the table would.
struct Call<'a> {
    service: &'a Service,
    caller: Caller,
    name: &'a str,
    request: Value,
}

impl Visitor for Call<'_> {
    fn read<O: ReadOp>(&mut self) {}

    fn admin<O: ops::AdminOp>(&mut self) {}

    fn write<O: WriteOp>(&mut self) {
        if O::NAME == self.name {
            let op: O = serde_json::from_str(&self.request.to_string()).unwrap();
            if let Err(error) = self.service.write(&self.caller, &op) {
                assert!(!error.is_fault(), "{error}");
            }
        }
    }
}

fn request(kind: usize, task: u64, choice: usize) -> (&'static str, Value) {
    let (name, id) = (task.to_string(), format!("t{task}"));
    let to_agent = ["*", "*", "b"][choice % 3];
    // A lease of a millisecond has usually run out by the next write.
    let lease_ms = [1, 3_600_000][choice % 2];
    let create = json!({
        "to_agent": to_agent, "goal": "g", "done": "d", "project": "p", "id": id, "max_attempts": 2
    });
    let decision = json!({"task": name, "force": choice < 7});
    match kind {
        0..3 => ("task_create", create),
        3 => (
            "task_create",
            json!({"to_agent": "*", "goal": "g", "done": "d", "project": "p", "supersedes": name}),
        ),
        22 => (
            "task_create",
            json!({"to_agent": "*", "goal": "g", "done": "d", "project": "p", "needs": [name]}),
        ),
        23 => ("queue_create", json!({"type": "t", "description": "d"})),
        24 => (
            "chain_create",
            json!({"id": id, "project": "p", "steps": [{"prompt": "a"}, {"prompt": "b"}]}),
        ),
        25 => (
            "task_create",
            json!({
                "to_agent": "*", "goal": "g", "done": "d", "project": "p",
                "criteria": [{"text": "c"}]
            }),
        ),
        26..28 => (
            "task_verdict",
            json!({
                "task": name,
                "findings": [{"criterion": "AC1", "status": (["PASS", "FAIL"][choice % 2])}]
            }),
        ),
        28 => ("task_edit", json!({"task": name, "priority": choice, "force": true})),
        4..6 => ("task_claim", json!({"task": name, "lease_ms": lease_ms})),
        6 => ("task_next", json!({"lease_ms": lease_ms})),
        7 => ("task_renew", json!({"task": name})),
        8 => ("task_release", json!({"task": name, "failed": choice < 5})),
        9..12 => {
            ("task_submit", json!({"task": name, "patch": {"content": format!("patch {choice}")}}))
        }
        12..14 => (
            "task_reply",
            json!({
                "task": name, "note": "n",
                "status": ([None, Some("ready"), Some("blocked"), Some("failed")][choice % 4])
            }),
        ),
        14 => ("task_apply", decision),
        15 => ("task_accept", decision),
        16 => ("task_reject", decision),
        17 => ("task_retry", decision),
        18 => ("task_cancel", decision),
        19 => ("task_archive", decision),
        _ => (
            "event_append",
            json!({
                "type": "task.reply", "stream": "s", "room": "r", "correlation_id": id,
                "status": STATUSES[choice]
            }),
        ),
    }
}

/// The tasks as a fold of the events gives them, and as they are stored.
fn replayed_and_live(service: &Service) -> (BTreeMap<u64, Task>, BTreeMap<u64, Task>) {
    let (mut replayed, mut live) = (BTreeMap::new(), BTreeMap::new());
    let read = service.snapshot(|store| {
        store.scan_events(None, |_, event| {
            let event = event?;
            let detail = event.parse_detail()?;
            if let Some(number) = detail.task {
                let task = evolve(replayed.remove(&number), &event, &detail)?;
                replayed.insert(number, task);
            }
            Ok(ControlFlow::Continue(()))
        })?;
        store.scan_tasks(&TaskQuery { with_archived: true, ..TaskQuery::default() }, |task| {
            live.insert(task.number, task);
            Ok(ControlFlow::Continue(()))
        })
    });
    read.unwrap();
    (replayed, live)
}

#[test]
fn replaying_the_log_gives_the_live_projection() {
    let config = ProptestConfig {
        cases: 48,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    };
    let steps = prop::collection::vec((0..29_usize, 1..5_u64, 0..3_usize, 0..9_usize), 1..100);
    let reached = Cell::new(0_u32);
    proptest!(config, |(steps in steps)| {
        let dir = tempfile::tempdir().unwrap();
        Sqlite::create(dir.path()).unwrap();
        let service = Service::new(Sqlite::open(dir.path()).unwrap().unwrap());
        for (kind, task, agent, choice) in steps {
            let caller = Caller::new(Agent::trusted(AGENTS[agent]), None);
            let (name, request) = request(kind, task, choice);
            ops::visit_all(&mut Call { service: &service, caller, name, request });
        }
        let (replayed, live) = replayed_and_live(&service);
        prop_assert_eq!(&replayed, &live);
        let report = service.read(&ops::verify::Verify::default()).unwrap().reply;
        prop_assert_eq!(report.problems.len(), 0);
        live.values().for_each(|task| reached.set(reached.get() | 1 << task.state as u32));
    });
    let missed: Vec<_> =
        State::ALL.iter().filter(|state| reached.get() & 1 << **state as u32 == 0).collect();
    assert_eq!(missed, [&State::Open; 0], "the steps must reach every state that a task can be in");
}

#[test]
fn a_tasks_text_is_read_from_the_event_that_it_points_to() {
    let service = Service::new(Sqlite::in_memory().unwrap());
    let note = json!({"task": "1", "note": "a later goal"});
    for (name, request) in [request(0, 1, 0), ("task_reply", note)] {
        let caller = Caller::new(Agent::trusted("a"), None);
        ops::visit_all(&mut Call { service: &service, caller, name, request });
    }
    let record = service.snapshot(|store| {
        let goal = TextRef::new(Some(2), Span(2, 12));
        ops::task::TaskRecord::of(store, Task { goal, ..store.task(1)? })
    });
    let record = record.unwrap();
    assert_eq!((&*record.goal, &*record.done), ("later goal", "d"));
}
