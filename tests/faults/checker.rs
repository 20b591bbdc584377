//! Compares what the program did in each step of a simulation with what the model says.

use std::{collections::BTreeMap, fmt::Debug};

use serde_json::{Value, json};

use super::{
    commands::{list, sha256},
    model::*,
};
use crate::support::{row, text};

/// What was asked in one step, and all that could be seen afterwards.
#[derive(Clone)]
pub struct Step {
    pub minutes: i64,
    /// One, or several that raced. Those differ only in their keys, and the winner is first.
    pub calls: Vec<Call>,
    pub events: Vec<Value>,
    pub tasks: Vec<Value>,
    pub inbox: (Agent, Value),
    /// The names and digests of the files in the requesters' checkout.
    pub files: BTreeMap<String, String>,
}

#[derive(Clone)]
pub struct Call {
    pub request: Request,
    /// Whether a process with the same request was killed just before, at an unknown point.
    pub follows_crash: bool,
    pub exit: Option<i32>,
    pub reply: Value,
}

#[derive(Clone, Default)]
pub struct Checker {
    pub model: Model,
    /// The event of each request that was carried out.
    pub event_ids: BTreeMap<usize, String>,
    /// How often each thing has happened.
    pub tally: BTreeMap<String, usize>,
    last_seq: u64,
    last_time: String,
}

/// Says how the program differs from the model.
pub type Objection = String;

impl Checker {
    pub fn check(&mut self, step: &Step) -> Result<(), Objection> {
        self.check_order(&step.events)?;
        self.model.pass(step.minutes, |task| {
            let is_it = |event: &Value| event["detail"]["task"] == task;
            step.events.iter().any(|event| event["effect"] == "expired" && is_it(event))
        });
        step.calls.iter().try_for_each(|call| self.check_call(call, &step.events))?;
        if !step.events.is_empty() {
            self.model.note_write();
        }
        self.check_events(&step.events)?;
        self.check_tasks(&step.tasks)?;
        if self.model.tasks.values().any(|task| task.gate.has_pass_beside_failed_merge()) {
            self.count("pass beside a failed merge");
        }
        self.check_inbox(step.inbox.0, &step.inbox.1)?;
        let applied = self.model.tasks.values().filter(|task| task.state == State::Applied);
        let files = applied.map(|task| file(task.delivery.unwrap()));
        same("the files", &step.files, &files.map(|(name, bytes)| (name, sha256(bytes))).collect())
    }

    pub fn count(&mut self, what: impl Into<String>) {
        *self.tally.entry(what.into()).or_default() += 1;
    }

    fn check_order(&mut self, events: &[Value]) -> Result<(), Objection> {
        for event in events {
            self.last_seq += 1;
            same("the order", event["seq"].as_u64(), Some(self.last_seq))?;
            let time = text(&event["created_at"]);
            same("the time", &time, (&time).max(&self.last_time))?;
            self.last_time = time;
        }
        Ok(())
    }

    fn check_call(&mut self, call: &Call, events: &[Value]) -> Result<(), Objection> {
        let Call { request, reply, .. } = call;
        let answer = self.model.answer(*request);
        let exit = match answer {
            Answer::Done | Answer::Replayed => {
                i32::from(matches!(request.verb, Verb::Run { passes: false } | Verb::CannotRun))
            }
            Answer::KeyReused | Answer::CheckFailed => 1,
            Answer::NothingToClaim if matches!(request.verb, Verb::Pickup { .. }) => 0,
            Answer::NothingToClaim => 2,
            Answer::Refused(_) => 3,
        };
        same(&format!("the exit code for {answer:?}"), call.exit, Some(exit))?;
        if !(call.follows_crash && answer == Answer::Done) {
            same("the replay", reply["replayed"] == true, answer == Answer::Replayed)?;
        }
        self.count(match answer {
            Answer::Refused(reason) => format!("refused: {reason}"),
            other => format!("{other:?}"),
        });
        if answer == Answer::Done {
            self.count_rare_case(*request);
        }
        let own = events.iter().find(|event| event["detail"]["key"] == key(request.number));
        match (answer, own) {
            (Answer::Done, None) => return Err("an acknowledged write is not in the log".into()),
            (Answer::Done, Some(event)) => {
                self.event_ids.insert(request.number, text(&event["id"]));
            }
            (Answer::KeyReused, _) => same("the code", &*text(&reply["code"]), "key_reused")?,
            (Answer::Refused("second claim"), _) => {
                let holder = self.model.tasks[&request.task].holder;
                same("the winner that was named", reply["holder"].as_str(), holder)?;
            }
            (Answer::Refused(_), _) if request.verb == Verb::Submit => {
                let mut kept = events.iter().map(|event| &event["detail"]["artifacts"][0]);
                let kept = kept.find(|kept| !kept.is_null() && kept["id"] == reply["artifact_id"]);
                let digest = kept.map(|kept| text(&kept["sha256"]));
                same("the refused patch", digest, Some(sha256(patch(request.number))))?;
            }
            _ => {}
        }
        Ok(())
    }

    /// Counts the cases that are easy to miss, so that a run can be required to meet them.
    fn count_rare_case(&mut self, Request { agent, verb, task, force, .. }: Request) {
        let Some(task) = self.model.tasks.get(&task) else { return };
        let is_lander = task.terms.lander == Some(agent) && agent != task.requester && !force;
        let case = match verb {
            Verb::Apply | Verb::RunAndApply { .. } | Verb::Accept if is_lander => {
                "landed by lander"
            }
            Verb::Reject | Verb::Retry if is_lander => "sent back by lander",
            Verb::Report(State::Ready) if task.kind == Kind::ChainStep => match task.state {
                State::Completed => "step completed",
                _ => "step back for review",
            },
            Verb::Settle(_) => "entry closed",
            Verb::Claim { .. } if task.terms.addressees().get(1) == Some(&agent) => {
                "second addressee"
            }
            Verb::Opinion(..) if task.reviewers().contains(&agent) => "reviewed",
            _ => return,
        };
        self.count(case);
    }

    fn check_events(&mut self, events: &[Value]) -> Result<(), Objection> {
        // These move no task. Kept patches are checked with their refusals, and stalls in the inbox.
        let is_modelled = |event: &&Value| match &*text(&event["effect"]) {
            "stored" | "stalled" | "resumed" => false,
            effect => effect != "renewed" || event["from_agent"] != ENGINE,
        };
        let line = |event: &Value| {
            let Value::Object(detail) = &event["detail"] else { return String::new() };
            let others = detail.get("also_to").map_or(&[][..], list);
            let told = [&event["to_agent"]].into_iter().chain(others).filter(|it| !it.is_null());
            let (task, told) = (detail.get("task").and_then(Value::as_u64), told.map(text));
            let (what, is_forced) =
                (row(event, "effect from_agent"), detail.contains_key("forced"));
            format!("{task:?} {what} {:?} {is_forced}", Vec::from_iter(told))
        };
        let mut wanted = Vec::new();
        for event in std::mem::take(&mut self.model.events) {
            let Event { task, effect, writer, recipients, is_forced } = event;
            self.count(if effect == "-" { "message" } else { effect });
            if is_forced {
                self.count("forced");
            }
            wanted.push(format!("{task:?} {effect} {writer} {recipients:?} {is_forced}"));
        }
        same("the events", sorted(events.iter().filter(is_modelled).map(line)), sorted(wanted))
    }

    fn check_tasks(&self, found: &[Value]) -> Result<(), Objection> {
        same("the number of tasks", found.len(), self.model.tasks.len())?;
        let id = |request: Option<usize>| request.map(|request| &*self.event_ids[&request]);
        for (found, (number, task)) in found.iter().zip(&self.model.tasks) {
            let what = |part| format!("the {part} of task {number}");
            let wanted =
                format!("{number} {} {} {}", task.state.name(), task.attempt, task.is_archived);
            same(&what("state"), row(found, "number state attempt archived"), wanted)?;
            if task.state.is_held() {
                same(&what("holder"), found["holder"].as_str(), task.holder)?;
                same(&what("claim"), found["claim"].as_str(), id(task.claim))?;
            }
            if task.state == State::Ready {
                let passes = list(&found["criteria"]).iter().map(|it| it["status"] == "PASS");
                let wanted = task.terms.criteria().into_iter().map(|it| task.gate.passes(it));
                same(&what("passing criteria"), Vec::from_iter(passes), wanted.collect())?;
                same(&what("contributors"), &found["contributors"], &json!([task.holder]))?;
            }
            if matches!(task.state, State::Ready | State::Applied | State::Completed) {
                same(&what("delivery"), found["delivery"].as_str(), id(task.delivery))?;
                same(&what("result"), text(&found["result"]), note(task.delivery.unwrap()))?;
                let digest = task.delivery.filter(|_| task.has_patch).map(patch).map(sha256);
                same(&what("patch"), found["patch"]["sha256"].as_str(), digest.as_deref())?;
            }
        }
        Ok(())
    }

    fn check_inbox(&self, agent: Agent, inbox: &Value) -> Result<(), Objection> {
        let item = |item: &Value| format!("{} {}", item["task"]["number"], text(&item["action"]));
        let wanted = self.model.inbox(agent).into_iter();
        same(
            &format!("the inbox of {agent}"),
            sorted(list(&inbox["items"]).iter().map(item)),
            sorted(wanted.map(|(task, action)| format!("{task} {action}"))),
        )
    }
}

pub fn key(request: usize) -> String {
    format!("k{request}")
}

pub fn note(request: usize) -> String {
    format!("Nöte {request}")
}

/// A patch that adds one file, which is not UTF-8 and has a CRLF.
pub fn patch(request: usize) -> Vec<u8> {
    let (name, bytes) = file(request);
    let head = format!(
        "diff --git a/{name} b/{name}\nnew file mode 100644\n--- /dev/null\n+++ b/{name}\n@@ -0,0 +1 @@\n+"
    );
    [head.into_bytes(), bytes].concat()
}

fn file(request: usize) -> (String, Vec<u8>) {
    (format!("file{request}"), [request.to_string().as_bytes(), b" caf\xe9 \r\n"].concat())
}

fn sorted(lines: impl IntoIterator<Item = String>) -> Vec<String> {
    let mut lines = Vec::from_iter(lines);
    lines.sort();
    lines
}

fn same<T: PartialEq + Debug>(what: &str, found: T, wanted: T) -> Result<(), Objection> {
    if found == wanted { Ok(()) } else { Err(format!("{what}: found {found:?}, not {wanted:?}")) }
}
