//! What differs between databases: connecting, DDL, the write lock, the clock and waiting.

mod clock;
mod file_system;
mod interface;
mod postgres;
mod presence;
pub mod projection_tables;
mod schema;
mod sqlite;
mod wakeup;
mod write_lock;

pub use self::{
    clock::{clock_offset_ms, machine_time},
    file_system::{file_system, unsafe_file_system},
    interface::{
        ContentCheck, Db, EachChunk, EachRow, IndexMark, KnownLength, Presence, PresenceGuard, Row,
        Subscription, Unscrubbed, Value, WordIndex,
    },
    postgres::{Postgres, PostgresUrl},
    sqlite::Sqlite,
    wakeup::probe_notifications,
};
