//! Scratch stores, timing whole processes, and comparing figures with targets.

use std::{
    path::PathBuf,
    process::{Child, Command, Stdio},
    time::Instant,
};

use tempfile::TempDir;

/// The error says what it needs and does not have.
pub type Benchmark = fn(&mut Report) -> Result<(), String>;

#[derive(Default)]
pub struct Report {
    pub missed: bool,
}

/// A directory outside any checkout, with a store in it.
pub struct Scratch(pub TempDir);

/// A process that ends with the benchmark.
pub struct Ended(pub Child);

/// What a process used.
#[derive(Clone, Copy)]
pub struct Cost {
    pub wall_ms: f64,
    pub cpu_ms: f64,
    pub resident_mb: f64,
}

impl Report {
    pub fn figure(&self, what: &str, value: f64, unit: &str) {
        println!("  {what:<52} {value:>11.3} {unit}");
    }

    pub fn at_most(&mut self, what: &str, value: f64, unit: &str, target: f64) {
        self.judge(what, value, unit, &format!("at most {target}"), value <= target);
    }

    pub fn at_least(&mut self, what: &str, value: f64, unit: &str, target: f64) {
        self.judge(what, value, unit, &format!("at least {target}"), value >= target);
    }

    /// What was not measured counts as missed.
    pub fn left_out(&mut self, why: &str) {
        println!("  LEFT OUT: {why}");
        self.missed = true;
    }

    fn judge(&mut self, what: &str, value: f64, unit: &str, target: &str, met: bool) {
        self.figure(
            what,
            value,
            &format!("{unit:<6} {target}: {}", if met { "met" } else { "MISSED" }),
        );
        self.missed |= !met;
    }
}

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// `batonlog` with the words of `line`, split at spaces.
    pub fn batonlog(&self, line: &str) -> Command {
        let mut command = Command::new(binary());
        command
            .env_clear()
            .env("BATONLOG_AGENT", "bench")
            .env("BATONLOG_STORE", self.0.path().join("store"));
        command.current_dir(self.0.path()).args(line.split(' ')).stderr(Stdio::null());
        command
    }
}

impl Drop for Ended {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// The `dist` build, unless `BATONLOG_BINARY` names another to compare it with.
pub fn binary() -> PathBuf {
    std::env::var_os("BATONLOG_BINARY").map_or(env!("CARGO_BIN_EXE_batonlog").into(), PathBuf::from)
}

/// Runs a command that must succeed.
pub fn measure(command: &mut Command) -> Cost {
    let started = Instant::now();
    let (code, cost) = reap(command.stdout(Stdio::null()).spawn().unwrap(), started);
    assert_eq!(code, 0, "{command:?}");
    cost
}

/// Waits for a child, and returns its exit code and what it used.
pub fn reap(child: Child, started: Instant) -> (i32, Cost) {
    let mut status = 0;
    // SAFETY: all zeroes are a valid `rusage`, and the child has not been waited for.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        assert!(
            libc::wait4(child.id() as i32, &mut status, 0, &mut usage) > 0
                && libc::WIFEXITED(status)
        );
        usage
    };
    let ms = |time: libc::timeval| time.tv_sec as f64 * 1e3 + time.tv_usec as f64 / 1e3;
    let resident_unit = if cfg!(target_os = "macos") { 1.0 } else { 1024.0 };
    let cost = Cost {
        wall_ms: started.elapsed().as_secs_f64() * 1e3,
        cpu_ms: ms(usage.ru_utime) + ms(usage.ru_stime),
        resident_mb: usage.ru_maxrss as f64 * resident_unit / 1e6,
    };
    (libc::WEXITSTATUS(status), cost)
}

/// Runs each maker's command so many times a round, in an order that differs from round to round.
/// So whatever else the machine does, and whatever one command leaves behind, falls on all alike.
/// One more round comes first, and does not count.
pub fn in_shuffled_turns<const N: usize>(
    rounds: usize,
    makers: [(usize, &mut dyn FnMut() -> Command); N],
) -> [Vec<Cost>; N] {
    let mut turns: Vec<_> = (0..N).flat_map(|maker| vec![maker; makers[maker].0]).collect();
    let (mut costs, mut random) = ([const { Vec::new() }; N], fastrand::Rng::with_seed(1));
    for round in 0..=rounds {
        random.shuffle(&mut turns);
        for &maker in &turns {
            costs[maker].extend(Some(measure(&mut makers[maker].1())).filter(|_| round > 0));
        }
    }
    costs
}

/// The output of a command that must succeed.
pub fn printed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

pub fn percentile(values: impl IntoIterator<Item = f64>, percent: usize) -> f64 {
    let mut values: Vec<f64> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    values[(values.len() - 1) * percent / 100]
}

pub fn median_ms(costs: &[Cost]) -> f64 {
    percentile(costs.iter().map(|cost| cost.wall_ms), 50)
}
