//! What the tests share. A test file begins with `use crate::support::*`.

mod assertions;
mod backend;
mod declare;
mod json;
mod left_out;
mod mounts;
mod prerequisite;
mod process;
mod runner;
mod shell;
#[cfg(unix)]
mod terminal;
mod test_case;
mod world;

pub mod hub;
pub mod mcp_client;
pub mod node;
pub mod pgbouncer;
pub mod postgres_server;
pub mod sample_logs;
pub mod stand_in;

pub use assertions::{DEADLINE, assert_has, eventually};
pub use backend::{Backend, FILE_BACKENDS};
pub(crate) use declare::{only, test};
pub use json::{column, row, text};
pub use left_out::needs_unix;
pub use macro_rules_attribute::apply;
pub use mounts::with_own_mounts;
pub use prerequisite::{Prerequisite, make_version_1_certificate};
pub use process::{Output, Running};
pub use runner::run_tests;
pub use shell::{BINARY, Shell, race};
#[cfg(unix)]
pub use terminal::on_terminal;
pub use test_case::{TestCase, assert_declared};
pub use world::World;
