//! Authentication: checking a request's origin, its token and the agent name that it gives.

use std::sync::Arc;

use axum::{
    body::Body,
    extract::Request,
    http::{HeaderMap, HeaderValue, Uri, header, request::Parts},
};

use super::{
    settings::Owner,
    shares::Share,
    sign_in::{Credentials, Ticket},
    state::Hub,
    tokens::{bearer, unknown_token},
};
use crate::{
    client::remote::is_loopback,
    domain::{
        Agent, Grant, Name, Role,
        error::{Code, Error, Result},
        excerpt, hash,
    },
    engine::{
        ops::token::random_hex,
        ops::{Caller, Mode},
        service::machine_time,
    },
    frontend::view::command_line,
};

pub const OWNER_TOKEN_ID: &str = "owner";

/// A request whose token has been accepted.
pub struct Call {
    pub grant: Grant,
    pub share: Arc<Share>,
    pub head: Parts,
    pub body: Body,
    /// The query parameters, without `agent`.
    pub query: Vec<(String, String)>,
}

impl Hub {
    /// Refuses requests from web pages of other origins. A hub on loopback accepts only a loopback
    /// name as its own, because any other name for it means DNS rebinding.
    pub(super) fn check_origin(&self, headers: &HeaderMap) -> Result<()> {
        let is_allowed = |origin: &str| {
            let Some(authority) =
                origin.parse::<Uri>().ok().and_then(|uri| uri.into_parts().authority)
            else {
                return false;
            };
            let is_own = headers.get(header::HOST).is_some_and(|host| {
                host.as_bytes().eq_ignore_ascii_case(authority.as_str().as_bytes())
            });
            (is_own && (is_loopback(authority.host()) || !self.settings.address.ip().is_loopback()))
                || self
                    .settings
                    .origins
                    .iter()
                    .any(|allowed| allowed.trim_end_matches('/').eq_ignore_ascii_case(origin))
        };
        if headers
            .get_all(header::ORIGIN)
            .iter()
            .all(|origin| origin.to_str().is_ok_and(is_allowed))
        {
            return Ok(());
        }
        Err(Error::new(
            Code::Forbidden,
            "a page of another origin may not call this hub",
            "If it is yours, name it with serve --allow-origin.",
        ))
    }

    /// Checks the request's token, and its `agent` parameter if it has one. `is_checked_later` says
    /// that the request's own transaction will check for revocation, so a cached grant is enough.
    pub(super) async fn authenticate(
        &self,
        request: Request,
        is_checked_later: bool,
    ) -> Result<Call> {
        let (head, body) = request.into_parts();
        let mut query: Vec<(String, String)> =
            form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes())
                .into_owned()
                .collect();
        let may_be_dry_run = query.iter().any(|(name, _)| name == "mode");
        let grant = self
            .grant_for(head.headers.get(header::AUTHORIZATION), is_checked_later && !may_be_dry_run)
            .await?;
        grant.check_not_expired(machine_time())?;
        query
            .extract_if(.., |(name, _)| name == "agent")
            .try_for_each(|(_, agent)| grant.require_name(&agent))?;
        Ok(Call { share: self.shares.of(&grant.id), grant, head, body, query })
    }

    /// If the hub has an owner, makes the owner's token.
    pub(super) fn owner_token(&self) -> Result<Option<String>> {
        let Some(Owner { agent, role }) = &self.settings.owner else { return Ok(None) };
        let (id, token) = (Name::trusted(OWNER_TOKEN_ID), random_hex::<32>()?);
        let grant = Grant { id, agent: agent.clone(), role: *role, expires_at: None };
        self.tokens.set_owner(hash::sha256(token.as_bytes()), grant);
        Ok(Some(token))
    }

    /// A ticket that a browser can exchange for `token`, whose id is `token_id`.
    pub(super) fn ticket_for(&self, token_id: Name, token: String) -> Result<Ticket> {
        let location = &self.settings.location;
        // The commands on a local board use its store, and not the board's port.
        let store_options = (*token_id == *OWNER_TOKEN_ID).then(|| match location.is_default {
            true => String::new(),
            false => command_line::store_options(location),
        });
        self.tickets.issue(token_id, Credentials { token, store_options })
    }

    /// Returns `error`, or the error for a revoked token if the token is revoked. A write can fail
    /// before its transaction checks the token, and a revoked token must learn nothing else.
    pub(super) async fn unless_revoked(
        &self,
        authorization: Option<&HeaderValue>,
        error: Error,
    ) -> Error {
        match self.grant_for(authorization, false).await {
            Err(revoked) if revoked.code == Code::Unauthorized => revoked,
            _ => error,
        }
    }

    async fn grant_for(
        &self,
        authorization: Option<&HeaderValue>,
        may_use_cache: bool,
    ) -> Result<Grant> {
        let digest = hash::sha256(bearer(authorization)?.as_bytes());
        if let Some(grant) = self.tokens.owner_grant(&digest) {
            return Ok(grant);
        }
        if may_use_cache
            && let Some(grant) = self.tokens.get(&digest)
            && !self.tail.is_revoked(&grant.id)
        {
            return Ok(grant);
        }
        let wanted = digest.clone();
        let found =
            self.readers.run(move |client| client.service(false)?.grant_of(&wanted)).await?;
        self.tokens.update(digest, found.clone());
        found.ok_or_else(unknown_token)
    }
}

impl Call {
    pub fn bearer(&self) -> (Agent, Arc<Share>) {
        (self.grant.agent.clone(), self.share.clone())
    }

    /// The caller of a write, with the key and mode from the query and the `Idempotency-Key`
    /// header.
    pub fn caller(&self) -> Result<Caller> {
        let key = self
            .head
            .headers
            .get("idempotency-key")
            .map(|key| String::from_utf8_lossy(key.as_bytes()).parse());
        let key = key.transpose().map_err(|error: Error| error.about("Idempotency-Key"))?;
        let mut caller = Caller {
            may_force: self.grant.role.covers(Role::Admin),
            ..Caller::new(self.grant.agent.clone(), key)
        };
        for (name, value) in &self.query {
            let about = |error: Error| error.about(name);
            match &**name {
                "key" => caller.key = Some(value.parse().map_err(about)?),
                "mode" => caller.mode = value.parse::<Mode>().map_err(about)?,
                "seen" => caller.seen = Some(value.parse().map_err(|_| not_an_event(value))?),
                "inferred" => caller.inferred.push(value.clone()),
                "local_option" => caller.local_options.push(value.clone()),
                _ => return Err(unknown_parameter(name)),
            }
        }
        Ok(caller)
    }

    /// Removes a parameter from the query and parses it. An empty value counts as absent.
    pub fn take<T: std::str::FromStr<Err = Error>>(&mut self, name: &str) -> Result<Option<T>> {
        let value = self
            .query
            .extract_if(.., |(found, _)| found == name)
            .last()
            .filter(|(_, value)| !value.is_empty());
        value.map(|(_, value)| value.parse().map_err(|error: Error| error.about(name))).transpose()
    }
}

/// Unknown parameters are refused, so that a misspelt `key` or `mode` is not silently ignored.
fn unknown_parameter(name: &str) -> Error {
    let hint = "The parameters are in protocol/schemas/openapi.json.";
    Error::new(Code::Usage, format!("this route has no parameter {}", excerpt(name)), hint)
}

fn not_an_event(value: &str) -> Error {
    let message = format!("seen: {} is not an event's number", excerpt(value));
    Error::invalid(message, "Give the seq of the last event that you know of.")
}
