//! The client of a hub.

mod changes;
mod endpoint;
mod failure;
mod http;
mod hub_url;
mod requests;
mod token;
mod transfer;
mod transport;

pub(super) use self::{
    changes::ChangeStream, endpoint::Endpoint, http::HttpSettings, requests::Remote,
};
pub use self::{
    hub_url::{HubUrl, is_loopback},
    token::read_token,
    transport::{Body, Fault, Request, Response, Transport},
};
