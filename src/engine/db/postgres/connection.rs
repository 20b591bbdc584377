//! One connection, used as if it blocked. A statement with no rows is held back until one with
//! rows is needed, and all go in one round trip.

use std::{
    collections::HashMap,
    future::poll_fn,
    sync::{Arc, Mutex, PoisonError},
    task::Poll,
    time::Duration,
};

use futures_util::future::maybe_done;
use tokio::{runtime::Runtime, sync::Notify, time::timeout};
use tokio_postgres::{
    AsyncMessage, Client, Statement,
    types::{ToSql, Type},
};

use super::{explain::explain, tls, url::PostgresUrl};
use crate::{
    domain::error::{Code, Error, Result},
    engine::db::interface::{Row, Value},
};

const MOST_HELD: usize = 512;
const MOST_HELD_BYTES: usize = 4 << 20;
/// Filters make queries of many shapes, and each takes memory on the server.
const MOST_PREPARED: usize = 256;

pub struct Connection {
    client: Client,
    runtime: Runtime,
    /// Hears each notification, and the connection's end.
    bell: Arc<Notify>,
    warning: Arc<Mutex<Option<String>>>,
    /// How long the server may take to answer. After that the connection is lost.
    pub limit: Option<Duration>,
    is_lost: bool,
    store: String,
    prepared: HashMap<String, Statement>,
    held: Vec<(Statement, Vec<Parameter>)>,
    held_bytes: usize,
    /// The first failure of this transaction.
    pub failure: Option<Error>,
}

type Parameter = Box<dyn ToSql + Sync>;

impl Connection {
    pub fn connect(url: &PostgresUrl) -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(|cause| Error::io("connect to PostgreSQL", &cause))?;
        let connector = tls::connector(url)?;
        let mut failures = Vec::new();
        let connected = url.hosts.iter().find_map(|host| {
            // The driver's own limit covers only the socket, and not a server that then says nothing.
            let limit = host
                .get_connect_timeout()
                .map_or(Duration::MAX, |limit| *limit * host.get_hosts().len().max(1) as u32);
            let connected =
                runtime.block_on(async { timeout(limit, host.connect(connector.clone())).await });
            let connected = connected
                .map_err(|_| silent(&url.shown))
                .and_then(|it| it.map_err(|cause| explain(&cause, &url.shown)));
            connected.map_err(|failure| failures.push(failure)).ok()
        });
        let Some((client, mut connection)) = connected else {
            // A host that refused us says more than one that is down.
            return Err(failures
                .into_iter()
                .min_by_key(Error::is_outage)
                .unwrap_or_else(|| silent(&url.shown)));
        };
        let warning = Arc::<Mutex<_>>::default();
        let warner = warning.clone();
        let bell = Arc::new(Notify::new());
        let ringer = bell.clone();
        runtime.spawn(async move {
            while let Some(Ok(message)) = poll_fn(|context| connection.poll_message(context)).await
            {
                match message {
                    AsyncMessage::Notice(said) => {
                        *warner.lock().unwrap_or_else(PoisonError::into_inner) =
                            Some(said.message().to_owned())
                    }
                    _ => ringer.notify_one(),
                }
            }
            ringer.notify_one();
        });
        let (prepared, held) = Default::default();
        Ok(Self {
            client,
            runtime,
            bell,
            warning,
            limit: None,
            is_lost: false,
            store: url.shown.clone(),
            prepared,
            held,
            held_bytes: 0,
            failure: None,
        })
    }

    /// Its failure is reported by whichever call sends it.
    pub fn execute(&mut self, sql: &str, params: &[Value]) -> Result<()> {
        self.hold(sql, params)?;
        if self.held.len() >= MOST_HELD || self.held_bytes >= MOST_HELD_BYTES {
            self.send()?;
        }
        Ok(())
    }

    pub fn query(&mut self, sql: &str, params: &[Value]) -> Result<Vec<tokio_postgres::Row>> {
        self.hold(sql, params).and_then(|()| self.send())
    }

    /// Runs statements that have no parameters, and are not worth preparing.
    pub fn script(&mut self, sql: &str) -> Result<()> {
        self.send()?;
        let outcome = self.finish(self.client.batch_execute(sql));
        self.noted(outcome)
    }

    /// The server's last warning since this was last called.
    pub fn take_warning(&self) -> Option<String> {
        self.warning.lock().unwrap_or_else(PoisonError::into_inner).take()
    }

    pub fn drop_held(&mut self) {
        (self.held, self.held_bytes) = (Vec::new(), 0);
    }

    /// A prepared statement keeps its tables, also once others have taken their names.
    pub fn forget_prepared(&mut self) {
        self.prepared.clear();
    }

    pub fn wait_for_bell(&self, longest: Duration) {
        let _ = self.runtime.block_on(async { timeout(longest, self.bell.notified()).await });
    }

    fn hold(&mut self, sql: &str, params: &[Value]) -> Result<()> {
        let statement = match self.prepared.get(sql) {
            Some(statement) => statement.clone(),
            None => {
                if self.prepared.len() >= MOST_PREPARED {
                    self.forget_prepared();
                }
                // Only a query with no parameters names the schema, which may hold any character.
                let text = if params.is_empty() { sql.to_owned() } else { sql.replace('?', "$") };
                let statement = self.finish(self.client.prepare(&text));
                let statement = self.noted(statement)?;
                self.prepared.entry(sql.to_owned()).or_insert(statement).clone()
            }
        };
        self.held_bytes += params
            .iter()
            .map(|value| match value {
                Value::Text(text) => text.len(),
                Value::Bytes(bytes) => bytes.len(),
                _ => 0,
            })
            .sum::<usize>();
        let params = params.iter().zip(statement.params()).map(parameter).collect();
        self.held.push((statement, params));
        Ok(())
    }

    /// Returns the last statement's rows, or the first failure.
    fn send(&mut self) -> Result<Vec<tokio_postgres::Row>> {
        let held = std::mem::take(&mut self.held);
        self.held_bytes = 0;
        let params: Vec<Vec<_>> =
            held.iter().map(|(_, params)| params.iter().map(|it| &**it).collect()).collect();
        let ask = |((statement, _), params): (_, _)| {
            Box::pin(maybe_done(self.client.query::<Statement>(statement, params)))
        };
        let mut answers: Vec<_> = held
            .iter()
            .map(|(statement, params)| (statement, params))
            .zip(params.iter().map(Vec::as_slice))
            .map(ask)
            .collect();
        let outcome = self.finish(async {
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
        self.noted(outcome)
    }

    /// `None` if the server was silent.
    fn finish<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        match self.limit {
            _ if self.is_lost => None,
            Some(limit) => self.runtime.block_on(async { timeout(limit, work).await.ok() }),
            None => Some(self.runtime.block_on(work)),
        }
    }

    fn noted<T>(&mut self, outcome: Option<Result<T, tokio_postgres::Error>>) -> Result<T> {
        self.is_lost = outcome.is_none();
        let outcome = outcome.ok_or_else(|| silent(&self.store))?;
        // What fails after a failure only says that the transaction is aborted.
        outcome.map_err(|cause| {
            self.failure.get_or_insert_with(|| explain(&cause, &self.store)).clone()
        })
    }
}

fn silent(store: &str) -> Error {
    let message = format!("could not use the store {store}: the server did not answer");
    Error::new(Code::Unreachable, message, "Check that it is PostgreSQL, and that it runs.")
}

fn parameter((value, kind): (&Value, &Type)) -> Parameter {
    match (*value, kind) {
        (Value::Null, &Type::INT8) => Box::new(None::<i64>),
        (Value::Null, _) => Box::new(None::<String>),
        (Value::Int(number), _) => Box::new(number),
        (Value::Bytes(bytes), _) => Box::new(bytes.to_vec()),
        (Value::Text(text), &Type::BYTEA) => Box::new(text.as_bytes().to_vec()),
        // Only a body can hold a NUL, and it is stored as bytes. A name with one matches nothing.
        (Value::Text(text), _) => Box::new(text.replace('\0', "\u{1}")),
    }
}

impl Row for tokio_postgres::Row {
    fn value(&self, column: usize) -> Result<Value<'_>> {
        let about = &self.columns()[column];
        let value = match *about.type_() {
            Type::INT8 => self.try_get::<_, Option<i64>>(column).map(|it| it.map(Value::Int)),
            Type::BYTEA => self.try_get::<_, Option<&[u8]>>(column).map(|it| it.map(Value::Bytes)),
            _ => self.try_get::<_, Option<&str>>(column).map(|it| it.map(Value::Text)),
        };
        match value.map_err(Error::damaged)?.unwrap_or(Value::Null) {
            Value::Bytes(bytes) if about.name() == "body" => std::str::from_utf8(bytes)
                .map(Value::Text)
                .map_err(|_| Error::damaged("a row holds text that is not UTF-8")),
            value => Ok(value),
        }
    }
}
