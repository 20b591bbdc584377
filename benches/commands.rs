//! Commands as whole processes.

use crate::{
    bare,
    rig::{Cost, Report, Scratch, interleaved, median_ms, percentile},
};

pub fn create(report: &mut Report) {
    let scratch = Scratch::new();
    let mut create = scratch
        .batonlog("task create --to-agent worker --project shop --branch main --done tested");
    create.args(["--base-commit", &"a".repeat(40), "--goal", &"word ".repeat(70)]);
    let [bare, ours] =
        interleaved([bare::prepare(&scratch.0.path().join("bare.sqlite3")), create], 1000);
    report.figure("bare program, median", median_ms(&bare), "ms");
    report.figure("task create, median", median_ms(&ours), "ms");
    report.at_most(
        "task create against the bare program",
        median_ms(&ours) / median_ms(&bare),
        "times",
        1.5,
    );
    let total_ms = |costs: &[Cost]| costs.iter().map(|cost| cost.wall_ms).sum::<f64>();
    report.figure(
        "the same by means, which count every checkpoint",
        total_ms(&ours) / total_ms(&bare),
        "times",
    );
    report.at_most(
        "task create, most resident",
        percentile(ours.iter().map(|cost| cost.resident_mb), 100),
        "MB",
        12.0,
    );
}
