//! What a signature adds to a write, and a receipt from a large log against one from a small log.

use std::process::Command;

use crate::{
    logs,
    support::{Report, Scratch, in_shuffled_turns, measure, median_ms},
};

const ROUNDS: usize = 400;
const CREATE: &str = "task create --to-agent worker --project shop --goal g --done d --criterion c";

/// Each way has a store of its own, so the one without a key stays at format 1.
pub fn writes(report: &mut Report) -> Result<(), String> {
    let (plain, signed) = (Scratch::new(), Scratch::new());
    measure(&mut signed.batonlog("init --make-key --signing-key key"));
    let with_key =
        |line: &str| -> Command { signed.batonlog(&format!("{line} --signing-key key")) };
    for (what, line) in [
        ("task create", CREATE),
        ("a delivery", "task reply TASK --agent worker --status ready --note Done"),
        ("task verdict", "task verdict TASK --pass AC1"),
        ("task accept", "task accept TASK"),
        (
            "event append, which is not signed",
            "event append --type note --stream s --room r --body b",
        ),
    ] {
        let lines = || (1_u64..).map(|task| line.replace("TASK", &task.to_string()));
        let (mut of_plain, mut of_signed) = (lines(), lines());
        let [without, with] = in_shuffled_turns(
            ROUNDS,
            [
                (1, &mut || plain.batonlog(&of_plain.next().unwrap())),
                (1, &mut || with_key(&of_signed.next().unwrap())),
            ],
        )
        .map(|costs| median_ms(&costs));
        report.figure(what, without, "ms");
        report.at_most("  more with a key", with - without, "ms", 1.0);
    }
    Ok(())
}

pub fn receipt(report: &mut Report) -> Result<(), String> {
    let stores = [&logs::imported(250, |_| 4).0, &logs::million().0];
    let create = |store: &Scratch, number: u64| {
        store.batonlog(&format!("receipt create 100 --out receipts/{number}"))
    };
    let (mut of_small, mut of_large) = (1.., 1..);
    let [small, large] = in_shuffled_turns(
        ROUNDS,
        [
            (1, &mut || create(stores[0], of_small.next().unwrap())),
            (1, &mut || create(stores[1], of_large.next().unwrap())),
        ],
    )
    .map(|costs| median_ms(&costs));
    report.figure("receipt create, at a thousand events", small, "ms");
    report.at_most("  at a million", large / small, "times", 1.3);
    Ok(())
}
