//! A signed write is sent twice. The first pass appends nothing, and gives its statements to the writer.
//! The second has their signatures. So the log never sees a private key.

use std::cell::Cell;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    signature::{self, Signature},
    statement::{Chain, StatementKind, StatementRecord},
};
use crate::domain::{
    error::{Code, Error, Result},
    event::{Draft, Seal},
    hash,
    names::{EventId, Name},
    time::Timestamp,
};

/// How long a writer has to sign, as when its ssh-agent asks a person first.
const SIGNING_TIME_MS: i64 = 10 * 60_000;

/// What a writer sends beside a request that it wants to sign.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Signing {
    /// The fingerprint of the writer's key.
    pub key: Name,
    /// Random text, the same in both passes. The events' salts and a new task's id are made from it.
    pub seed: Name,
    /// As the first pass has given it.
    pub signed_at: Option<Timestamp>,
    /// One for each statement of the first pass, in order.
    #[serde(default)]
    pub signatures: Vec<String>,
}

/// The facts of the error `signature_needed`.
#[derive(Serialize, Deserialize)]
pub struct ToSign {
    pub signed_at: Timestamp,
    pub statements: Vec<StatementRecord>,
}

/// One pass of a signed write.
pub struct Pass<'a> {
    signing: &'a Signing,
    to_sign: ToSign,
    has_all_signatures: bool,
    random_uses: Cell<u64>,
}

impl<'a> Pass<'a> {
    pub fn new(signing: &'a Signing, now: Timestamp) -> Self {
        let is_recent = |at: &Timestamp| (0..=SIGNING_TIME_MS).contains(&now.ms_since(*at));
        let signed_at = signing.signed_at.filter(is_recent).unwrap_or(now);
        let to_sign = ToSign { signed_at, statements: Vec::new() };
        Self { signing, to_sign, has_all_signatures: true, random_uses: Cell::new(0) }
    }

    /// Hexadecimal digits that are the same in both passes, and that nobody can guess without the seed.
    pub fn random_hex(&self, bytes: usize) -> String {
        let count = self.random_uses.replace(self.random_uses.get() + 1).to_string();
        hash::digest_fields([Some("batonlog/2/seed"), Some(&self.signing.seed), Some(&count)])
            [..2 * bytes]
            .to_owned()
    }

    pub fn applies_to(draft: &Draft) -> bool {
        draft.effect.and_then(StatementKind::of).is_some()
    }

    /// Gives the draft its salt, and the writer's signature if that is of the draft's statement. `chain`
    /// has the task's statements so far.
    pub fn sign(&mut self, log_id: &str, mut chain: Chain, draft: &mut Draft) {
        let (key, signed_at, salt) =
            (self.signing.key.to_string(), self.to_sign.signed_at, self.random_hex(16));
        let given = self.signing.signatures.get(self.to_sign.statements.len());
        draft.detail.signature =
            Some(Signature { key, signed_at, sshsig: given.cloned().unwrap_or_default() });
        draft.salt = Some(salt.clone());

        let mut event = draft.clone().placed(EventId::trusted(""), 0, signed_at);
        let content_sha256 = hash::content(&salt, &draft.body, draft.metadata.text());
        event.seal = Seal { salt: Some(salt), content_sha256 };
        let Some((_, bytes)) = chain.add_event(log_id, &event, &draft.detail) else { return };
        self.has_all_signatures &=
            given.is_some_and(|it| signature::check(&bytes, &self.signing.key, it).is_ok());
        self.to_sign.statements.push(StatementRecord::of(bytes, event, Default::default()));
    }

    /// Fails unless every statement of the write has its signature. The write must then be undone.
    pub fn finish(self) -> Result<()> {
        let ToSign { signed_at, statements } = self.to_sign;
        if self.has_all_signatures && statements.len() == self.signing.signatures.len() {
            return Ok(());
        }
        let message = match self.signing.signatures.is_empty() {
            true => "the request's statements are not signed yet",
            false => "the signatures are not those of the request's statements",
        };
        let error = Error::new(
            Code::SignatureNeeded,
            message,
            "Sign each of the statements, and send the request again.",
        );
        Err(error.with("signed_at", signed_at).with("statements", statements))
    }
}
