//! An isolated directory and log for each test, with no inherited environment or git settings.

use std::{collections::BTreeMap, ffi::OsString, fs, path::PathBuf, sync::Mutex};

use serde_json::Value;
use tempfile::TempDir;

use super::{
    assertions::{DEADLINE, eventually},
    backend::Backend,
    hub::{Hub, token},
    pgbouncer, postgres_server,
    shell::Shell,
    test_case::use_backend,
};

const GIT_CONFIG: &str = "[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n[gc]\nauto = 0\n[maintenance]\nauto = false\n";

pub struct World {
    /// Declared before the directory, so that the hub stops before its files are removed.
    hub: Option<Hub>,
    _dir: TempDir,
    pub backend: Backend,
    pub root: PathBuf,
    /// The SQLite store's directory. Nothing creates it on a backend that uses PostgreSQL.
    pub store: PathBuf,
    /// What opens the database directly: `store`, or the URL of a schema in PostgreSQL.
    pub location: OsString,
    /// The hub's tokens that have been made so far, by agent and role.
    tokens: Mutex<BTreeMap<(String, &'static str), String>>,
}

impl World {
    /// A new world on the backend that the current test runs on.
    pub fn new() -> Self {
        let dir = tempfile::tempdir().unwrap();
        let root = dunce::canonicalize(dir.path()).unwrap();
        for name in ["home", "tmp"] {
            fs::create_dir(root.join(name)).unwrap();
        }
        fs::write(root.join("home/.gitconfig"), GIT_CONFIG).unwrap();
        let (store, backend) = (root.join("store"), use_backend());
        let location = if backend.uses_postgres() {
            let url = postgres_server::shared().new_log();
            let is_pooled = std::env::var_os("BATONLOG_TEST_PGBOUNCER").is_some();
            if is_pooled { pgbouncer::shared().url(&url) } else { url }.into()
        } else {
            store.clone().into()
        };
        let tokens = Mutex::default();
        let mut world = Self { hub: None, _dir: dir, backend, root, store, location, tokens };
        world.hub = backend.uses_hub().then(|| Hub::start(&world.unnamed(), ""));
        world
    }

    /// The shell of the agent `name`. Through a hub it has a token of the role `agent`.
    pub fn agent(&self, name: &str) -> Shell {
        assert!(!name.is_empty(), "use `World::unnamed`");
        self.signed_in(&self.unnamed().env("BATONLOG_AGENT", name), "agent")
    }

    /// The same agent in the same directory, with an admin's token if it goes through a hub.
    ///
    /// A hub asks for one for `--force`, `redact`, `import`, `rebuild`, `backup` and `token`.
    pub fn as_admin(&self, shell: &Shell) -> Shell {
        self.signed_in(shell, "admin")
    }

    /// Another agent in the directory and environment of `shell`.
    pub fn as_agent(&self, name: &str, shell: &Shell) -> Shell {
        self.signed_in(&shell.env("BATONLOG_AGENT", name), "agent")
    }

    /// A shell with no agent's name. It has no token, so it opens the database without the hub.
    pub fn unnamed(&self) -> Shell {
        let env = [
            ("PATH", std::env::var_os("PATH").unwrap()),
            ("HOME", self.root.join("home").into()),
            ("TMPDIR", self.root.join("tmp").into()),
            ("USER", "login".into()),
            ("GIT_CONFIG_NOSYSTEM", "1".into()),
            ("BATONLOG_STORE", self.location.clone()),
            ("BATONLOG_AGENT", "".into()),
        ];
        // Windows has its own names for those directories, and its sockets need SYSTEMROOT.
        let on_windows = [
            ("USERPROFILE", self.root.join("home").into()),
            ("LOCALAPPDATA", self.root.join("home").into()),
            ("TMP", self.root.join("tmp").into()),
            ("SYSTEMROOT", std::env::var_os("SYSTEMROOT").unwrap_or_default()),
        ];
        let env = env.into_iter().chain(on_windows.into_iter().filter(|_| cfg!(windows)));
        Shell::new(self.root.clone(), env)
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

    #[track_caller]
    pub fn database(&self) -> rusqlite::Connection {
        assert_eq!(self.backend, Backend::Sqlite, "mark a test that opens SQLite with `only`");
        let connection = rusqlite::Connection::open(self.store.join("batonlog.sqlite3")).unwrap();
        connection.busy_timeout(DEADLINE).unwrap();
        connection
    }

    /// Changes the SQLite database with its append-only triggers turned off.
    #[track_caller]
    pub fn tamper(&self, sql: &str) {
        let database = self.database();
        database
            .set_db_config(rusqlite::config::DbConfig::SQLITE_DBCONFIG_ENABLE_TRIGGER, false)
            .unwrap();
        database.execute_batch(sql).unwrap();
    }

    /// Runs SQL on the log's own tables, in either database.
    #[track_caller]
    pub fn sql(&self, sql: &str) {
        if !self.backend.uses_postgres() {
            let direct = rusqlite::Connection::open(self.store.join("batonlog.sqlite3")).unwrap();
            return direct.execute_batch(sql).unwrap();
        }
        let schema = self.location.to_str().unwrap().rsplit_once('=').unwrap().1;
        postgres_server::shared().sql(&format!("SET search_path = {schema}; {sql}")).unwrap();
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

    fn signed_in(&self, shell: &Shell, role: &'static str) -> Shell {
        let Some(hub) = &self.hub else { return shell.clone() };
        let (name, mut tokens) = (shell.agent_name(), self.tokens.lock().unwrap());
        let make = || token(&self.unnamed(), name, role);
        let token = tokens.entry((name.to_owned(), role)).or_insert_with(make);
        hub.client(shell, token).env("BATONLOG_AGENT", name)
    }
}
