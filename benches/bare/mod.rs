//! Building and running the bare program, which links the same SQLite as batonlog and nothing else.

use std::{
    path::{Path, PathBuf},
    process::Command,
};

use rusqlite::Connection;

use crate::support::printed;

pub struct Bare {
    program: PathBuf,
    database: PathBuf,
}

impl Bare {
    pub fn new(dir: &Path) -> Self {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args("build --profile bench --example bare --message-format json".split(' '));
        let built = printed(cargo.current_dir(env!("CARGO_MANIFEST_DIR")));
        let program = built.lines().rev().find_map(|line| {
            let message: serde_json::Value = serde_json::from_str(line).ok()?;
            message["executable"].as_str().map(PathBuf::from)
        });
        let database = dir.join("bare.sqlite3");
        let schema =
            "PRAGMA journal_mode = WAL; CREATE TABLE events (seq INTEGER PRIMARY KEY, body TEXT)";
        Connection::open(&database).unwrap().execute_batch(schema).unwrap();
        Self { program: program.unwrap(), database }
    }

    /// The command that commits a row.
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.env_clear().arg(&self.database);
        command
    }
}
