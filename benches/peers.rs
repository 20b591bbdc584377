//! The programs that batonlog is measured against. Their files are in scratch directories, and their
//! servers listen on loopback.

use std::{
    net::TcpStream,
    path::Path,
    process::{Command, Stdio},
    thread::sleep,
    time::Duration,
};

use crate::{
    postgres_server::{self, Server},
    support::{Ended, Scratch},
};

const MEMPALACE: &str = "mempalace==3.11.0";

pub struct MemPalace(Scratch);

pub struct Redis {
    pub port: String,
    _process: Ended,
    _dir: Scratch,
}

impl MemPalace {
    /// The first call installs MemPalace into an environment of its own under `target`.
    pub fn new() -> Result<Self, String> {
        let (place, program) = (Self::place(), Self::place().join("bin/mempalace"));
        let succeeds =
            |command: &mut Command| command.status().is_ok_and(|status| status.success());
        let is_installed = program.exists()
            || (succeeds(Command::new("python3").args(["-m", "venv"]).arg(place))
                && succeeds(
                    Command::new(place.join("bin/pip")).args(["install", "-q", MEMPALACE]),
                ));
        is_installed
            .then(|| Self(Scratch::new()))
            .ok_or(format!("{MEMPALACE} could not be installed"))
    }

    /// `mempalace` with the words of `line`, split at spaces.
    pub fn command(&self, line: &str) -> Command {
        let (mut command, dir) =
            (Command::new(Self::place().join("bin/mempalace")), self.0.0.path());
        command.env_clear().env("HOME", dir).current_dir(dir).stderr(Stdio::null());
        command.arg("--palace").arg(dir.join("palace")).args(line.split(' '));
        command
    }

    fn place() -> &'static Path {
        Path::new(concat!(env!("CARGO_TARGET_TMPDIR"), "/mempalace"))
    }
}

impl Redis {
    /// Starts a Redis server that flushes every write.
    pub fn new() -> Result<Self, String> {
        let (dir, port) = (Scratch::new(), postgres_server::lasting_port());
        let mut server = Command::new("redis-server");
        server.args("--bind 127.0.0.1 --appendonly yes --appendfsync always".split(' '));
        server.args(["--save", "", "--port", &port.to_string()]).current_dir(dir.0.path());
        let process =
            server.stdout(Stdio::null()).spawn().map_err(|_| "redis-server is not installed")?;
        let mut process = Ended(process);
        while TcpStream::connect(("127.0.0.1", port)).is_err() {
            assert!(process.0.try_wait().unwrap().is_none(), "redis-server has ended");
            sleep(Duration::from_millis(20));
        }
        Ok(Self { port: port.to_string(), _process: process, _dir: dir })
    }
}

/// A server that flushes every commit, with the tables `head` and `events`.
pub fn postgres() -> Result<Server, String> {
    if !postgres_server::is_installed() {
        return Err("PostgreSQL's server is not installed".to_owned());
    }
    let server = Server::new();
    let tables = "CREATE TABLE head (seq bigint); INSERT INTO head VALUES (0); \
                  CREATE TABLE events (seq bigint PRIMARY KEY, body text)";
    for sql in ["ALTER SYSTEM SET fsync = on", "SELECT pg_reload_conf()", tables] {
        server.sql(sql).unwrap();
    }
    assert_eq!(server.sql("SHOW fsync").unwrap(), "on");
    Ok(server)
}

/// The least that a log in PostgreSQL could do for one event.
pub const POSTGRES_APPEND: &str = "WITH next AS (UPDATE head SET seq = seq + 1 RETURNING seq) \
                                   INSERT INTO events SELECT seq, repeat('x', 500) FROM next";
