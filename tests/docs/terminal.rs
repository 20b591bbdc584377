//! One shell that stays open, so that `cd`, `export` and `alias` last as they do for a person.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    os::unix::process::CommandExt,
    path::PathBuf,
    process::Child,
    sync::mpsc,
    thread,
};

use crate::support::*;

pub struct Terminal {
    shell: Child,
    codes: mpsc::Receiver<String>,
    /// Where the output of each script is kept.
    dir: PathBuf,
    scripts: usize,
}

impl Terminal {
    pub fn open(shell: &Shell, dir: PathBuf) -> Self {
        assert_declared(Prerequisite::Bash);
        let mut command = shell.program("bash");
        let mut shell = command.arg("--norc").process_group(0).spawn().expect("bash");
        let (send, codes) = mpsc::channel();
        let stdout = BufReader::new(shell.stdout.take().unwrap());
        thread::spawn(move || stdout.lines().map_while(Result::ok).try_for_each(|l| send.send(l)));
        let mut terminal = Self { shell, codes, dir, scripts: 0 };
        // If the test is killed, the shell's input ends, and it takes its own group with it.
        terminal.must("trap 'kill 0' EXIT; shopt -s expand_aliases");
        terminal
    }

    /// Runs one of the page's commands, and leaves the name of its output's file in `$SAID`.
    pub fn enter(&mut self, command: &str) {
        self.must(&format!("set -o pipefail; {command}"));
        self.must(&format!("set +o pipefail; SAID='{}'", self.output().display()));
    }

    /// Starts a command as if in another window, with `$SAID` as for `enter`. Returns its process id.
    pub fn start(&mut self, command: &str) -> String {
        let output = self.dir.join(format!("background-{}", self.scripts));
        let line = format!("SAID='{}'; {{ exec {command}\n}} > \"$SAID\" 2>&1 &", output.display());
        self.must(&format!("{line} echo $!")).trim().to_owned()
    }

    /// Runs each line of `script`, which must exit 0.
    pub fn must_each(&mut self, script: &str) {
        script
            .lines()
            .filter(|line| !line.trim().is_empty())
            .for_each(|line| drop(self.must(line)));
    }

    pub fn must(&mut self, script: &str) -> String {
        let (code, output) = self.run(script);
        assert_eq!(code, 0, "{script}\n{output}");
        output
    }

    /// The exit code, and stdout and stderr together.
    pub fn run(&mut self, script: &str) -> (i32, String) {
        self.scripts += 1;
        let file = self.output();
        let line = format!("{{ {script}\n}} < /dev/null > '{}' 2>&1; echo $?\n", file.display());
        self.shell.stdin.as_ref().unwrap().write_all(line.as_bytes()).unwrap();
        let code = self.codes.recv_timeout(DEADLINE);
        let output = String::from_utf8_lossy(&fs::read(file).unwrap_or_default()).into_owned();
        let code = code.unwrap_or_else(|cause| panic!("{script}\nhas no end: {cause}\n{output}"));
        (code.parse().unwrap(), output)
    }

    fn output(&self) -> PathBuf {
        self.dir.join(format!("output-{}", self.scripts))
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        // SAFETY: this only signals the group of a child that has not been waited for.
        unsafe { libc::kill(-(self.shell.id() as i32), libc::SIGKILL) };
        let _ = self.shell.wait();
    }
}
