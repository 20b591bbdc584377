//! The merge queue: against applying each delivery by hand, its delay, and its growth.

use std::{
    fs,
    process::{Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use crate::{
    shop::Shop,
    support::{Ended, Report, measure, percentile},
};

pub fn batches(report: &mut Report) -> Result<(), String> {
    let [queued, by_hand] = [(); 2].map(|()| Shop::with_deliveries("sleep 1", 64));
    let land_ms = measure(&mut queued.batonlog("land")).wall_ms;
    let apply =
        |task| measure(&mut by_hand.batonlog(&format!("task apply {task} --verify --commit")));
    let loop_ms: f64 = (1..=64).map(|task| apply(task).wall_ms).sum();
    assert_eq!(queued.git("rev-parse main^{tree}"), by_hand.git("rev-parse main^{tree}"));
    report.figure("land, 64 deliveries with a one-second check", land_ms / 1e3, "s");
    report.at_least("a loop of task apply, against that", loop_ms / land_ms, "times", 6.0);

    let runs = |bad| {
        let shop = Shop::with_deliveries(&format!("test ! -f new-{bad}"), 8);
        let progress = shop.batonlog("land").stderr(Stdio::piped()).output().unwrap().stderr;
        assert_eq!(shop.git("rev-list --count main"), "8\n");
        let is_result = |line: &&str| line.contains(" PASS: ") || line.contains(" FAIL: ");
        String::from_utf8_lossy(&progress).lines().filter(is_result).count()
    };
    report.at_most(
        "runs of the check, one bad among 8",
        (1..=8).map(runs).max().unwrap() as f64,
        "runs",
        9.0,
    );

    let shop = Shop::with_deliveries("true", 0);
    let _lander = Ended(shop.batonlog("land --follow").stdout(Stdio::null()).spawn().unwrap());
    let delays: Vec<_> = (1..=21).map(|task| shop.delay_ms(task)).skip(1).collect();
    report.at_most("from a delivery to the branch", percentile(delays.clone(), 50), "ms", 300.0);
    report.figure("the slowest of twenty", percentile(delays, 100), "ms");
    Ok(())
}

pub fn growth(report: &mut Report) -> Result<(), String> {
    let [few, many] = [64, 640]
        .map(|count| measure(&mut Shop::with_deliveries("true", count).batonlog("land")).wall_ms);
    report.figure("land, 640 deliveries", many / 1e3, "s");
    report.at_most("against 64", many / few, "times", 12.0);

    let (shop, started, mut marks) = (Shop::with_deliveries("true", 0), Instant::now(), Vec::new());
    for task in 1..=200 {
        shop.create(&if task > 1 { format!(" --needs {}", task - 1) } else { String::new() });
        let checkout = measure(&mut shop.batonlog(&format!("task checkout {task} ../work")));
        fs::write(shop.path("work/line"), format!("{task}\n")).unwrap();
        measure(
            shop.batonlog(&format!("task submit {task} --agent worker"))
                .current_dir(shop.path("work")),
        );
        shop.git("worktree remove --force ../work");
        measure(&mut shop.batonlog("land"));
        marks.push((started.elapsed().as_secs_f64(), checkout.wall_ms));
    }
    report.figure("a pipeline of 200, each checked out and landed", marks[199].0, "s");
    report.at_most("against its first 20", marks[199].0 / marks[19].0, "times", 12.0);
    report.figure(
        "task checkout at its end",
        percentile(marks[190..].iter().map(|it| it.1), 50),
        "ms",
    );
    Ok(())
}

impl Shop {
    /// Delivery N adds the file `new-N`.
    fn with_deliveries(check: &str, count: usize) -> Self {
        let shop = Self::new(&format!("[[check]]\nrun = '{check}'\n"));
        for task in 1..=count {
            shop.create("");
            measure(&mut shop.submit(task));
        }
        shop
    }

    /// From the end of a `task submit` until the branch's ref changes.
    fn delay_ms(&self, task: usize) -> f64 {
        let tip = || fs::read(self.path("shop/.git/refs/heads/main")).unwrap();
        let before = tip();
        self.create("");
        thread::sleep(Duration::from_millis(200));
        measure(&mut self.submit(task));
        let started = Instant::now();
        while tip() == before {
            assert!(started.elapsed() < Duration::from_secs(60), "task {task} never landed");
            thread::sleep(Duration::from_millis(1));
        }
        started.elapsed().as_secs_f64() * 1e3
    }

    fn create(&self, options: &str) {
        measure(
            &mut self
                .batonlog(&format!("task create --to-agent worker --goal g --done d{options}")),
        );
    }

    fn submit(&self, task: usize) -> Command {
        let patch = format!(
            "diff --git a/new-{task} b/new-{task}\nnew file mode 100644\n--- /dev/null\n+++ b/new-{task}\n@@ -0,0 +1 @@\n+{task}\n"
        );
        fs::write(self.path("patch"), patch).unwrap();
        self.batonlog(&format!("task submit {task} --agent worker --patch-file ../patch"))
    }
}
