//! A log in memory, and what must hold for one whatever was imported into it.

use serde_json::{Value, json};

use crate::{
    db::Sqlite,
    domain::Agent,
    error::{Error, Result},
    ops::{self, AdminOp, Caller, Op, ReadOp, Visitor, WriteOp, transfer::Reader, verify::Verify},
    service::Service,
};

pub struct Log(pub Service);

impl Log {
    pub fn empty() -> Self {
        Self(Service::new(Sqlite::in_memory().unwrap()))
    }

    pub fn imported(export: &[u8]) -> Result<Self> {
        let log = Self::empty();
        log.0.import(Reader::open(Box::new(export), &[])?).map(|_| log)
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
        ops::table(&mut call);
        call.reply.expect(name)
    }

    /// It verifies, its export verifies, and it can be listed and written to.
    pub fn assert_sound(&self) {
        let report = self.0.read(&Verify::default()).unwrap().reply;
        assert!(report.ok, "the store does not verify: {:?}", report.problems);
        let export = self.export();
        let report = Reader::open(Box::new(&export[..]), &[]).unwrap().verify().unwrap();
        assert!(report.ok, "its export does not verify: {:?}", report.problems);
        for (name, request) in [
            ("event_list", json!({})),
            ("task_list", json!({"archived": true})),
            ("task_create", json!({"to_agent": "w", "goal": "g", "done": "d", "project": "p"})),
        ] {
            self.call("r", name, request).unwrap_or_else(|error| panic!("{name}: {error}"));
        }
    }

    /// Any of these may be refused, but none may panic or hang.
    pub fn exercise(&self, task: u64) {
        let on_task = json!({"task": task.to_string()});
        let ready = json!({"task": task.to_string(), "status": "ready", "note": "n"});
        for (agent, name, request) in [
            ("r", "task_status", on_task.clone()),
            ("r", "task_sources", on_task.clone()),
            ("r", "board_dossier", on_task.clone()),
            ("r", "inbox_read", json!({"agent": "r"})),
            ("r", "log_replay", json!({})),
            ("r", "queue_list", json!({})),
            ("r", "chain_show", json!({"id": "c"})),
            ("w", "chain_step", json!({"id": "c", "step": 2, "result": "r"})),
            ("r", "result_get", json!({"id": "s", "version": 1})),
            ("r", "result_save", json!({"id": "s", "content": "c"})),
            ("w", "task_claim", on_task.clone()),
            ("w", "task_renew", on_task.clone()),
            ("w", "task_reply", ready),
            ("r", "task_accept", on_task.clone()),
            ("r", "task_retry", on_task.clone()),
            ("r", "task_cancel", on_task),
            ("r", "chain_remove", json!({"id": "c", "force": true})),
        ] {
            drop(self.call(agent, name, request));
        }
    }
}

/// Bad input must not be blamed on the store, and must come with a next step.
pub fn assert_blames_input(error: &Error) {
    assert!(!error.is_fault() && !error.hint.is_empty(), "{error:?}");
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
