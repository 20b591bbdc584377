//! A seeded simulation of the merge queue: two landers that are killed at any step, workers who mend
//! some of what comes back, and a person who commits to the branch meanwhile.
//!
//! A tree is the list of its patches. What a check finds there is worked out from the patches alone,
//! and never from what the planner has said.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use fastrand::Rng;

use super::{
    Entry, OrderedCheck, Settlement, Step, Trial, Trials, next_step, order_checks, settlement,
};
use crate::domain::setback::{Cause, ObstacleKind, SentBack};

const ROUNDS: u32 = 3;
const LEASE_TICKS: u32 = 6;
const MOST_TICKS: u32 = 20_000;
/// The task number of a person's commit.
const PERSON: u64 = 0;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Flaw {
    None,
    BreaksProjectCheck,
    FailsOwnCheck,
    BreaksSetUp,
    /// It conflicts with each patch of this group that its base lacks.
    Edits(u8),
    /// It merges cleanly with another of this group, and the project's check then fails.
    Assumes(u8),
    /// The project's check fails half of the time.
    Flaky,
    /// It makes up for every earlier patch that breaks the project's check.
    Mends,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
struct Patch {
    task: u64,
    delivery: u32,
    flaw: Flaw,
    /// How many patches the branch had when this was written.
    base: usize,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum State {
    Open,
    Ready,
    Landed,
    Failed,
}

struct Task {
    state: State,
    patch: Patch,
    round: u32,
    /// The tree of its latest landing, and the tick at which that expires unless it was released.
    landing: Option<(Vec<Patch>, Option<u32>)>,
    /// The length of the red tip that it has failed on.
    red_tip: Option<usize>,
}

/// What a lander is in the middle of.
#[derive(Default)]
enum Doing {
    #[default]
    Nothing,
    Planning {
        tip: Vec<Patch>,
        patches: BTreeMap<u64, Patch>,
        queue: Vec<Entry>,
        trials: Trials,
    },
    Moving {
        from: usize,
        to: Vec<Patch>,
    },
    Recording {
        from: usize,
        to: Vec<Patch>,
        has_moved: bool,
    },
}

#[derive(Default)]
struct Lander {
    doing: Doing,
    suspect: Option<u64>,
    /// What the project's check and set-up found on each tree.
    cache: HashMap<Vec<Patch>, Trial>,
    /// The deliveries that wait, with the length of the tip that they wait on.
    set_aside: HashSet<(Patch, usize)>,
}

struct World {
    rng: Rng,
    tick: u32,
    batch_size: usize,
    branch: Vec<Patch>,
    tasks: BTreeMap<u64, Task>,
    /// The trees on which a run has passed.
    checked: HashSet<Vec<Patch>>,
    runs: usize,
    seen: BTreeSet<&'static str>,
}

/// What the project's check and set-up find on a tree, flaky patches aside.
fn true_result(tree: &[Patch]) -> Trial {
    let since_mended = tree.rsplit(|patch| patch.flaw == Flaw::Mends).next().unwrap_or_default();
    let has = |flaw| since_mended.iter().filter(|patch| patch.flaw == flaw).count();
    if has(Flaw::BreaksSetUp) > 0 {
        Trial::SetUpFailed
    } else if has(Flaw::BreaksProjectCheck) > 0 || (0..2).any(|group| has(Flaw::Assumes(group)) > 1)
    {
        Trial::ProjectCheckFailed
    } else {
        Trial::Passed
    }
}

fn conflicts(patch: &Patch, tree: &[Patch]) -> bool {
    matches!(patch.flaw, Flaw::Edits(_))
        && tree[patch.base..].iter().any(|it| it.flaw == patch.flaw)
}

fn is_flaky(tree: &[Patch]) -> bool {
    tree.iter().any(|patch| patch.flaw == Flaw::Flaky)
}

impl World {
    fn new(seed: u64, batch_size: usize, flaws: impl IntoIterator<Item = Flaw>) -> Self {
        let task = |(task, flaw)| {
            let patch = Patch { task, delivery: 0, flaw, base: 0 };
            (task, Task { state: State::Ready, patch, round: 0, landing: None, red_tip: None })
        };
        let (tasks, rng) = ((1..).zip(flaws).map(task).collect(), Rng::with_seed(seed));
        let (branch, checked, seen) = Default::default();
        Self { rng, tick: 0, batch_size, branch, tasks, checked, runs: 0, seen }
    }

    /// Takes one step. Returns false if the lander has nothing to do.
    fn step(&mut self, lander: &mut Lander) -> bool {
        self.tick += 1;
        assert!(self.tick < MOST_TICKS, "the queue does not end");
        lander.doing = match std::mem::take(&mut lander.doing) {
            Doing::Nothing => return self.look_at_queue(lander),
            Doing::Planning { tip, patches, queue, trials } => {
                self.plan(lander, tip, patches, queue, trials)
            }
            Doing::Moving { from, to } => {
                let has_moved = self.renew(&to[from..], &to) && self.branch == to[..from];
                if has_moved {
                    assert!(self.checked.contains(&to), "the branch moved to an unchecked tree");
                    self.branch.clone_from(&to);
                } else {
                    self.seen.insert("overtaken");
                }
                Doing::Recording { from, to, has_moved }
            }
            Doing::Recording { from, to, has_moved } => {
                let is_on_branch = has_moved || self.branch.starts_with(&to);
                to[from..].iter().for_each(|patch| self.settle(patch.task, &to, is_on_branch));
                Doing::Nothing
            }
        };
        true
    }

    fn look_at_queue(&mut self, lander: &mut Lander) -> bool {
        let ready = self.tasks.values().filter(|task| task.state == State::Ready);
        let landings: Vec<_> =
            ready.filter_map(|it| Some((it.patch.task, it.landing.clone()?))).collect();
        let mut has_landing = false;
        for (task, (tree, expires)) in landings {
            let has_expired = expires.is_none_or(|tick| tick <= self.tick);
            let settlement =
                settlement(self.branch.starts_with(&tree), expires.is_some(), has_expired);
            has_landing |= settlement != Settlement::Ignore;
            if [Settlement::Apply, Settlement::Release].contains(&settlement) {
                self.seen.insert(if settlement == Settlement::Apply {
                    "applied for another"
                } else {
                    "released"
                });
                self.settle(task, &tree, settlement == Settlement::Apply);
            }
        }
        let tip = self.branch.clone();
        let is_queued = |task: &&Task| {
            task.state == State::Ready && !lander.set_aside.contains(&(task.patch, tip.len()))
        };
        let queued: Vec<_> = self.tasks.values().filter(is_queued).collect();
        if has_landing || queued.is_empty() {
            return has_landing;
        }
        let entry = |task: &&Task| Entry {
            task: task.patch.task,
            is_suspect: lander.suspect == Some(task.patch.task),
            may_land: true,
            has_failed_on_red_tip: task.red_tip == Some(tip.len()),
        };
        lander.doing = Doing::Planning {
            patches: queued.iter().map(|task| (task.patch.task, task.patch)).collect(),
            queue: queued.iter().map(entry).collect(),
            trials: lander.cache.get(&tip).map(|trial| (Vec::new(), *trial)).into_iter().collect(),
            tip,
        };
        true
    }

    fn plan(
        &mut self,
        lander: &mut Lander,
        tip: Vec<Patch>,
        patches: BTreeMap<u64, Patch>,
        mut queue: Vec<Entry>,
        mut trials: Trials,
    ) -> Doing {
        let of = |tasks: &[u64]| tasks.iter().map(|task| patches[task]).collect::<Vec<_>>();
        match next_step(&queue, self.batch_size, &trials) {
            None => return Doing::Nothing,
            Some(Step::Try(tasks)) => {
                assert!(tasks.len() <= self.batch_size);
                let trial = self.try_(lander, &tip, &of(&tasks));
                assert!(trials.insert(tasks, trial).is_none(), "a trial was made twice");
            }
            Some(Step::Land { tasks, rest }) => {
                let batch = of(&tasks);
                let to = [&tip[..], &batch].concat();
                if !self.renew(&batch, &to) {
                    return Doing::Nothing;
                }
                assert!(batch.iter().all(|patch| patch.flaw != Flaw::FailsOwnCheck));
                self.seen.extend(rest.first().map(|_| "halved"));
                self.seen.extend((true_result(&tip) != Trial::Passed).then_some("mended"));
                lander.suspect = rest.first().copied();
                return Doing::Moving { from: tip.len(), to };
            }
            Some(Step::SendBack(task)) => {
                self.send_back(&patches[&task], &tip);
                queue.retain(|entry| entry.task != task);
            }
            Some(Step::Wait(tasks, obstacle)) => {
                assert!(
                    true_result(&tip) != Trial::Passed || is_flaky(&tip),
                    "waits on a green tip"
                );
                self.seen.insert(obstacle.as_str());
                for patch in of(&tasks) {
                    lander.set_aside.insert((patch, tip.len()));
                    if obstacle == ObstacleKind::BranchFailing && self.is_free(&patch) {
                        self.task(patch.task).red_tip = Some(tip.len());
                    }
                }
                queue.retain(|entry| !tasks.contains(&entry.task));
            }
            Some(Step::RecordPass(task)) => panic!("task {task} may land"),
        }
        Doing::Planning { tip, patches, queue, trials }
    }

    fn try_(&mut self, lander: &mut Lander, tip: &[Patch], batch: &[Patch]) -> Trial {
        let mut tree = tip.to_vec();
        for patch in batch {
            if conflicts(patch, &tree) {
                return Trial::Conflict(patch.task);
            }
            tree.push(*patch);
        }
        let shared = *lander.cache.entry(tree.clone()).or_insert_with(|| {
            self.runs += 1;
            let has_flaked = is_flaky(&tree) && self.rng.bool();
            if has_flaked { Trial::ProjectCheckFailed } else { true_result(&tree) }
        });
        if shared != Trial::Passed {
            return shared;
        }
        self.checked.insert(tree);
        if batch.iter().any(|patch| patch.flaw == Flaw::FailsOwnCheck) {
            Trial::OwnCheckFailed
        } else {
            shared
        }
    }

    fn send_back(&mut self, patch: &Patch, tip: &[Patch]) {
        let (is_conflict, alone) = (conflicts(patch, tip), [tip, &[*patch]].concat());
        let breaks_tip = true_result(tip) == Trial::Passed && true_result(&alone) != Trial::Passed;
        // Once a flaky patch has slipped onto the branch, no finding there can be trusted.
        let is_at_fault = breaks_tip || patch.flaw == Flaw::FailsOwnCheck || is_flaky(&alone);
        assert!(is_conflict || is_at_fault, "{patch:?} is sound, and was sent back from {tip:?}");
        if !self.is_free(patch) {
            return;
        }
        let cause = if is_conflict { Cause::Conflict } else { Cause::CheckFailed };
        let clashing =
            tip[patch.base..].iter().filter(|it| it.flaw == patch.flaw && it.task != PERSON);
        let why = SentBack {
            cause,
            with_tasks: clashing.map(|it| it.task).collect(),
            with_commits: Vec::new(),
        };
        let task = self.task(patch.task);
        task.round += u32::from(why.costs_round());
        task.state = if task.round > ROUNDS { State::Failed } else { State::Open };
        (task.patch.base, task.landing, task.red_tip) = (tip.len(), None, None);
        let state = task.state;
        self.seen.extend(
            [cause.as_str()].into_iter().chain((state == State::Failed).then_some("out of rounds")),
        );
    }

    /// Begins or renews a landing, unless one of its tasks has moved on or has another.
    fn renew(&mut self, batch: &[Patch], tree: &[Patch]) -> bool {
        let landing = Some((tree.to_vec(), Some(self.tick + LEASE_TICKS)));
        let is_ours = |task: &Task| {
            task.state == State::Ready && task.landing.as_ref().is_some_and(|it| it.0 == tree)
        };
        let is_allowed = batch.iter().all(|it| self.is_free(it) || is_ours(&self.tasks[&it.task]));
        batch
            .iter()
            .filter(|_| is_allowed)
            .for_each(|it| self.task(it.task).landing.clone_from(&landing));
        is_allowed
    }

    fn settle(&mut self, task: u64, tree: &[Patch], is_on_branch: bool) {
        let task = self.task(task);
        match &mut task.landing {
            Some((known, _)) if known != tree || task.state != State::Ready => {}
            Some(_) if is_on_branch => task.state = State::Landed,
            Some((_, expires)) => *expires = None,
            None => {}
        }
    }

    /// Whether the log would take a decision about this delivery.
    fn is_free(&self, patch: &Patch) -> bool {
        let task = &self.tasks[&patch.task];
        let is_frozen = task.landing.as_ref().is_some_and(|(_, expires)| expires.is_some());
        task.state == State::Ready && task.patch == *patch && !is_frozen
    }

    fn task(&mut self, number: u64) -> &mut Task {
        self.tasks.get_mut(&number).unwrap()
    }

    /// A worker delivers again, and has mended its flaw half of the time. Returns whether one did.
    fn redeliver(&mut self) -> bool {
        let is_mended = self.rng.bool();
        let Some(task) = self.tasks.values_mut().find(|task| task.state == State::Open) else {
            return false;
        };
        (task.state, task.patch.delivery) = (State::Ready, task.patch.delivery + 1);
        if is_mended {
            task.patch.flaw = Flaw::None;
        }
        true
    }

    fn check_end(&self) {
        let is_red = true_result(&self.branch) != Trial::Passed || is_flaky(&self.branch);
        for (number, task) in &self.tasks {
            let on_branch = self.branch.iter().filter(|patch| patch.task == *number).count();
            assert_eq!(on_branch, usize::from(task.state == State::Landed), "task {number}");
            assert!(
                task.state != State::Ready || is_red,
                "task {number} was left on a green branch"
            );
        }
    }
}

fn simulate(seed: u64) -> BTreeSet<&'static str> {
    use Flaw::*;
    let mut rng = Rng::with_seed(seed);
    let mut flaws =
        vec![None, None, None, None, BreaksProjectCheck, FailsOwnCheck, BreaksSetUp, Mends];
    flaws.extend([Edits(0), Edits(0), Edits(1), Assumes(0), Assumes(1)]);
    flaws.extend((seed.is_multiple_of(4)).then_some(Flaky));
    let chosen: Vec<_> = (0..rng.usize(1..=20)).map(|_| flaws[rng.usize(..flaws.len())]).collect();
    let (mut world, mut landers) =
        (World::new(seed, rng.usize(1..=8), chosen), [(); 2].map(|()| Lander::default()));
    let (mut kills, mut commits) = (rng.u32(..40), rng.u32(..3));
    loop {
        let lander = &mut landers[rng.usize(..2)];
        match rng.u32(..20) {
            0..=2 if kills > 0 => (*lander, kills) = (Lander::default(), kills - 1),
            3 if commits > 0 => {
                let flaw = [None, Edits(0), BreaksProjectCheck, BreaksSetUp][rng.usize(..4)];
                world.branch.push(Patch { task: PERSON, delivery: commits, flaw, base: 0 });
                commits -= 1;
            }
            4..=6 => drop(world.redeliver()),
            _ if world.step(lander) => {}
            _ if landers.iter_mut().any(|lander| world.step(lander)) || world.redeliver() => {}
            _ => break,
        }
    }
    world.check_end();
    world.seen
}

#[test]
fn the_branch_is_always_checked_nothing_lands_twice_no_sound_task_goes_back_and_the_queue_ends() {
    let mut seen = BTreeSet::new();
    for seed in 0..2000 {
        let simulated = std::panic::catch_unwind(|| simulate(seed));
        seen.extend(simulated.unwrap_or_else(|_| panic!("the seed is {seed}")));
    }
    let all = [
        "applied for another",
        "branch_failing",
        "check_failed",
        "check_not_run",
        "conflict",
        "halved",
        "mended",
        "out of rounds",
        "overtaken",
        "released",
    ];
    assert_eq!(seen, BTreeSet::from(all));
}

#[test]
fn one_bad_delivery_among_eight_costs_at_most_six_runs() {
    for bad in 1..=8 {
        let flaw = |task| if task == bad { Flaw::BreaksProjectCheck } else { Flaw::None };
        let (mut world, mut lander) = (World::new(0, 8, (1..=8).map(flaw)), Lander::default());
        while world.step(&mut lander) {}
        assert_eq!((world.branch.len(), world.tasks[&bad].state), (7, State::Open));
        assert!(world.runs <= 6, "{} runs with task {bad} bad", world.runs);
    }
}

#[test]
fn each_command_runs_once_and_after_what_its_own_list_has_built() {
    let lists = [
        vec!["lint", "test"],
        vec!["make", "a"],
        vec!["b"],
        vec![],
        vec!["make", "c"],
        vec!["test", "d"],
    ];
    let describe =
        |it: &OrderedCheck| format!("{}{}", if it.starts_clean { "| " } else { "" }, it.script);
    let ordered: Vec<_> = order_checks(&lists).iter().map(describe).collect();
    assert_eq!(ordered.join(" "), "| lint test d | make a c | b");
}
