//! An in-memory log, and the properties that must hold for it whatever was imported.

use serde_json::{Value, json};

use crate::{
    domain::{
        Agent,
        error::{Code, Error, Result},
    },
    engine::{
        db::Sqlite,
        ops::{
            self, AdminOp, Caller, Op, ReadOp, Visitor, WriteOp, transfer::ExportReader,
            verify::Verify,
        },
        service::Service,
    },
};

pub struct Log(pub Service);

impl Log {
    pub fn empty() -> Self {
        Self(Service::new(Sqlite::in_memory().unwrap()))
    }

    pub fn imported(export: &[u8]) -> Result<Self> {
        let log = Self::empty();
        log.0.import(ExportReader::open(Box::new(export), &[])?).map(|_| log)
    }

    pub fn export(&self) -> Vec<u8> {
        let mut export = Vec::new();
        let mut write = |chunk: &[u8]| {
            export.extend(chunk);
            Ok(())
        };
        self.0.export(&mut write).unwrap();
        export
    }

    /// Runs the operation that has this name, as a hub would.
    pub fn call(&self, agent: &str, name: &str, request: Value) -> Result<Value> {
        let mut call = Call { service: &self.0, agent, name, request, reply: None };
        ops::visit_all(&mut call);
        call.reply.expect(name)
    }

    /// Asserts that the log verifies and that its export can be imported. Returns that copy.
    pub fn assert_sound(&self) -> Self {
        let report = self.0.read(&Verify::default()).unwrap().reply;
        assert!(report.ok, "the store does not verify: {:?}", report.problems);
        Self::imported(&self.export()).expect("our own export is imported")
    }

    /// Reads and changes every kind of thing in the log. It runs the verbs on task `task`, or on
    /// another task if that does not exist, and reads the past at the event `at`.
    pub fn exercise(&self, task: u64, at: u64) {
        let at = at.min(self.0.extent().unwrap().events);
        let list = |name, request, field: &str| {
            let reply = self.call("r", name, request);
            let mut reply = reply.unwrap_or_else(|error| panic!("{name}: {error}"));
            serde_json::from_value::<Vec<Value>>(reply[field].take()).unwrap()
        };
        list("task_list", json!({"stuck": true, "at": at}), "tasks");
        list("board_overview", json!({"at": at}), "columns");
        list("queue_list", json!({}), "entries");
        list("agents_list", json!({}), "agents");
        let events = list("log_replay", json!({}), "events");
        for id in events.iter().flat_map(|event| event["artifact_ids"].as_array().unwrap()) {
            self.attempt("r", "artifact_get", json!({"artifact_id": id}));
        }
        let tasks = list("task_list", json!({"archived": true}), "tasks");
        if let Some(task) = tasks.iter().find(|it| it["number"] == task).or(tasks.first()) {
            self.work_on(task, at);
        }
        for id in list("result_list", json!({}), "results").iter().map(|result| &result["id"]) {
            self.attempt("r", "result_get", json!({"id": id, "version": 1}));
            self.attempt("r", "result_save", json!({"id": id, "content": "c"}));
        }
        for id in list("chain_list", json!({}), "chains").iter().map(|chain| &chain["id"]) {
            self.attempt("r", "chain_show", json!({"id": id}));
            self.attempt("w", "chain_step", json!({"id": id, "step": 2, "result": "r"}));
            self.attempt("r", "chain_remove", json!({"id": id, "force": true}));
        }
        if let Some(event) = events.iter().find(|event| event["seq"] == at) {
            self.attempt("r", "event_ack", json!({"event_id": event["id"]}));
            self.attempt("r", "log_redact", json!({"id": event["id"], "note": "n", "force": true}));
        }
        let task = json!({"to_agent": "w", "goal": "g", "done": "d", "project": "p"});
        let task = self.call("r", "task_create", task).unwrap()["number"].to_string();
        let claimed = self.call("w", "task_claim", json!({"task": task})).unwrap();
        assert_eq!(claimed["lease_expired"], false, "a new lease is over at once");
    }

    fn work_on(&self, task: &Value, at: u64) {
        let named = |field: &str| task[field].as_str().filter(|name| *name != "*");
        let requester = named("from_agent").unwrap();
        let worker = named("holder").or(named("to_agent")).unwrap_or("w");
        if let Some(patch) = task["patch"].as_object() {
            match self.call("r", "artifact_get", json!({"artifact_id": patch["artifact_id"]})) {
                Ok(artifact) => assert_eq!(artifact["sha256"], patch["sha256"]),
                Err(error) => assert_eq!(error.code, Code::Redacted, "{error}"),
            }
        }
        // A past task is replayed by its id and a present one is read by its number, so the two
        // must agree.
        let at_head =
            json!({"task": task["number"].to_string(), "at": self.0.extent().unwrap().events});
        let replayed = self.call(worker, "task_get", at_head).unwrap();
        for field in ["state", "holder", "attempt", "claims", "delivery", "seq"] {
            assert_eq!(replayed[field], task[field], "the {field} differs when it is replayed");
        }
        self.attempt(requester, "inbox_read", json!({"agent": requester}));
        for (agent, name, mut request) in [
            (worker, "task_get", json!({})),
            (worker, "task_get", json!({"at": at})),
            (worker, "task_status", json!({})),
            (worker, "task_sources", json!({})),
            (worker, "board_dossier", json!({"at": at})),
            (worker, "task_claim", json!({})),
            (worker, "task_renew", json!({})),
            (worker, "task_reply", json!({"status": "ready", "note": "n"})),
            (requester, "task_accept", json!({})),
            (requester, "task_retry", json!({})),
            (requester, "task_cancel", json!({})),
            (requester, "task_archive", json!({})),
        ] {
            request["task"] = task["number"].to_string().into();
            self.attempt(agent, name, request);
        }
    }

    /// Runs an operation, which may be refused but must not find the store damaged.
    fn attempt(&self, agent: &str, name: &str, request: Value) {
        if let Err(error) = self.call(agent, name, request) {
            assert!(!error.is_fault(), "{name}: {error}");
        }
    }
}

/// Bad input must not be blamed on the store, and must come with a next step.
pub fn assert_blames_input(error: &Error) {
    assert!(!error.is_fault() && !error.hint.to_string().is_empty(), "{error:?}");
}

struct Call<'a> {
    service: &'a Service,
    agent: &'a str,
    name: &'a str,
    request: Value,
    reply: Option<Result<Value>>,
}

impl Call<'_> {
    fn run<O: Op>(&mut self, run: impl FnOnce(&O) -> Result<ops::Answer<O::Reply>>) {
        if O::NAME == self.name {
            let op = serde_json::from_str(&self.request.to_string()).expect(O::NAME);
            self.reply = Some(run(&op).map(|answer| {
                let text = serde_json::to_string(&answer.reply).unwrap();
                assert!(!text.contains(['\n', '\r']), "a stream has a reply on each line");
                serde_json::from_str::<O::Reply>(&text).expect("a hub's client reads every reply");
                serde_json::from_str(&text).expect("a strict parser reads every reply")
            }));
        }
    }
}

impl Visitor for Call<'_> {
    fn read<O: ReadOp>(&mut self) {
        let service = self.service;
        self.run::<O>(|op| service.read(op));
    }

    fn write<O: WriteOp>(&mut self) {
        let (service, caller) = (self.service, Caller::new(Agent::trusted(self.agent), None));
        self.run::<O>(|op| service.write(&caller, op));
    }

    fn admin<O: AdminOp>(&mut self) {}
}
