//! The hub's HTTP interface, and its outages.

mod access;
mod bounds;
mod fields;
mod load;
mod mcp;
mod outages;
mod owned_hub;
mod proxies;
mod requests;
mod shares;
mod streams;
