//! Writes, each as a whole process, beside the other programs' nearest commands.

use std::{cell::Cell, process::Command, thread};

use serde_json::Value;

use crate::{
    bare::Bare,
    peers::{self, MemPalace, Redis},
    postgres_server,
    support::{Cost, Report, Scratch, in_shuffled_turns, measure, median_ms, percentile, printed},
};

const ROUNDS: usize = 40;
/// How often each quick program runs in a round. MemPalace runs once.
const QUICK: usize = 15;
const CREATE: &str = "task create --from-agent lead --to-agent bench --project shop --branch main \
                      --base-commit aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa --done tested --goal";
const APPEND: &str =
    "logstream append --from-agent bench --to-agent lead --type note --stream s --room r --body";

pub fn beside_peers(report: &mut Report) -> Result<(), String> {
    let palace = MemPalace::new()?;
    let redis = Redis::new().inspect_err(|lack| report.left_out(lack)).ok();
    let postgres = peers::postgres().inspect_err(|lack| report.left_out(lack)).ok();
    let (scratch, goal, body) = (Scratch::new(), "word ".repeat(70), "x".repeat(500));
    let with = |mut command: Command, last: &str| {
        command.arg(last);
        command
    };
    (0..QUICK * (ROUNDS + 1)).for_each(|_| _ = measure(&mut with(scratch.batonlog(CREATE), &goal)));
    // MemPalace's claim is an ack of the request, which it lets anyone repeat.
    let request = printed(with(palace.command(CREATE), &goal).arg("--json"));
    let request: Value = serde_json::from_str(&request).unwrap();
    let ack = "logstream ack --from-agent bench --status claimed";
    let bare = Bare::new(scratch.0.path());
    let url = postgres.as_ref().map(|server| server.new_log()).unwrap_or_default();
    let plain_url = format!("{}&sslmode=disable", url.split('&').next().unwrap());
    let port = redis.as_ref().map_or("", |redis| &redis.port);
    let (mut tasks, keys) = (1_u64.., Cell::new(0));
    let keyed = |line: &str| {
        scratch.batonlog(&format!("--key k{:09} {line}", keys.replace(keys.get() + 1)))
    };

    let [bare, create, claim, append, their_create, their_claim, their_append, xadd, insert] =
        in_shuffled_turns(
            ROUNDS,
            [
                (QUICK, &mut || bare.command()),
                (QUICK, &mut || with(keyed(CREATE), &goal)),
                (QUICK, &mut || keyed(&format!("task claim {}", tasks.next().unwrap()))),
                (QUICK, &mut || with(keyed(APPEND), &body)),
                (1, &mut || with(palace.command(CREATE), &goal)),
                (1, &mut || with(palace.command(ack), request["task"]["id"].as_str().unwrap())),
                (1, &mut || with(palace.command(APPEND), &body)),
                (3 * usize::from(redis.is_some()), &mut || {
                    let mut command = Command::new("redis-cli");
                    command.args(["-e", "-p", port, "XADD", "log", "*", "body", &body]);
                    command
                }),
                (3 * usize::from(postgres.is_some()), &mut || {
                    let mut command = Command::new(postgres_server::path_of("psql"));
                    command.args(["-X", "-c", peers::POSTGRES_APPEND, &plain_url]);
                    command
                }),
            ],
        );
    report.figure("the bare program", median_ms(&bare), "ms");
    for (name, costs) in [("redis-cli XADD", xadd), ("psql INSERT", insert)] {
        if !costs.is_empty() {
            report.figure(name, median_ms(&costs), "ms");
        }
    }
    let mean_ms =
        |costs: &[Cost]| costs.iter().map(|cost| cost.wall_ms).sum::<f64>() / costs.len() as f64;
    for (name, ours, theirs) in [
        ("task create", &create, their_create),
        ("task claim", &claim, their_claim),
        ("event append", &append, their_append),
    ] {
        report.figure(name, median_ms(ours), "ms");
        report.at_most(
            "  against the bare program",
            median_ms(ours) / median_ms(&bare),
            "times",
            1.15,
        );
        report.figure(
            "  the same by means, which count every checkpoint",
            mean_ms(ours) / mean_ms(&bare),
            "times",
        );
        report.figure("  MemPalace's nearest command", median_ms(&theirs), "ms");
        report.at_least("  that against ours", median_ms(&theirs) / median_ms(ours), "times", 35.0);
    }
    let resident_mb = percentile(create.iter().map(|cost| cost.resident_mb), 100);
    report.at_most("task create, most resident", resident_mb, "MB", 16.0);
    Ok(())
}

/// Each writer starts its next command as its last one ends. A failed command fails the benchmark.
pub fn eight_writers(report: &mut Report) -> Result<(), String> {
    let scratch = Scratch::new();
    let write = |_| measure(scratch.batonlog(APPEND).arg("x".repeat(500))).wall_ms;
    write(0);
    let times: Vec<f64> = thread::scope(|scope| {
        let writers = [(); 8].map(|()| scope.spawn(|| (0..250).map(write).collect::<Vec<_>>()));
        writers.into_iter().flat_map(|writer| writer.join().unwrap()).collect()
    });
    report.figure("2,000 appends from eight writers, median", percentile(times.clone(), 50), "ms");
    report.figure("  99th percentile", percentile(times.clone(), 99), "ms");
    report.at_most("  the slowest", percentile(times, 100), "ms", 50.0);
    Ok(())
}
