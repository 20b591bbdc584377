//! A signature in OpenSSH's format, as an event holds it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ssh_key::{HashAlg, PublicKey, SshSig};

use crate::domain::time::Timestamp;

/// A signature for any other purpose, such as a git commit, is no statement's.
pub const NAMESPACE: &str = "batonlog";
pub const SIGNATURE_BYTES: usize = 2048;

/// The signature of the statement that an event makes.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Signature {
    /// The key's fingerprint, as `ssh-keygen -l` prints it.
    pub key: String,
    pub signed_at: Timestamp,
    /// As `ssh-keygen -Y sign` writes it.
    pub sshsig: String,
}

pub fn fingerprint(key: &PublicKey) -> String {
    key.fingerprint(HashAlg::Sha256).to_string()
}

/// Checks that the key with the fingerprint `key` has signed `statement`. The error goes on from "it".
pub fn check(statement: &str, key: &str, sshsig: &str) -> Result<(), String> {
    let parsed = (sshsig.len() <= SIGNATURE_BYTES).then(|| SshSig::from_pem(sshsig.trim()).ok());
    let signature = parsed.flatten().ok_or("has a signature that cannot be read")?;
    let public = PublicKey::from(signature.public_key().clone());
    if fingerprint(&public) != key {
        return Err("is signed by another key than the one that it names".to_owned());
    }
    if signature.namespace() != NAMESPACE {
        return Err("has a signature that was made for another purpose".to_owned());
    }
    let checked = public.verify(NAMESPACE, statement.as_bytes(), &signature);
    checked.map_err(|_| "does not match its signature, so one of them was changed".to_owned())
}
