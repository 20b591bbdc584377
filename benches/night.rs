//! `run`, with agents and checks that take no time: its own share, its growth, and its cost when idle.

use std::{fs, process::Stdio, time::Instant};

use crate::{
    shop::Shop,
    support::{Report, measure, percentile, reap},
};

pub fn run(report: &mut Report) -> Result<(), String> {
    let median_ms =
        |jobs, plan: &str| percentile([(); 3].map(|()| run_ms(&with_agents(jobs), plan)), 50);
    let link = |task: usize| format!("- t{task}\n  - needs: t{}\n", task - 1);
    let chain = "- t1\n".to_owned() + &(2..=20).map(link).collect::<String>();
    report.at_most("for each task along a chain of 20", median_ms(1, &chain) / 20.0, "ms", 500.0);

    let [few, many] = [20, 200].map(|count| {
        median_ms(8, &(1..=count).map(|task| format!("- t{task}\n")).collect::<String>())
    });
    report.figure("200 independent tasks with 8 jobs", many / 1e3, "s");
    report.at_most("against 20", many / few, "times", 12.0);

    // `run` waits for its parts, so their time is counted as its own, and so is starting them.
    let shop = with_agents(8);
    let idle = shop.batonlog("run --follow --timeout 60s").stdout(Stdio::null()).spawn().unwrap();
    let (code, cost) = reap(idle, Instant::now());
    assert_eq!(code, 0);
    report.at_most(
        "an idle run --follow and its parts, over a minute",
        100.0 * cost.cpu_ms / cost.wall_ms,
        "% core",
        0.5,
    );
    Ok(())
}

/// It has one check, a worker and a reviewer.
fn with_agents(jobs: usize) -> Shop {
    let agent = |role: &str, script: &str| {
        format!(
            "[[agent]]\nname = '{role}er'\nroles = ['{role}']\njobs = {jobs}\nrunner = 'command'\nargs = ['sh', '-c', {script:?}]\n"
        )
    };
    let worker = agent("work", "echo new > new-$BATONLOG_TASK; echo Done.");
    let reviewer = agent("review", r#"echo '{"verdict": "PASS", "reason": "Fine."}'"#);
    Shop::new(&format!("[[check]]\nrun = 'true'\n{worker}{reviewer}"))
}

fn run_ms(shop: &Shop, plan: &str) -> f64 {
    fs::write(shop.path("plan.md"), plan).unwrap();
    measure(&mut shop.batonlog("run ../plan.md")).wall_ms
}
