//! batonlog as its users meet it: the real binary, real git and a real database.

#![cfg(unix)]

mod apply;
mod audit;
mod bad_input;
mod chains;
mod criteria;
mod events;
mod harness;
mod hooks;
mod inbox;
mod keys;
mod launch;
mod leases;
mod log;
mod mcp;
mod mcp_compat;
mod mempalace;
mod needs;
mod output;
mod presence;
mod project;
mod proof;
mod queue;
mod races;
mod redact;
mod replay;
mod results;
mod rpc;
mod setup;
mod submit;
mod tasks;
mod text;
mod transfer;
mod watch;
mod work;
