//! Agents that crash, miss replies, repeat themselves and race, under a clock that jumps.
//!
//! A seed fixes every request and every answer. Where a kill lands and which racer wins are left
//! to the machine, and are arranged to make no difference to what follows.

use std::{
    collections::BTreeMap,
    fs, thread,
    time::{Duration, Instant},
};

use serde_json::Value;

use super::{
    checker::{Call, Checker, Step, patch},
    choices::{AGENTS, choose},
    commands::{ask, assert_log_is, events_after, list, sha256, start},
    dice::Dice,
    model::*,
    wording::Wording,
};
use crate::support::*;

/// The clock moves in ticks and each lease ends between two, so a slow process changes nothing.
const TICK_MINUTES: i64 = 7;
pub const STEPS: usize = 600;

pub struct Run {
    pub steps: Vec<Step>,
    /// The whole log at the end of the run.
    pub export: String,
    pub tally: BTreeMap<String, usize>,
}

struct Simulation {
    world: World,
    base_commit: String,
    dice: Dice,
    checker: Checker,
    log: Vec<Value>,
    started: Instant,
    clock_minutes: i64,
    /// Each step back goes a little further, so the clock never ties with a time in the log.
    lag_ms: i64,
    requests: usize,
    /// Every request that was carried out, with its task. Tokens, old and new, come from here.
    past: Vec<Request>,
    /// Requests to send again later, as an agent would whose reply was lost.
    unanswered: Vec<(Request, String)>,
    /// How long the last command took, which is the span in which a kill is aimed.
    last_took: Duration,
    story: Vec<String>,
}

pub fn simulate(seed: u64) -> Run {
    let (mut simulation, mut steps) = (Simulation::new(seed), Vec::new());
    for number in 1..=STEPS {
        let step = simulation.step();
        if let Err(objection) = simulation.checker.check(&step) {
            let story = simulation.story.join("\n");
            panic!("{story}\n\nBATONLOG_FAULTS_SEED={seed}, step {number}: {objection}");
        }
        steps.push(step);
    }
    let auditor = simulation.shell("auditor");
    assert_log_is(&auditor, &simulation.log);
    ask(&auditor, "export --out export.jsonl");
    Run { steps, export: auditor.read("export.jsonl"), tally: simulation.checker.tally }
}

impl Simulation {
    fn new(seed: u64) -> Self {
        let world = World::new();
        let script =
            "git init -q shop; cd shop; git commit -q --allow-empty -m base; git rev-parse HEAD";
        Self {
            base_commit: world.unnamed().sh(script),
            world,
            dice: Dice(seed),
            checker: Checker::default(),
            log: Vec::new(),
            started: Instant::now(),
            clock_minutes: 0,
            lag_ms: 0,
            requests: 0,
            past: Vec::new(),
            unanswered: Vec::new(),
            last_took: Duration::ZERO,
            story: Vec::new(),
        }
    }

    fn step(&mut self) -> Step {
        let minutes = TICK_MINUTES
            * match self.dice.below(100) {
                0..2 => -self.dice.pick(&[1, 5, 30]),
                2..6 => self.dice.pick(&[9, 40, 200]),
                6..40 => 1,
                _ => 0,
            };
        self.clock_minutes += minutes;
        self.story.push(format!("step at minute {}", self.clock_minutes));
        if minutes < 0 {
            self.checker.count("step back");
            self.lag_ms += 5000;
        }
        let calls = self.act();
        let has_run = fs::remove_file(self.world.root.join("ran")).is_ok();
        assert!(
            !has_run || calls[0].request.verb.runs_check(),
            "a check ran that nobody asked for"
        );
        let (auditor, reader) = (self.shell("auditor"), self.dice.pick(&AGENTS));
        if self.dice.percent(2) {
            self.checker.count("rebuild");
            ask(&auditor, "rebuild");
        }
        let events = events_after(&auditor, &self.log);
        self.log.extend(events.clone());
        let tasks = list(&ask(&auditor, "task list --all --limit 10000")["tasks"]).to_vec();
        let inbox = (reader, ask(&self.shell(reader), "inbox --limit 10000"));
        let files = auditor.cd("shop").files(false).into_iter();
        let files = files.map(|(name, (_, bytes))| (name.display().to_string(), sha256(bytes)));
        Step { minutes, calls, events, tasks, inbox, files: files.collect() }
    }

    fn act(&mut self) -> Vec<Call> {
        if !self.unanswered.is_empty() && self.dice.percent(10) {
            let (request, line) = self.unanswered.remove(self.dice.below(self.unanswered.len()));
            return vec![self.call(request, &line)];
        }
        self.requests += 1;
        let mut request = choose(&mut self.dice, &self.checker.model, &self.past, self.requests);
        if let Some(earlier) = self.dice.perhaps(2, &self.past).filter(|it| it.verb != Verb::Note) {
            request = Request { verb: Verb::Note, token: None, task: 1, force: false, ..earlier };
        }
        let is_claim = matches!(request.verb, Verb::Claim { .. });
        if is_claim && self.dice.percent(25) {
            return self.race(request);
        }
        let line = self.spell(request);
        // What a repeated `task verify` answers depends on who has judged since.
        let is_run = matches!(request.verb, Verb::Run { .. } | Verb::CannotRun);
        if !is_run && self.dice.percent(if is_claim { 35 } else { 8 }) {
            self.checker.count("lost reply");
            self.unanswered.push((request, line.clone()));
        }
        vec![self.call(request, &line)]
    }

    /// Runs the command, perhaps after a first try that is killed.
    fn call(&mut self, request: Request, line: &str) -> Call {
        let (follows_crash, share) = (self.dice.percent(20), self.dice.below(100) as u32);
        // A check is never killed, because its command would still be running in the next step.
        let follows_crash = follows_crash && !request.verb.runs_check();
        if follows_crash {
            let victim = self.start(request, line);
            thread::sleep(self.last_took * share / 100);
            victim.signal(libc::SIGKILL);
            if victim.finish().code.is_none() {
                self.checker.count("crash");
                self.story.push("  (killed)".into());
            }
        }
        let started = Instant::now();
        let output = self.start(request, line).finish();
        self.last_took = started.elapsed();
        self.record_call(request, follows_crash, &output)
    }

    /// Three processes claim at once under one name.
    fn race(&mut self, first: Request) -> Vec<Call> {
        self.checker.count("race");
        let requests = [0, 1, 2].map(|more| Request { number: first.number + more, ..first });
        self.requests += 2;
        let lines = requests.map(|request| (request, self.spell(request)));
        let racers = lines.map(|(request, line)| (request, self.start(request, &line)));
        let mut ends = racers.map(|(request, racer)| (request, racer.finish()));
        ends.sort_by_key(|(_, output)| output.code);
        ends.iter().map(|(request, output)| self.record_call(*request, false, output)).collect()
    }

    fn start(&self, request: Request, line: &str) -> Running {
        if let Verb::Run { passes } | Verb::RunAndApply { passes } = request.verb {
            let green = self.world.root.join("green");
            fs::write(&green, "").unwrap();
            if !passes {
                fs::remove_file(green).unwrap();
            }
        }
        if request.verb == Verb::CannotRun {
            let broken = "[worktree]\nsetup = 'false'\n[sandbox]\nmode = 'off'";
            fs::write(self.world.root.join("broken.toml"), broken).unwrap();
        }
        let dir =
            if request.verb == Verb::Apply || request.verb.runs_check() { "shop" } else { "." };
        start(&self.shell(request.agent).cd(dir), line)
    }

    fn record_call(&mut self, request: Request, follows_crash: bool, output: &Output) -> Call {
        let (reply, line) = (output.json(), output.line.split_once("--json ").unwrap().1);
        let said = if output.code == Some(0) { "done".into() } else { text(&reply["error"]) };
        self.story.push(format!("  {}: {line}: {said}", request.agent));
        let is_empty_queue = reply.get("data").is_some_and(Value::is_null);
        let is_new = self.past.iter().all(|past| past.number != request.number);
        if output.code == Some(0) && is_new && !is_empty_queue {
            let number = reply["number"].as_u64().or(reply["data"]["id"].as_u64());
            let task = number.map_or(request.task, |number| number as usize);
            self.past.push(Request { task, ..request });
        }
        Call { request, follows_crash, exit: output.code, reply }
    }

    /// A shell whose clock shows the simulated time, however long the run has really taken.
    fn shell(&self, agent: &str) -> Shell {
        let taken_ms = self.started.elapsed().as_millis() as i64;
        let offset_ms = self.clock_minutes * 60_000 - self.lag_ms - taken_ms;
        self.world.agent(agent).env("BATONLOG_CLOCK_OFFSET_MS", offset_ms.to_string())
    }

    fn spell(&mut self, request: Request) -> String {
        if request.verb == Verb::Submit {
            let file = self.world.root.join(format!("{}.patch", request.number));
            fs::write(file, patch(request.number)).unwrap();
        }
        let root = self.world.root.display();
        let wording = Wording {
            checker: &self.checker,
            log: &self.log,
            base_commit: &self.base_commit,
            check: &format!("touch {root}/ran; test -e {root}/green"),
        };
        wording.spell(request, self.dice.percent(25))
    }
}
