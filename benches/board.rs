//! The board, in headless Chromium. `board.mjs` drives the browser.

use std::process::Stdio;

use serde_json::Value;

use crate::{
    browser, logs,
    support::{Report, binary},
};

const TASKS: u64 = 100_000;

pub fn in_a_browser(report: &mut Report) -> Result<(), String> {
    if let Some(missing) = browser::missing() {
        return Err(format!("{missing} is not installed"));
    }
    // Of each hundred tasks one is open, one claimed and one ready.
    let mostly_done = |task: u64| [1, 2, 3].get(task as usize % 100).copied().unwrap_or(4);
    let logs: [(&str, &dyn Fn(u64) -> usize); 4] = [
        ("97 % finished", &mostly_done),
        ("all open", &|_| 1),
        ("all claimed", &|_| 2),
        ("all delivered", &|_| 3),
    ];
    for (what, steps) in logs {
        let (scratch, _) = logs::imported(TASKS, steps);
        let times = drive(&["board", scratch.0.path().join("store").to_str().unwrap()]);
        let ms = |name: &str| times[name].as_f64().unwrap();
        report.at_most(
            &format!("100,000 tasks, {what}: from link to Today"),
            ms("open"),
            "ms",
            500.0,
        );
        for (label, name, most_ms) in [
            ("  the view of all tasks", "list", 500.0),
            ("  a search that finds nothing", "absent", 500.0),
            ("  a search that finds every task", "common", 500.0),
            ("  a search by number", "number", 500.0),
            ("  a task's page", "task", 1000.0),
            ("  a move of the slider", "slide", 1000.0),
        ] {
            report.at_most(label, ms(name), "ms", most_ms);
        }
        report.figure("  the first search ever, which builds the index", ms("indexing"), "ms");
    }
    let times = drive(&["diff"]);
    let ms = |name: &str| times[name].as_f64().unwrap();
    report.figure("a 20,000-line diff: from click to its first lines", ms("first"), "ms");
    report.at_most(
        "  longest pause, in loading and scrolling through it",
        ms("pause"),
        "ms",
        200.0,
    );
    Ok(())
}

fn drive(args: &[&str]) -> Value {
    let mut node = browser::node();
    node.env("BATONLOG_BINARY", binary());
    let output =
        node.arg("../../benches/board.mjs").args(args).stderr(Stdio::inherit()).output().unwrap();
    assert!(output.status.success());
    serde_json::from_slice(&output.stdout).unwrap()
}
