//! Delivering, applying and checking a patch in a large repository.

use std::{fs, process::Command, time::SystemTime};

use crate::support::{Cost, Report, Scratch, measure, median_ms};

const FILES: usize = 50_000;
const ROUNDS: usize = 15;

pub fn large_repository(report: &mut Report) -> Result<(), String> {
    let scratch = Scratch::new();
    let root = scratch.0.path();
    let place = |mut command: Command, dir: &str| {
        command.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", root);
        command.env("BATONLOG_STORE", root.join("store")).env("BATONLOG_AGENT", "bench");
        measure(command.current_dir(root.join(dir)))
    };
    let git = |dir: &str, line: &str| {
        let mut command = Command::new("git");
        command.args(line.split(' '));
        place(command, dir)
    };
    let ours = |dir: &str, line: &str| place(scratch.batonlog(line), dir);
    let path =
        |file: usize| format!("crate-{}/module-{}/file-{file}.rs", file / 1000, file / 25 % 40);
    let write = |dir: &str, file: usize, text: String| {
        let path = root.join(dir).join(path(file));
        fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(path, text)).unwrap();
    };
    fs::write(
        root.join(".gitconfig"),
        "[user]\nname = bench\nemail = bench@invalid\n[gc]\nauto = 0\n",
    )
    .unwrap();
    (0..FILES).for_each(|file| write("shop", file, format!("// {file}\n").repeat(20)));
    for line in
        ["init -q -b main", "add -A", "commit -qm base", "repack -adq", "clone -q . ../clone"]
    {
        git("shop", line);
    }
    // Git rereads any file that is as new as its index, so let the files age first.
    std::thread::sleep(std::time::Duration::from_secs(2));
    ["shop", "clone"].iter().for_each(|dir| _ = git(dir, "status -s"));
    measure(&mut Command::new("sync"));

    let mut costs = [const { Vec::new() }; 3];
    for round in 1..=ROUNDS {
        ours("shop", "task create --to-agent bench --goal g --done d");
        // Nine edits and a new file. From the second round on, the requester has changes of its own.
        let files = (0..10).map(|place| (place + 1) * FILES / 10 + round);
        files.for_each(|file| write("clone", file, format!("round {round}\n")));
        costs[0].push(git("clone", "status -s"));
        costs[1].push(ours("clone", &format!("task submit {round}")));
        costs[2].push(ours("shop", &format!("task apply {round}")));
        for line in ["checkout -q .", "clean -fdq"] {
            git("clone", line);
        }
    }
    let [status, submit, apply] = costs.map(|costs| median_ms(&costs));
    report.figure("git status, in 50,000 files", status, "ms");
    report.at_most("task submit, against that", submit / status, "times", 3.0);
    report.at_most("task apply, against that", apply / status, "times", 3.0);

    // The check does nothing and has no set-up, so its time is that of its worktree and its sandbox.
    fs::write(root.join("shop/batonlog.toml"), "[[check]]\nrun = 'true'\n").unwrap();
    let mut costs = [const { Vec::new() }; 3];
    for round in 0..=ROUNDS {
        ours("shop", "task create --to-agent bench --goal g --done d");
        let work = "work --once --repo . --accept-from bench --runner command -- sh -c";
        let (mut command, started) = (scratch.batonlog(work), root.join("started"));
        command.arg(format!("touch {}; echo {round} > {}", started.display(), path(round)));
        let began_at = SystemTime::now();
        let whole = place(command, "shop");
        let started_at = started.metadata().and_then(|file| file.modified()).unwrap();
        let wall_ms = started_at.duration_since(began_at).unwrap().as_secs_f64() * 1000.0;
        let verify = ours("shop", &format!("task verify {}", ROUNDS + round + 1));
        // The first round makes the worktrees.
        if round == 0 {
            report.figure(
                "from the start of work to its agent's, in a new worktree",
                wall_ms,
                "ms",
            );
            measure(&mut Command::new("sync"));
            continue;
        }
        costs[0].push(git("clone", "status -s"));
        costs[1].push(Cost { wall_ms, ..whole });
        costs[2].push(verify);
    }
    let [status, work, verify] = costs.map(|costs| median_ms(&costs));
    report.at_most("the same in a reused one, against git status", work / status, "times", 3.0);
    report.figure("all of task verify in a reused one, against that", verify / status, "times");
    Ok(())
}
