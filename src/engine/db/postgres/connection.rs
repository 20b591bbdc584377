//! A blocking wrapper around one asynchronous connection. Statements that return no rows are queued
//! until a query needs rows, and then all are sent in one round trip.
//!
//! `execute` and `query` prepare their statements, so they may be used only inside a transaction.

use std::{
    collections::HashMap,
    future::poll_fn,
    pin::pin,
    sync::{Arc, Mutex, PoisonError},
    task::Poll,
    time::{Duration, Instant},
};

use futures_util::future::{maybe_done, select};
use tokio::{runtime::Runtime, sync::Notify, time::timeout};
use tokio_postgres::{
    AsyncMessage, Client, SimpleQueryMessage, SimpleQueryRow, Statement, error::Severity,
    types::Type,
};

use super::{
    explain::explain,
    gathered_rows::{GatheredRows, Parameter, parameter},
    pooler, tls,
    url::{PostgresUrl, SILENCE_LIMIT},
};
use crate::{
    domain::error::{Code, Error, Result},
    engine::db::interface::{Row, Value},
};

const MOST_QUEUED: usize = 512;
const MOST_QUEUED_BYTES: usize = 4 << 20;
/// Filters make queries of many shapes, and each takes memory on the server.
const MOST_PREPARED: usize = 256;

pub struct Connection {
    client: Client,
    runtime: Runtime,
    /// Signalled for each notification from the server, and when the connection ends.
    wakeup: Arc<Notify>,
    warning: Arc<Mutex<Option<String>>>,
    /// How long the server may take to answer. After that, the connection counts as lost.
    pub limit: Option<Duration>,
    /// The same, as a time that holds for every statement.
    pub deadline: Option<Instant>,
    /// Whether every transaction runs in the same session of the server. If not, nothing may outlast a
    /// transaction.
    pub has_own_session: bool,
    is_lost: bool,
    store: String,
    prepared: HashMap<String, Statement>,
    queued: Vec<(Statement, Vec<Parameter>)>,
    /// Inserts that come after the queued statements.
    gathered: Vec<GatheredRows>,
    queued_bytes: usize,
    /// The first failure of this transaction.
    pub failure: Option<Error>,
}

impl Connection {
    pub fn connect(url: &PostgresUrl, deadline: Option<Instant>) -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(|cause| Error::io("connect to PostgreSQL", &cause))?;
        let connector = tls::connector(&url.tls)?;
        let mut failures = Vec::new();
        let mut connected = None;
        for host in &url.hosts {
            // The driver's timeout covers only opening the socket, and not a server that accepts
            // and then never answers.
            let limit = host
                .get_connect_timeout()
                .map_or(Duration::MAX, |limit| *limit * host.get_hosts().len().max(1) as u32);
            let limit = limit.min(time_left(deadline).unwrap_or(limit));
            match runtime.block_on(async { timeout(limit, host.connect(connector.clone())).await })
            {
                Ok(Ok(opened)) => {
                    connected = Some(opened);
                    break;
                }
                Ok(Err(cause)) => failures.push(explain(&cause, &url.shown)),
                Err(_) => failures.push(no_answer(&url.shown)),
            }
        }
        let Some((client, mut connection)) = connected else {
            // Prefer the error from a host that refused us, which is more useful than one from a
            // host that is down.
            return Err(failures
                .into_iter()
                .min_by_key(Error::is_outage)
                .unwrap_or_else(|| no_answer(&url.shown)));
        };
        let warning = Arc::<Mutex<_>>::default();
        let task_warning = warning.clone();
        let wakeup = Arc::new(Notify::new());
        let task_wakeup = wakeup.clone();
        runtime.spawn(async move {
            while let Some(Ok(message)) = poll_fn(|context| connection.poll_message(context)).await
            {
                match message {
                    AsyncMessage::Notice(notice)
                        if notice.parsed_severity() != Some(Severity::Warning) => {}
                    AsyncMessage::Notice(notice) => {
                        *task_warning.lock().unwrap_or_else(PoisonError::into_inner) =
                            Some(notice.message().to_owned())
                    }
                    _ => task_wakeup.notify_one(),
                }
            }
            task_wakeup.notify_one();
        });
        let (prepared, queued) = Default::default();
        let mut connection = Self {
            client,
            runtime,
            wakeup,
            warning,
            limit: Some(SILENCE_LIMIT),
            deadline,
            has_own_session: false,
            is_lost: false,
            store: url.shown.clone(),
            prepared,
            queued,
            gathered: Vec::new(),
            queued_bytes: 0,
            failure: None,
        };
        connection.has_own_session = match url.is_session_pooled {
            Some(stated) => stated,
            None => connection.reaches_server_directly()?,
        };
        Ok(connection)
    }

    fn reaches_server_directly(&mut self) -> Result<bool> {
        let announced = self.runtime.block_on(pooler::announced_pid(&self.client));
        let rows = self.script_rows("SELECT pg_backend_pid()")?;
        Ok(announced.is_some()
            && rows.first().and_then(|row| row.get(0)?.parse().ok()) == announced)
    }

    /// Queues a statement. If it fails, the error comes from whichever call sends it.
    pub fn execute(&mut self, sql: &str, params: &[Value]) -> Result<()> {
        match GatheredRows::takes(sql) {
            true => self.gather(sql, params)?,
            false => self.enqueue(sql, params)?,
        }
        let size_bytes = |value: &Value| match value {
            Value::Text(text) => text.len(),
            Value::Bytes(bytes) => bytes.len(),
            Value::Null | Value::Int(_) => 8,
        };
        self.queued_bytes += params.iter().map(size_bytes).sum::<usize>();
        if self.queued.len() >= MOST_QUEUED || self.queued_bytes >= MOST_QUEUED_BYTES {
            self.send()?;
        }
        Ok(())
    }

    pub fn query(&mut self, sql: &str, params: &[Value]) -> Result<Vec<tokio_postgres::Row>> {
        self.enqueue(sql, params).and_then(|()| self.send())
    }

    /// Runs statements that have no parameters, and are not worth preparing.
    pub fn script(&mut self, sql: &str) -> Result<()> {
        self.script_rows(sql).map(drop)
    }

    /// As `script`, and returns the rows of all the statements, as text.
    pub fn script_rows(&mut self, sql: &str) -> Result<Vec<SimpleQueryRow>> {
        self.send()?;
        let outcome = self.block_on(self.client.simple_query(sql));
        let row = |message| match message {
            SimpleQueryMessage::Row(row) => Some(row),
            _ => None,
        };
        Ok(self.record_outcome(outcome)?.into_iter().filter_map(row).collect())
    }

    /// Runs a query with one parameter, and leaves nothing prepared. It needs no transaction.
    pub fn query_once(&mut self, sql: &str, param: &str) -> Result<Vec<tokio_postgres::Row>> {
        self.send()?;
        let outcome = self.block_on(self.client.query_typed(sql, &[(&param, Type::TEXT)]));
        self.record_outcome(outcome)
    }

    /// Sends the queued statements, and commits.
    pub fn commit(&mut self) -> Result<()> {
        if self.has_own_session {
            return self.query("COMMIT", &[]).map(drop);
        }
        self.send()?;
        self.forget_prepared();
        self.script("COMMIT")
    }

    /// Discards the queued statements, and rolls back. If that fails, the connection is lost, which also
    /// ends the transaction.
    pub fn rollback(&mut self) {
        (self.queued, self.queued_bytes, self.limit) = (Vec::new(), 0, Some(SILENCE_LIMIT));
        self.gathered.clear();
        if !self.has_own_session {
            self.forget_prepared();
        }
        let _ = self.script("ROLLBACK");
    }

    /// The server's last warning since this was last called.
    pub fn take_warning(&self) -> Option<String> {
        self.warning.lock().unwrap_or_else(PoisonError::into_inner).take()
    }

    /// Drops the prepared statements. Each keeps referring to its original tables, even after
    /// temporary tables have taken their names.
    pub fn forget_prepared(&mut self) {
        self.prepared.clear();
    }

    /// Waits for a notification or for `other`, whichever comes first.
    pub fn wait_for_wakeup(&self, longest: Duration, other: impl Future) {
        let _ = self.runtime.block_on(async {
            timeout(longest, select(pin!(self.wakeup.notified()), pin!(other))).await.is_ok()
        });
    }

    fn prepare(&mut self, sql: &str, has_params: bool) -> Result<Statement> {
        if let Some(statement) = self.prepared.get(sql) {
            return Ok(statement.clone());
        }
        if self.prepared.len() >= MOST_PREPARED {
            self.forget_prepared();
        }
        // Rewrite `?1` as `$1`. A query with no parameters is left alone, since only such a query can
        // contain the schema's name, which may have a `?` in it.
        let text = if has_params { sql.replace('?', "$") } else { sql.to_owned() };
        let statement = self.block_on(self.client.prepare(&text));
        let statement = self.record_outcome(statement)?;
        Ok(self.prepared.entry(sql.to_owned()).or_insert(statement).clone())
    }

    fn enqueue(&mut self, sql: &str, params: &[Value]) -> Result<()> {
        self.enqueue_gathered()?;
        let statement = self.prepare(sql, !params.is_empty())?;
        let params = params.iter().zip(statement.params()).map(parameter).collect();
        self.queued.push((statement, params));
        Ok(())
    }

    fn gather(&mut self, sql: &str, params: &[Value]) -> Result<()> {
        let place =
            self.gathered.iter().position(|rows| rows.sql == sql).unwrap_or(self.gathered.len());
        if place == self.gathered.len() {
            let single = self.prepare(sql, true)?;
            self.gathered.push(GatheredRows::new(sql, single));
        }
        self.gathered[place].add(params);
        Ok(())
    }

    fn enqueue_gathered(&mut self) -> Result<()> {
        for rows in std::mem::take(&mut self.gathered) {
            let statement = match rows.count {
                1 => rows.single.clone(),
                _ => self.prepare(&rows.sql_for_arrays(), true)?,
            };
            self.queued.push((statement, rows.into_params()));
        }
        Ok(())
    }

    /// Sends the queued statements. Returns the last one's rows, or the first failure.
    fn send(&mut self) -> Result<Vec<tokio_postgres::Row>> {
        self.enqueue_gathered()?;
        if self.queued.is_empty() {
            return Ok(Vec::new());
        }
        let queued = std::mem::take(&mut self.queued);
        self.queued_bytes = 0;
        let params: Vec<Vec<_>> =
            queued.iter().map(|(_, params)| params.iter().map(|it| &**it).collect()).collect();
        let ask = |((statement, _), params): (_, _)| {
            Box::pin(maybe_done(self.client.query::<Statement>(statement, params)))
        };
        let mut answers: Vec<_> = queued
            .iter()
            .map(|(statement, params)| (statement, params))
            .zip(params.iter().map(Vec::as_slice))
            .map(ask)
            .collect();
        let outcome = self.block_on(async {
            // The driver queues a statement when its answer is first polled, so this sets their order.
            poll_fn(|context| {
                for answer in &mut answers {
                    let _ = answer.as_mut().poll(context);
                }
                Poll::Ready(())
            })
            .await;
            let mut rows = Vec::new();
            for answer in &mut answers {
                answer.as_mut().await;
                rows = answer.as_mut().take_output().expect("it has been awaited")?;
            }
            Ok(rows)
        });
        drop(answers);
        self.record_outcome(outcome)
    }

    /// Blocks until `work` is done. Returns `None` if the server did not answer in time.
    fn block_on<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        match self.limit.into_iter().chain(time_left(self.deadline)).min() {
            _ if self.is_lost => None,
            Some(limit) => self.runtime.block_on(async { timeout(limit, work).await.ok() }),
            None => Some(self.runtime.block_on(work)),
        }
    }

    /// Converts the outcome of `block_on` into our error, and records a failure or a lost
    /// connection.
    fn record_outcome<T>(
        &mut self,
        outcome: Option<Result<T, tokio_postgres::Error>>,
    ) -> Result<T> {
        self.is_lost = outcome.is_none();
        let outcome = outcome.ok_or_else(|| no_answer(&self.store))?;
        // Keep the transaction's first failure. Later ones only say that the transaction is
        // aborted.
        outcome.map_err(|cause| {
            self.failure.get_or_insert_with(|| explain(&cause, &self.store)).clone()
        })
    }
}

fn time_left(deadline: Option<Instant>) -> Option<Duration> {
    deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()))
}

fn no_answer(store: &str) -> Error {
    let message = format!("could not use the store {store}: the server did not answer");
    Error::new(Code::Unreachable, message, "Check that it is PostgreSQL, and that it runs.")
}

impl Row for tokio_postgres::Row {
    fn value(&self, column: usize) -> Result<Value<'_>> {
        let info = &self.columns()[column];
        let value = match *info.type_() {
            Type::INT8 => self.try_get::<_, Option<i64>>(column).map(|it| it.map(Value::Int)),
            Type::BYTEA => self.try_get::<_, Option<&[u8]>>(column).map(|it| it.map(Value::Bytes)),
            _ => self.try_get::<_, Option<&str>>(column).map(|it| it.map(Value::Text)),
        };
        match value.map_err(Error::damaged)?.unwrap_or(Value::Null) {
            Value::Bytes(bytes) if info.name() == "body" => std::str::from_utf8(bytes)
                .map(Value::Text)
                .map_err(|_| Error::damaged("a row holds text that is not UTF-8")),
            value => Ok(value),
        }
    }
}
