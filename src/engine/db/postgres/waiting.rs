//! Waiting on a log in PostgreSQL, and recording which agents are waiting.
//!
//! Each waiter has a row in `presence` with the id of its server process. It counts as listening
//! while that process is alive and the row is recent. The row stays afterwards, to say when the
//! agent was last seen.
//!
//! Behind a pooler a waiter has no server process of its own. Its row has a random negative number
//! instead, and only has to be recent.

use std::{
    sync::LazyLock,
    time::{Duration, Instant},
};

use tokio::sync::watch;

use super::database::{NOW_MS, Postgres};
use crate::{
    domain::{Agent, Timestamp, error::Result},
    engine::db::interface::{
        Db, HEARTBEAT, HEARTBEAT_TIMEOUT, Presence, PresenceGuard, Row, Subscription, Value,
    },
};

const POLL: Duration = Duration::from_secs(1);
const POLL_WITHOUT_LISTEN: Duration = Duration::from_millis(250);
/// The process id that is stored for a waiter that has left.
const NOBODY: i64 = 0;

/// This process's own commits. They wake a hub's subscribers at once, even where `LISTEN` cannot.
static OWN_COMMITS: LazyLock<watch::Sender<()>> = LazyLock::new(watch::Sender::default);

pub struct Listener<'a> {
    db: &'a Postgres,
    own_commits: watch::Receiver<()>,
}

pub struct Rows<'a> {
    db: &'a Postgres,
    /// An SQL expression for the `pid` of these rows.
    pid: String,
    agents: Vec<Agent>,
    heartbeat_at: Instant,
}

pub fn wake_this_process() {
    OWN_COMMITS.send_replace(());
}

impl<'a> Listener<'a> {
    pub fn new(db: &'a Postgres) -> Self {
        Self { db, own_commits: OWN_COMMITS.subscribe() }
    }
}

impl Subscription for Listener<'_> {
    fn wait(&mut self, longest: Duration) -> Result<()> {
        let connection = self.db.connection.borrow();
        match connection.has_own_session {
            true => connection.wait_for_wakeup(longest.min(POLL), std::future::pending::<()>()),
            false => {
                let longest = longest.min(POLL_WITHOUT_LISTEN);
                connection.wait_for_wakeup(longest, self.own_commits.changed());
            }
        }
        Ok(())
    }
}

impl PresenceGuard for Rows<'_> {
    fn take(&mut self, agent: &Agent) {
        self.agents.push(agent.clone());
        self.record(std::slice::from_ref(agent), &self.pid);
    }

    fn leave(&mut self, agent: &Agent) {
        self.agents.retain(|listed| listed != agent);
        self.record(std::slice::from_ref(agent), &NOBODY.to_string());
    }

    fn heartbeat(&mut self) {
        if !self.agents.is_empty() && self.heartbeat_at.elapsed() >= HEARTBEAT {
            self.record(&self.agents, &self.pid);
            self.heartbeat_at = Instant::now();
        }
    }
}

impl<'a> Rows<'a> {
    pub fn new(db: &'a Postgres) -> Self {
        let pid = match db.connection.borrow().has_own_session {
            true => "pg_backend_pid()".to_owned(),
            // `pg_stat_get_activity` takes -1 for every process.
            false => format!("-{}", 2 + ulid::Ulid::generate().random() % (1 << 30)),
        };
        Self { db, pid, agents: Vec::new(), heartbeat_at: Instant::now() }
    }

    /// Updates the agents' rows. Errors are ignored: an agent that cannot write to the store can
    /// still wait, but is not listed.
    fn record(&self, agents: &[Agent], pid: &str) {
        let forget = format!(
            "DELETE FROM presence WHERE agent = ?1 AND (pid = {} OR seen_at < {NOW_MS} - {})",
            self.pid,
            HEARTBEAT_TIMEOUT.as_millis()
        );
        let add = format!(
            "INSERT INTO presence (agent, pid, seen_at) VALUES (?1, {pid}, {NOW_MS}) \
             ON CONFLICT (agent, pid) DO UPDATE SET seen_at = excluded.seen_at"
        );
        let recorded =
            self.db.begin("READ COMMITTED", "SET LOCAL synchronous_commit = off").and_then(|()| {
                let mut connection = self.db.connection.borrow_mut();
                for agent in agents {
                    [&forget, &add]
                        .iter()
                        .try_for_each(|sql| connection.execute(sql, &[Value::Text(agent)]))?;
                }
                connection.commit()
            });
        if recorded.is_err() {
            self.db.rollback();
        }
    }
}

impl Drop for Rows<'_> {
    fn drop(&mut self) {
        if !self.agents.is_empty() {
            self.record(&self.agents, &NOBODY.to_string());
        }
    }
}

pub fn presence(db: &Postgres, only: Option<&Agent>, most: usize) -> Result<Vec<Presence>> {
    let (operator, name) = only.map_or((">", ""), |agent| ("=", agent));
    let query = format!(
        "SELECT agent, max(seen_at), count(*) FILTER (WHERE pid <> {NOBODY} AND seen_at > {NOW_MS} - {} \
         AND (pid < 0 OR EXISTS (SELECT FROM pg_stat_get_activity(presence.pid)))) \
         FROM presence WHERE agent {operator} ?1 GROUP BY agent LIMIT ?2",
        HEARTBEAT_TIMEOUT.as_millis()
    );
    let rows = db.connection.borrow_mut().query(&query, &[name.into(), (most as u64).into()])?;
    let read = |row: &tokio_postgres::Row| match [0, 1, 2].map(|column| row.value(column).ok()) {
        [Some(Value::Text(agent)), Some(Value::Int(ms)), Some(Value::Int(waiters))] => {
            Some(Presence {
                agent: agent.parse().ok()?,
                listening: waiters > 0,
                seen_at: Timestamp::from_ms(ms)?,
            })
        }
        _ => None,
    };
    Ok(rows.iter().filter_map(read).collect())
}
