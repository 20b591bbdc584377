//! A child process, and what it printed.

use std::{
    io::{BufRead, BufReader, Read, Write},
    process::Child,
    sync::mpsc,
    thread,
};

use serde_json::Value;

use super::{assertions::DEADLINE, json::text};

#[derive(Debug)]
pub struct Output {
    pub line: String,
    pub code: Option<i32>,
    pub bytes: Vec<u8>,
    pub stdout: String,
    pub stderr: String,
}

/// A child process, which is killed when this is dropped.
pub struct Running {
    pub(super) line: String,
    pub child: Child,
}

impl Running {
    pub fn feed(&mut self, stdin: &[u8]) {
        // The process may exit before it has read everything.
        let _ = self.child.stdin.take().unwrap().write_all(stdin);
    }

    /// Its stdout, one JSON line at a time.
    pub fn lines(&mut self) -> impl Iterator<Item = Value> + use<> {
        let (send, lines) = mpsc::channel();
        let stdout = BufReader::new(self.child.stdout.take().unwrap());
        thread::spawn(move || {
            stdout.lines().map_while(Result::ok).try_for_each(|line| send.send(line))
        });
        std::iter::from_fn(move || {
            Some(serde_json::from_str(&lines.recv_timeout(DEADLINE).unwrap()).unwrap())
        })
    }

    #[cfg(not(unix))]
    pub fn signal(&self, _signal: i32) {
        super::needs_unix("signals");
    }

    #[cfg(unix)]
    pub fn signal(&self, signal: i32) {
        // SAFETY: this only sends a signal to a child that has not been waited for.
        assert_eq!(unsafe { libc::kill(self.child.id() as i32, signal) }, 0);
    }

    pub fn finish(mut self) -> Output {
        fn drain(pipe: Option<impl Read + Send + 'static>) -> mpsc::Receiver<Vec<u8>> {
            let (send, bytes) = mpsc::channel();
            thread::spawn(move || {
                let mut all = Vec::new();
                pipe.map(|mut pipe| pipe.read_to_end(&mut all).unwrap());
                send.send(all)
            });
            bytes
        }
        drop(self.child.stdin.take());
        let pipes = [drain(self.child.stdout.take()), drain(self.child.stderr.take())];
        let [bytes, stderr] = pipes.map(|pipe| {
            pipe.recv_timeout(DEADLINE).unwrap_or_else(|_| panic!("{} hangs", self.line))
        });
        let [stdout, stderr] =
            [&bytes, &stderr].map(|bytes| String::from_utf8_lossy(bytes).into_owned());
        assert!(!stderr.contains("panicked at"), "{}: {stderr}", self.line);
        Output {
            line: self.line.clone(),
            code: self.child.wait().unwrap().code(),
            bytes,
            stdout,
            stderr,
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

impl Output {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}\n{}{}", self.line, self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|cause| panic!("{cause}: {self:?}"))
    }

    #[track_caller]
    pub fn failed_with(self, exit: i32, code: &str) -> Value {
        let error = self.json();
        assert_eq!(
            (self.code, &*text(&error["code"])),
            (Some(exit), code),
            "{}: {error}",
            self.line
        );
        assert!(!text(&error["hint"]).is_empty() && !text(&error["error"]).is_empty(), "{error}");
        error
    }
}
