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
    checker::{Call, Checker, Step, key, note, patch},
    commands::{ask, assert_log_is, events_after, list, sha256, start},
    dice::Dice,
    model::{State::*, *},
};
use crate::support::*;

const AGENTS: [Agent; 6] = ["ann", "bob", "cy", "di", "ed", "flo"];
/// The clock moves in ticks and each lease ends between two, so a slow process changes nothing.
const TICK_MINUTES: i64 = 7;
const LEASES: [i64; 4] = [10, 24, DEFAULT_LEASE, 200];
pub const STEPS: usize = 300;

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
    assert!(!simulation.world.root.join("ran").exists(), "a check ran that nobody asked for");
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
        let mut request = self.choose();
        if let Some(earlier) = self.dice.perhaps(2, &self.past).filter(|it| it.verb != Verb::Note) {
            request = Request { verb: Verb::Note, token: None, task: 1, ..earlier };
        }
        let is_claim = matches!(request.verb, Verb::Claim { .. });
        if is_claim && self.dice.percent(25) {
            return self.race(request);
        }
        let line = self.spell(request);
        if self.dice.percent(if is_claim { 35 } else { 8 }) {
            self.checker.count("lost reply");
            self.unanswered.push((request, line.clone()));
        }
        vec![self.call(request, &line)]
    }

    /// Runs the command, perhaps after a first try that is killed.
    fn call(&mut self, request: Request, line: &str) -> Call {
        let (follows_crash, share) = (self.dice.percent(20), self.dice.below(100) as u32);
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
        let dir = if request.verb == Verb::Apply { "shop" } else { "." };
        start(&self.shell(request.agent).cd(dir), line)
    }

    fn record_call(&mut self, request: Request, follows_crash: bool, output: &Output) -> Call {
        let (reply, line) = (output.json(), output.line.split_once("--json ").unwrap().1);
        let said = if output.code == Some(0) { "done".into() } else { text(&reply["error"]) };
        self.story.push(format!("  {}: {line}: {said}", request.agent));
        if output.code == Some(0) && self.past.iter().all(|past| past.number != request.number) {
            let task = reply["number"].as_u64().map_or(request.task, |number| number as usize);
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

    /// Chooses a request: usually one that moves a task along, and otherwise any verb by any agent.
    fn choose(&mut self) -> Request {
        self.requests += 1;
        let (dice, tasks) = (&mut self.dice, &self.checker.model.tasks);
        let all = Vec::from_iter(tasks.keys().copied());
        let live = Vec::from_iter(all.iter().copied().filter(|task| !tasks[task].state.is_final()));
        let mut request = Request {
            number: self.requests,
            agent: dice.pick(&AGENTS),
            verb: Verb::Note,
            task: 0,
            token: None,
        };
        if live.is_empty() || dice.percent(if live.len() < 3 { 30 } else { 3 }) {
            let supersedes = dice.perhaps(20, &live);
            let terms = Terms {
                addressee: dice.perhaps(60, &AGENTS).unwrap_or(ANYONE),
                need: dice.perhaps(25, &live).filter(|_| supersedes.is_none()),
                supersedes,
                priority: dice.below(3),
                max_attempts: 1 + dice.below(3),
                has_criterion: dice.percent(40),
            };
            let agent = supersedes.map_or(request.agent, |old| tasks[&old].requester);
            return Request { agent, verb: Verb::Create(terms), ..request };
        }
        request.task = dice.perhaps(5, &all).unwrap_or_else(|| dice.pick(&live));
        let task = &tasks[&request.task];
        request.verb = likely_verb(dice, task);

        use Verb::*;
        let is_holders = matches!(request.verb, Renew | Release { .. } | Submit | Report(_));
        let entitled = match request.verb {
            Verdict { .. } if dice.percent(35) => task.holder.unwrap_or(ANYONE),
            Note | Verdict { .. } => ANYONE,
            Claim { .. } | Next { .. } => task.terms.addressee,
            _ if is_holders => task.holder.unwrap_or(task.terms.addressee),
            _ => task.requester,
        };
        if entitled != ANYONE && dice.percent(88) {
            request.agent = entitled;
        }
        let gave_token = |past: &&Request| match request.verb {
            Apply | Accept | Reject | Verdict { .. } => matches!(past.verb, Submit | Report(Ready)),
            _ => is_holders && matches!(past.verb, Claim { .. } | Next { .. }),
        };
        let past = self.past.iter().filter(|past| past.task == request.task).filter(gave_token);
        let tokens = Vec::from_iter(past.map(|past| past.number));
        request.token = dice.perhaps(70, &tokens[tokens.len().saturating_sub(2)..]);
        request
    }

    /// The command line. Some verbs are at times spelt as raw events, which must make no difference.
    fn spell(&mut self, request: Request) -> String {
        let Request { number, task, verb, token, .. } = request;
        let option = |name: &str, value: Option<usize>| {
            value.map(|value| format!(" --{name} {value}")).unwrap_or_default()
        };
        let raw = |status| {
            let request = self.log.iter().find(|event| event["detail"]["task"] == task).unwrap();
            let id = text(&request["correlation_id"]);
            format!(
                "event append --type task.reply --stream s --room r --correlation-id {id} --status {status}"
            )
        };
        let is_raw = self.dice.percent(25);
        let noted = |words: &str| format!("task {words} {task} --note '{}'", note(number));
        let words = match verb {
            Verb::Create(terms) => format!(
                "task create --goal g --done d --project shop --branch main --base-commit {} --to-agent '{}' --priority {} --max-attempts {}{}{}{}",
                self.base_commit,
                terms.addressee,
                terms.priority,
                terms.max_attempts,
                option("needs", terms.need),
                option("supersedes", terms.supersedes),
                if terms.has_criterion { r#" --check "touch $HOME/../ran""# } else { "" },
            ),
            Verb::Claim { lease: DEFAULT_LEASE } if is_raw => raw("claimed"),
            Verb::Claim { lease: DEFAULT_LEASE } => format!("task claim {task}"),
            Verb::Claim { lease } => format!("task claim {task} --lease {lease}m"),
            Verb::Next { lease } => format!("task next --lease {lease}m"),
            Verb::Renew => format!("task renew {task}"),
            Verb::Release { failed } => noted(if failed { "release --failed" } else { "release" }),
            Verb::Submit => {
                fs::write(self.world.root.join(format!("{number}.patch")), patch(number)).unwrap();
                noted(&format!("submit --patch-file {number}.patch"))
            }
            Verb::Report(Blocked) if is_raw => raw("blocked"),
            Verb::Report(state) => noted(&format!("reply --status {}", state.name())),
            Verb::Note => noted("reply"),
            Verb::Verdict { pass: true } => noted("verdict --pass AC1"),
            Verb::Verdict { pass: false } => noted("verdict --fail AC1"),
            Verb::Accept if is_raw => raw("completed"),
            Verb::Cancel if is_raw => raw("cancelled"),
            other => noted(&format!("{other:?}").to_lowercase()),
        };
        let is_judgement =
            matches!(verb, Verb::Apply | Verb::Accept | Verb::Reject | Verb::Verdict { .. });
        let name = if is_judgement { "delivery" } else { "claim" };
        let token = token.map(|token| format!(" --{name} {}", self.checker.event_ids[&token]));
        format!("{words}{} --key {}", token.unwrap_or_default(), key(number))
    }
}

fn likely_verb(dice: &mut Dice, task: &Task) -> Verb {
    use Verb::*;
    let lease = dice.pick(&LEASES);
    let (claim, next, release) =
        (Claim { lease }, Next { lease }, Release { failed: dice.percent(40) });
    let report = Report(dice.pick(&[Ready, Blocked, Failed]));
    let verdict = if task.terms.has_criterion { Verdict { pass: dice.percent(75) } } else { Apply };
    let any = [claim, next, Renew, release, Submit, report, Note, verdict, Apply, Accept, Reject];
    let likely: &[Verb] = match task.state {
        _ if dice.percent(12) => &any,
        _ if dice.percent(3) => &[Retry, Cancel, Archive],
        Waiting => &[claim, next, Note, Cancel],
        Open => &[claim, claim, claim, claim, next, next, Renew, Submit, report],
        Claimed => &[claim, Renew, release, Submit, Submit, report, report, Note],
        Blocked => &[Note, Submit, report, Retry],
        Ready if task.has_own_pass => &[verdict, Apply, Accept],
        Ready => &[verdict, verdict, verdict, Submit, Submit, Apply, Accept, Reject, Retry],
        Failed => &[Retry, Retry, Renew, Submit, Archive, Cancel],
        _ => &[Archive, claim, Submit],
    };
    dice.pick(likely)
}
