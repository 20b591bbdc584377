//! Bearer tokens: reading one from a request, and caching what each one grants.

use std::{
    collections::HashMap,
    sync::{OnceLock, PoisonError, RwLock},
};

use axum::http::HeaderValue;

use crate::domain::{
    Grant,
    error::{Code, Error, Result},
};

/// The grants that this hub has seen, by the SHA-256 of their tokens.
#[derive(Default)]
pub struct TokenCache {
    looked_up: RwLock<HashMap<String, Grant>>,
    /// The owner's token exists only here, and not in the store.
    owner: OnceLock<(String, Grant)>,
}

impl TokenCache {
    pub fn set_owner(&self, digest: String, grant: Grant) {
        self.owner.get_or_init(|| (digest, grant));
    }

    /// The owner's grant, if this is the digest of the owner's token.
    pub fn owner_grant(&self, digest: &str) -> Option<Grant> {
        self.owner.get().filter(|(own, _)| own == digest).map(|(_, grant)| grant.clone())
    }

    /// The grant at the last look-up. Its token may have been revoked since.
    pub fn get(&self, digest: &str) -> Option<Grant> {
        self.looked_up.read().unwrap_or_else(PoisonError::into_inner).get(digest).cloned()
    }

    /// Records the result of a look-up in the store.
    pub fn update(&self, digest: String, found: Option<Grant>) {
        let mut grants = self.looked_up.write().unwrap_or_else(PoisonError::into_inner);
        match found {
            Some(grant) => grants.insert(digest, grant),
            None => grants.remove(&digest),
        };
    }
}

/// The secret in an `Authorization` header.
pub fn bearer(authorization: Option<&HeaderValue>) -> Result<&str> {
    let given = authorization.and_then(|value| value.to_str().ok()?.split_once(' '));
    let given = given.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
    given.map(|(_, secret)| secret.trim()).ok_or_else(|| {
        let hint = "Send the header Authorization: Bearer TOKEN.";
        Error::new(Code::Unauthorized, "this hub needs a token", hint)
    })
}

pub fn unknown_token() -> Error {
    Error::new(
        Code::Unauthorized,
        "this hub does not know the token, or it has been revoked",
        "Ask the hub's admin for a new one.",
    )
}
