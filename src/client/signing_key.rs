//! An OpenSSH key that signs statements, and the file that says whose keys are whose.

use std::{
    fs::File,
    io::{Read, Write},
    path::Path,
};

use jiff::tz::TimeZone;
use ssh_key::{
    Algorithm, EcdsaCurve, HashAlg, LineEnding, PrivateKey, PublicKey, SshSig,
    private::Ed25519Keypair,
};

use super::ssh_agent;
use crate::{
    domain::{
        NextStep,
        error::{Code, Error, Result},
        limits,
        phrase::phrase,
        signing::{
            signature::{NAMESPACE, fingerprint},
            signers::{SIGNERS_BYTES, Signers},
        },
        text,
    },
    system,
};

const KEY_BYTES: usize = 64 << 10;
/// The one that `ssh-keygen` uses.
const HASH: HashAlg = HashAlg::Sha512;

pub struct SigningKey {
    public: PublicKey,
    /// `None` if ssh-agent has it.
    private: Option<PrivateKey>,
}

impl SigningKey {
    /// As in git, a public key or one with a passphrase means that ssh-agent must have the key. Nobody
    /// is ever asked for a passphrase.
    pub fn read(file: &Path) -> Result<Self> {
        // The user may have given the key itself in place of a path. An error must not print it.
        let is_secret = file.to_string_lossy().contains("PRIVATE KEY");
        let name = if is_secret {
            "the signing key".to_owned()
        } else {
            format!("the signing key {}", file.display())
        };
        let fault = |why: &str, hint| Error::new(Code::SigningKey, format!("{name} {why}"), hint);
        let make_one = || {
            phrase!["Give an Ed25519 key of OpenSSH's, or make one with ", NextStep::MakeKey, "."]
        };
        let text = read_text(file, &name, KEY_BYTES)
            .map_err(|error| Error { code: Code::SigningKey, ..error })?;
        let (public, private, what) =
            match (PrivateKey::from_openssh(text.trim()), PublicKey::from_openssh(text.trim())) {
                (Ok(private), _) if private.is_encrypted() => {
                    (private.public_key().clone(), None, "has a passphrase")
                }
                (Ok(private), _) => {
                    (private.public_key().clone(), Some(private), "is on a security key")
                }
                (_, Ok(public)) => (public, None, "is a public key"),
                _ => return Err(fault("is no OpenSSH key", make_one())),
            };
        let private = match public.algorithm() {
            Algorithm::Ed25519 | Algorithm::Ecdsa { curve: EcdsaCurve::NistP256 } => private,
            Algorithm::SkEd25519 | Algorithm::SkEcdsaSha2NistP256 => None,
            other => {
                return Err(fault(
                    &format!("is of the type {other}, which batonlog does not take"),
                    make_one(),
                ));
            }
        };
        if private.is_none() {
            let hint = || phrase!["Start ssh-agent, and give it the key with `ssh-add`."];
            ssh_agent::check_has(&public)
                .map_err(|why| fault(&format!("{what}, and {why}"), hint()))?;
        }
        Ok(Self { public, private })
    }

    /// Writes a new key with no passphrase, and its public half beside it. It replaces nothing.
    pub fn create(file: &Path, comment: &str) -> Result<Self> {
        let mut seed = [0; 32];
        getrandom::fill(&mut seed).map_err(|cause| unusable(&cause))?;
        let private = PrivateKey::new(Ed25519Keypair::from_seed(&seed).into(), comment)
            .map_err(|cause| unusable(&cause))?;
        let public = private.public_key().clone();
        let secret = private.to_openssh(LineEnding::LF).map_err(|cause| unusable(&cause))?;
        let line = public.to_openssh().map_err(|cause| unusable(&cause))? + "\n";
        let mut options = system::private_files();
        options.write(true).create_new(true);
        let write = || {
            system::private_dirs().create(file.parent().unwrap_or(file))?;
            let mut new = options.open(file)?;
            new.write_all(secret.as_bytes()).and_then(|()| new.sync_all())?;
            options.open(file.with_added_extension("pub"))?.write_all(line.as_bytes())
        };
        write().map_err(|cause| Error::io(format!("write {}", file.display()), &cause))?;
        Ok(Self { public, private: Some(private) })
    }

    pub fn fingerprint(&self) -> String {
        fingerprint(&self.public)
    }

    /// The key's type and its bytes, as a line of `allowed_signers` has them.
    pub fn public_text(&self) -> String {
        PublicKey::from(self.public.key_data().clone()).to_openssh().unwrap_or_default()
    }

    pub fn is_in_agent(&self) -> bool {
        self.private.is_none()
    }

    pub(super) fn sign(&self, statement: &str) -> Result<String> {
        let signed = match &self.private {
            Some(private) => private.sign(NAMESPACE, HASH, statement.as_bytes()),
            None => {
                let data = SshSig::signed_data(NAMESPACE, HASH, statement.as_bytes())
                    .map_err(|cause| unusable(&cause))?;
                let signature =
                    ssh_agent::sign(&self.public, &data).map_err(|why| unusable(&why))?;
                SshSig::new(self.public.key_data().clone(), NAMESPACE, HASH, signature)
            }
        };
        signed.and_then(|signed| signed.to_pem(LineEnding::LF)).map_err(|cause| unusable(&cause))
    }
}

pub fn read_signers(file: &Path) -> Result<Signers> {
    let name = format!("the signers' file {}", file.display());
    Signers::parse(&read_text(file, &name, SIGNERS_BYTES)?, TimeZone::system)
        .map_err(|error| error.about(name))
}

fn read_text(file: &Path, name: &str, most_bytes: usize) -> Result<String> {
    let mut bytes = Vec::new();
    File::open(file)
        .and_then(|file| file.take(most_bytes as u64 + 1).read_to_end(&mut bytes))
        .map_err(|cause| Error::io(format!("read {name}"), &cause))?;
    limits::check_size(name, bytes.len(), most_bytes)
        .map_err(|error| Error { hint: "Check that this is the right file.".into(), ..error })?;
    text::decode(bytes).map_err(|error| error.about(name))
}

fn unusable(cause: &dyn std::fmt::Display) -> Error {
    Error::new(
        Code::SigningKey,
        format!("the signing key failed: {cause}"),
        phrase!["Check it with ", NextStep::Doctor, "."],
    )
}
