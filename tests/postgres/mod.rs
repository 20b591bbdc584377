//! What is particular to a log in PostgreSQL.

mod connection;
mod standby;
mod storage;
