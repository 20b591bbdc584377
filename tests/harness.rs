//! A world of its own for each test: no inherited environment, git settings or store.

use std::{
    cell::Cell,
    collections::BTreeMap,
    ffi::OsString,
    fs,
    io::{BufRead, BufReader, Read, Write},
    os::unix::{ffi::OsStringExt, fs::PermissionsExt, process::CommandExt},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    sync::{Mutex, mpsc},
    thread,
    time::{Duration, Instant},
};

use serde_json::Value;
use tempfile::TempDir;

use crate::{
    hub_process::{Hub, token},
    postgres_server,
};

pub const BINARY: &str = env!("CARGO_BIN_EXE_batonlog");
/// Far longer than anything takes, so that only a hang reaches it.
pub const DEADLINE: Duration = Duration::from_secs(60);

pub struct World {
    _dir: TempDir,
    pub root: PathBuf,
    pub store: PathBuf,
    /// The store that is opened: `store`, or a schema in PostgreSQL.
    backing: OsString,
    hub: Option<Hub>,
    tokens: Mutex<BTreeMap<String, String>>,
}

/// How a world's agents reach their log.
#[derive(Clone, Copy, Default)]
pub struct Way {
    pub uses_postgres: bool,
    pub uses_hub: bool,
}

thread_local! {
    /// For the worlds that this test makes.
    pub static WAY: Cell<Way> = Cell::default();
}

/// An agent's shell: its environment and its directory.
#[derive(Clone)]
pub struct Shell {
    pub dir: PathBuf,
    env: BTreeMap<String, OsString>,
}

#[derive(Debug)]
pub struct Output {
    pub line: String,
    pub code: Option<i32>,
    pub bytes: Vec<u8>,
    pub stdout: String,
    pub stderr: String,
}

/// A process that is ended when the test lets go of it.
pub struct Running {
    line: String,
    pub child: Child,
}

impl World {
    pub fn new() -> Self {
        let dir = tempfile::tempdir().unwrap();
        let root = dir.path().canonicalize().unwrap();
        for name in ["home", "tmp"] {
            fs::create_dir(root.join(name)).unwrap();
        }
        let config = "[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n[gc]\nauto = 0\n[maintenance]\nauto = false\n";
        fs::write(root.join("home/.gitconfig"), config).unwrap();
        let (store, way) = (root.join("store"), WAY.get());
        let backing = if way.uses_postgres {
            postgres_server::shared().new_log().into()
        } else {
            store.clone().into()
        };
        let mut world =
            Self { _dir: dir, store, root, backing, hub: None, tokens: Mutex::default() };
        world.hub = way.uses_hub.then(|| Hub::start(&world.beside_store(""), ""));
        world
    }

    /// Through a hub, each name gets an admin's token, since without one anybody may force.
    pub fn agent(&self, name: &str) -> Shell {
        let (shell, mut tokens) = (self.beside_store(name), self.tokens.lock().unwrap());
        let Some(hub) = self.hub.as_ref().filter(|_| !name.is_empty()) else { return shell };
        let token = tokens.entry(name.to_owned()).or_insert_with(|| token(&shell, name, "admin"));
        hub.client(&shell, token).env("BATONLOG_AGENT", name)
    }

    fn beside_store(&self, name: &str) -> Shell {
        let env = [
            ("PATH", std::env::var_os("PATH").unwrap()),
            ("HOME", self.root.join("home").into()),
            ("TMPDIR", self.root.join("tmp").into()),
            ("USER", "login".into()),
            ("GIT_CONFIG_NOSYSTEM", "1".into()),
            ("BATONLOG_STORE", self.backing.clone()),
            ("BATONLOG_AGENT", name.into()),
        ];
        Shell {
            dir: self.root.clone(),
            env: env.into_iter().map(|(name, value)| (name.to_owned(), value)).collect(),
        }
    }

    /// The requester `req` and the worker `wrk`, outside any checkout.
    pub fn pair(&self) -> (Shell, Shell) {
        (self.agent("req"), self.agent("wrk"))
    }

    /// `req` in a new repository `shop` with one commit of what `setup` makes, and `wrk` in a clone.
    pub fn checkouts(&self, setup: &str) -> (Shell, Shell) {
        let (req, wrk) = self.pair();
        req.sh(&format!("git init -q shop && cd shop && {setup}\ngit add -A && git commit -qm base && git clone -q . ../clone"));
        (req.cd("shop"), wrk.cd("clone"))
    }

    pub fn database(&self) -> rusqlite::Connection {
        let connection = rusqlite::Connection::open(self.store.join("batonlog.sqlite3")).unwrap();
        connection.busy_timeout(DEADLINE).unwrap();
        connection
    }

    /// Changes the database as somebody would who has first removed its guards.
    pub fn tamper(&self, sql: &str) {
        let database = self.database();
        database
            .set_db_config(rusqlite::config::DbConfig::SQLITE_DBCONFIG_ENABLE_TRIGGER, false)
            .unwrap();
        database.execute_batch(sql).unwrap();
    }

    pub fn events(&self) -> Vec<Value> {
        self.agent("auditor").json("event list --limit 10000")["events"].as_array().unwrap().clone()
    }

    pub fn await_listening(&self, name: &str, listening: bool) {
        eventually(&format!("{name} listening is {listening}"), || {
            let agents = self.agent("auditor").run("agents --json");
            let is_it = |agent: &Value| agent["name"] == name && agent["listening"] == listening;
            agents.code == Some(0) && agents.json()["agents"].as_array().unwrap().iter().any(is_it)
        });
    }
}

impl Shell {
    pub fn cd(&self, dir: impl AsRef<Path>) -> Self {
        Self { dir: self.dir.join(dir), ..self.clone() }
    }

    pub fn env(&self, name: &str, value: impl Into<OsString>) -> Self {
        let mut shell = self.clone();
        shell.env.insert(name.to_owned(), value.into());
        shell
    }

    /// The same shell on a machine whose clock is this far ahead.
    pub fn minutes_later(&self, minutes: i64) -> Self {
        self.env("BATONLOG_CLOCK_OFFSET_MS", (minutes * 60_000).to_string())
    }

    pub fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(&self.env).current_dir(&self.dir);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// Starts `batonlog` with the words of `line`, split as a shell would.
    pub fn spawn(&self, line: &str) -> Running {
        let child = self.program(BINARY).args(shlex::split(line).unwrap()).spawn().unwrap();
        Running { line: line.to_owned(), child }
    }

    /// Like `spawn`, with hang-ups ignored (as by `nohup`) or not, however the tests were started.
    pub fn spawn_with_hang_ups(&self, line: &str, action: libc::sighandler_t) -> Running {
        let mut command = self.program(BINARY);
        // SAFETY: `signal` may be called between fork and exec.
        unsafe {
            command.pre_exec(move || {
                libc::signal(libc::SIGHUP, action);
                Ok(())
            });
        }
        let child = command.args(shlex::split(line).unwrap()).spawn().unwrap();
        Running { line: line.to_owned(), child }
    }

    pub fn run(&self, line: &str) -> Output {
        self.spawn(line).finish()
    }

    pub fn run_with(&self, line: &str, stdin: &[u8]) -> Output {
        let mut running = self.spawn(line);
        running.feed(stdin);
        running.finish()
    }

    #[track_caller]
    pub fn ok(&self, line: &str) -> String {
        self.run(line).exits(0).stdout
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        self.run(&format!("--json {line}")).exits(0).json()
    }

    /// Checks the exit code and the error's code, and returns the error.
    #[track_caller]
    pub fn fails(&self, line: &str, exit: i32, code: &str) -> Value {
        self.run(&format!("--json {line}")).failed_with(exit, code)
    }

    /// Creates a task for `wrk`, unless `options` name another addressee.
    #[track_caller]
    pub fn create(&self, options: &str) -> Value {
        let to = if options.contains("--to-agent") { "" } else { "--to-agent wrk" };
        self.json(&format!("task create --goal 'Do it' --done 'It is done' {to} {options}"))
    }

    pub fn state(&self, task: u64) -> String {
        text(&self.json(&format!("task get {task}"))["state"])
    }

    /// The inbox's items, as in `claim 1, review 2`.
    pub fn inbox(&self) -> String {
        let inbox = self.json("inbox");
        let item = |item: &Value| format!("{} {}", text(&item["action"]), item["task"]["number"]);
        inbox["items"].as_array().unwrap().iter().map(item).collect::<Vec<_>>().join(", ")
    }

    /// The effects in a task's history.
    pub fn effects(&self, task: u64) -> String {
        column(&self.json(&format!("task history {task}"))["events"], "effect")
    }

    /// Starts a shell script, in which `batonlog` is the binary under test.
    pub fn spawn_sh(&self, script: &str) -> Running {
        let mut path = OsString::from(Path::new(BINARY).parent().unwrap());
        path.extend([":".as_ref(), &*self.env["PATH"]]);
        let child =
            self.env("PATH", path).program("/bin/sh").args(["-ec", script]).spawn().unwrap();
        Running { line: script.to_owned(), child }
    }

    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        self.spawn_sh(script).finish().exits(0).stdout.trim_end().to_owned()
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.dir.join(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.dir.join(name)).unwrap()
    }

    /// Every file, link and directory below this one, with its mode and bytes.
    pub fn files(&self, with_git: bool) -> BTreeMap<PathBuf, (u32, Vec<u8>)> {
        let (mut found, mut todo) = (BTreeMap::new(), vec![self.dir.clone()]);
        while let Some(dir) = todo.pop() {
            for path in fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path()) {
                let about = path.symlink_metadata().unwrap();
                let bytes = if !with_git && path.ends_with(".git") {
                    continue;
                } else if about.is_symlink() {
                    fs::read_link(&path).unwrap().into_os_string().into_vec()
                } else if about.is_dir() {
                    todo.push(path.clone());
                    Vec::new()
                } else {
                    fs::read(&path).unwrap()
                };
                found.insert(
                    path.strip_prefix(&self.dir).unwrap().to_owned(),
                    (about.permissions().mode(), bytes),
                );
            }
        }
        found
    }
}

impl Running {
    pub fn feed(&mut self, stdin: &[u8]) {
        // It may rightly stop reading early.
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

/// A JSON value as bare text, with `-` for null.
pub fn text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Null => "-".to_owned(),
        other => other.to_string(),
    }
}

/// One field of each item in a list, parted by spaces.
pub fn column(list: &Value, field: &str) -> String {
    list.as_array().unwrap().iter().map(|item| text(&item[field])).collect::<Vec<_>>().join(" ")
}

/// Some fields of one object, parted by spaces.
pub fn row(object: &Value, fields: &str) -> String {
    let field = |name| text(object.get(name).unwrap_or_else(|| panic!("no {name} in {object}")));
    fields.split(' ').map(field).collect::<Vec<_>>().join(" ")
}

#[track_caller]
pub fn assert_has(found: impl ToString, wanted: &str) {
    let found = found.to_string();
    assert!(found.contains(wanted), "no {wanted:?} in {found}");
}

#[track_caller]
pub fn eventually(what: &str, mut is_so: impl FnMut() -> bool) {
    let started = Instant::now();
    while !is_so() {
        assert!(started.elapsed() < DEADLINE, "never happened: {what}");
        thread::sleep(Duration::from_millis(2));
    }
}
