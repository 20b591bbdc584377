//! The hub's HTTP interface, and its outages.

mod access;
mod load;
mod mcp;
mod outages;
mod owned_hub;
mod requests;
mod streams;
