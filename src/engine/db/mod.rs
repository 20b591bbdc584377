//! What differs between databases: connecting, DDL, the write lock, the clock and waiting.

mod clock;
mod file_system;
mod interface;
mod mempalace;
mod postgres;
mod presence;
mod schema;
mod sqlite;
mod wakeup;
mod write_lock;

pub use self::{
    clock::machine_time,
    file_system::{file_system, unsafe_file_system},
    interface::{Db, Mark, Presence, PresenceGuard, Row, Subscription, Value},
    mempalace::MemPalace,
    postgres::{Postgres, PostgresUrl},
    sqlite::Sqlite,
    wakeup::probe_notifications,
};
