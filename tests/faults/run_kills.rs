//! SIGKILL for any process of a run, at random: the run itself, its parts, their jobs and the workers.

use std::{
    thread,
    time::{Duration, Instant},
};

use super::{
    dice::Dice,
    settings::{given_seed, is_long, say},
};
use crate::{
    night::eight_tasks::{assert_all_landed_once, prepare},
    support::*,
};

const KILLS_IN_A_NIGHT: usize = 10;

#[apply(test!)]
#[only(Sqlite | Postgres, because = "a hub adds no process to a run")]
#[needs(Ps)]
fn the_same_files_land_once_whichever_process_is_killed() {
    let (first_seed, mut kills) = (given_seed().unwrap_or(1), 0);
    for seed in first_seed.. {
        kills += one_night(seed);
        if kills >= if is_long() { 200 } else { KILLS_IN_A_NIGHT / 2 } {
            if is_long() {
                say(&format!("{kills} kills in {} nights", seed + 1 - first_seed));
            }
            return;
        }
    }
}

/// Returns how many processes it has killed.
fn one_night(seed: u64) -> usize {
    let (world, mut dice) = (World::new(), Dice(seed));
    let (req, line) = prepare(&world, 1);
    // A worker that is killed uses up an attempt, as it should.
    req.ok("plan ../plan.md");
    (1..=8).for_each(|task| drop(req.ok(&format!("task edit {task} --max-attempts 50"))));
    let line =
        format!("exec batonlog {line} --lease 3s --repo {} >> ~/said 2>&1", req.dir.display());

    let (mut running, mut kills, began_at) = (req.spawn_sh(&line), 0, Instant::now());
    loop {
        assert!(
            began_at.elapsed() < 5 * DEADLINE,
            "seed {seed} hangs:\n{}",
            req.read("../home/said")
        );
        thread::sleep(Duration::from_millis(dice.below(1200) as u64));
        match running.child.try_wait().unwrap().map(|status| status.code()) {
            Some(Some(0)) => break,
            Some(Some(code)) => {
                panic!("seed {seed} ends with {code}:\n{}", req.read("../home/said"))
            }
            Some(None) => running = req.spawn_sh(&line),
            None if kills < KILLS_IN_A_NIGHT => {
                // The run itself is one of many processes, so it gets one turn for certain.
                let own = i32::try_from(running.child.id()).ok().filter(|_| kills == 2);
                let victim = own.or_else(|| dice.perhaps(100, &processes(&world)));
                // SAFETY: this only sends a signal, to a process that has this test's directory in its arguments.
                kills += usize::from(
                    victim.is_some_and(|pid| unsafe { libc::kill(pid, libc::SIGKILL) } == 0),
                );
            }
            None => {}
        }
    }
    assert_all_landed_once(&req);
    kills
}

/// Those of batonlog and of the stand-ins.
fn processes(world: &World) -> Vec<i32> {
    let (all, root) =
        (world.unnamed().sh("ps -A -ww -o pid= -o args="), format!("{}/", world.root.display()));
    let ours = all.lines().filter_map(|line| line.trim().split_once(' ')).filter(|(_, args)| {
        let program = args.split(' ').next().unwrap_or_default();
        args.contains(&root)
            && (program.ends_with("batonlog")
                || (program.ends_with("sh") && args.contains(" -e /")))
    });
    ours.map(|(pid, _)| pid.parse().unwrap()).collect()
}
