//! batonlog as its users meet it: the real binary, real git and a real database.

#![cfg(unix)]

mod apply;
mod audit;
mod bad_input;
mod board;
mod chains;
mod criteria;
mod events;
mod harness;
mod hooks;
mod hub;
mod hub_process;
mod inbox;
mod keys;
mod launch;
mod leases;
mod log;
mod mcp;
mod mcp_compat;
mod mempalace;
mod needs;
mod outages;
mod output;
mod postgres;
mod postgres_server;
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
mod ways;
mod work;
