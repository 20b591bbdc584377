//! `plan` at two sizes, and `status` and a search among many tasks.

use std::fs;

use crate::{
    logs,
    support::{Report, Scratch, in_shuffled_turns, measure, median_ms, printed},
};

/// A debug build only shows that the benchmarks run.
const TASKS: u64 = if cfg!(debug_assertions) { 2000 } else { 100_000 };
const ROUNDS: usize = 20;
const DAY_MS: u64 = 24 * 3_600_000;
const CREATE: &str = "task create --to-agent worker --project shop --done tested --goal";

pub fn status_and_search(report: &mut Report) -> Result<(), String> {
    // Of each hundred tasks one is open, one claimed and one ready.
    let mostly_done = |task: u64| [1, 2, 3].get(task as usize % 100).copied().unwrap_or(4);
    for (what, gap_ms) in [("over 100 days", 100 * DAY_MS / (4 * TASKS)), ("all from today", 1)] {
        let (scratch, _) = logs::imported_over_time(TASKS, gap_ms, mostly_done);
        measure(&mut scratch.batonlog("task reply 7 --note quokka"));
        let first = measure(&mut scratch.batonlog("task list --search quokka"));
        assert!(
            printed(&mut scratch.batonlog("task list --search quokka --json"))
                .contains(r#""count":1"#)
        );
        let lines =
            ["task get 100", "status", "task list --search quokka", "task list --search word"];
        let command = |place: usize| scratch.batonlog(lines[place]);
        let [get, others @ ..] = in_shuffled_turns(
            ROUNDS,
            [
                (1, &mut || command(0)),
                (1, &mut || command(1)),
                (1, &mut || command(2)),
                (1, &mut || command(3)),
            ],
        )
        .map(|costs| median_ms(&costs));
        report.figure(&format!("task get, among {TASKS} tasks {what}"), get, "ms");
        let names =
            ["status", "a search for a word of one task", "a search for a word of every task"];
        for (name, ms) in names.iter().zip(others) {
            report.at_most(&format!("  {name}"), ms, "ms", (10.0 * get).max(100.0).round());
        }
        report.figure("  the first search, which builds the index", first.wall_ms, "ms");
        if gap_ms > 1 {
            beside_writes(report, &scratch);
        }
    }
    Ok(())
}

/// The index must cost a write nothing, and a search after a write little.
fn beside_writes(report: &mut Report, large: &Scratch) {
    let small = Scratch::new();
    let create = |scratch: &Scratch| scratch.batonlog(&format!("{CREATE} wombat"));
    let [in_small, in_large, search] = in_shuffled_turns(
        5 * ROUNDS,
        [
            (3, &mut || create(&small)),
            (3, &mut || create(large)),
            (1, &mut || large.batonlog("task list --search quokka")),
        ],
    )
    .map(|costs| median_ms(&costs));
    report.at_most("  a search between writes", search, "ms", 100.0);
    report.at_most("  task create, against that in a new store", in_large / in_small, "times", 1.3);
}

pub fn plan(report: &mut Report) -> Result<(), String> {
    let [small, large] = [TASKS / 100, TASKS / 10].map(|tasks| {
        let scratch = Scratch::new();
        // Each task needs the next, and also the last.
        let write = |last_need: u64| {
            let task =
                |n| format!("- Do step {n}\n  - needs: Do step {}, Do step {last_need}\n", n + 1);
            let text = (1..tasks - 1).map(task).collect::<String>();
            let ends = format!("- Do step {}\n- Do step {tasks}\n", tasks - 1);
            fs::write(scratch.0.path().join("plan.md"), text + &ends).unwrap();
        };
        [tasks, tasks, tasks - 1].map(|last_need| {
            write(last_need);
            measure(&mut scratch.batonlog("plan plan.md"))
        })
    });
    let runs = ["creating its tasks", "run again, unchanged", "run again, with every task edited"];
    for ((what, small), large) in runs.iter().zip(small).zip(large) {
        report.figure(&format!("a plan of {}: {what}", TASKS / 10), large.wall_ms, "ms");
        report.at_most(
            "  against a plan of a tenth as many",
            large.wall_ms / small.wall_ms,
            "times",
            13.0,
        );
        report.figure("  peak memory", large.resident_mb, "MB");
    }
    Ok(())
}
