//! What is particular to a log in PostgreSQL.

mod connection;
mod pooler;
mod standby;
mod storage;
mod urls;
