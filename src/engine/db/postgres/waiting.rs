//! Waiting on a log in PostgreSQL, and recording which agents are waiting.
//!
//! Each waiter has a row in `presence` with the id of its server process. It counts as listening
//! while that process is alive and the row is recent. The row stays afterwards, to say when the
//! agent was last seen.

use std::time::{Duration, Instant};

use super::database::{NOW_MS, Postgres};
use crate::{
    domain::{Agent, Timestamp, error::Result},
    engine::db::interface::{
        Db, HEARTBEAT, HEARTBEAT_TIMEOUT, Presence, PresenceGuard, Row, Subscription, Value,
    },
};

const POLL: Duration = Duration::from_secs(1);
/// The process id that is stored for a waiter that has left.
const NOBODY: i64 = 0;

pub struct Listener<'a>(pub &'a Postgres);

pub struct Rows<'a> {
    pub db: &'a Postgres,
    pub agents: Vec<Agent>,
    pub heartbeat_at: Instant,
}

impl Subscription for Listener<'_> {
    fn wait(&mut self, longest: Duration) -> Result<()> {
        self.0.connection.borrow().wait_for_wakeup(longest.min(POLL));
        Ok(())
    }
}

impl PresenceGuard for Rows<'_> {
    fn take(&mut self, agent: &Agent) {
        self.agents.push(agent.clone());
        self.record(std::slice::from_ref(agent), "pg_backend_pid()");
    }

    fn leave(&mut self, agent: &Agent) {
        self.agents.retain(|listed| listed != agent);
        self.record(std::slice::from_ref(agent), &NOBODY.to_string());
    }

    fn heartbeat(&mut self) {
        if !self.agents.is_empty() && self.heartbeat_at.elapsed() >= HEARTBEAT {
            self.record(&self.agents, "pg_backend_pid()");
            self.heartbeat_at = Instant::now();
        }
    }
}

impl Rows<'_> {
    /// Updates the agents' rows. Errors are ignored: an agent that cannot write to the store can
    /// still wait, but is not listed.
    fn record(&self, agents: &[Agent], pid: &str) {
        let forget = format!(
            "DELETE FROM presence WHERE agent = ?1 AND (pid = pg_backend_pid() OR seen_at < {NOW_MS} - {})",
            HEARTBEAT_TIMEOUT.as_millis()
        );
        let add = format!(
            "INSERT INTO presence (agent, pid, seen_at) VALUES (?1, {pid}, {NOW_MS}) \
             ON CONFLICT (agent, pid) DO UPDATE SET seen_at = excluded.seen_at"
        );
        let recorded =
            self.db.begin(&["BEGIN", "SET LOCAL synchronous_commit = off"]).and_then(|()| {
                let mut connection = self.db.connection.borrow_mut();
                for agent in agents {
                    [&forget, &add]
                        .iter()
                        .try_for_each(|sql| connection.execute(sql, &[Value::Text(agent)]))?;
                }
                connection.query("COMMIT", &[])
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

pub fn presence(db: &Postgres, only: Option<&Agent>) -> Result<Vec<Presence>> {
    let query = format!(
        "SELECT agent, max(seen_at), count(*) FILTER (WHERE pid <> {NOBODY} AND seen_at > {NOW_MS} - {} \
         AND EXISTS (SELECT FROM pg_stat_get_activity(presence.pid))) \
         FROM presence WHERE agent = coalesce(?1, agent) GROUP BY agent",
        HEARTBEAT_TIMEOUT.as_millis()
    );
    let rows = db
        .connection
        .borrow_mut()
        .query(&query, &[only.map_or(Value::Null, |agent| Value::Text(agent))])?;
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
