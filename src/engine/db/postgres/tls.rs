//! TLS for PostgreSQL. As in libpq, the server's certificate is checked only if the URL asks for
//! that.

use std::sync::Arc;

use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme,
    client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
    crypto::{self, WebPkiSupportedAlgorithms},
    pki_types::{CertificateDer, ServerName, UnixTime, pem::PemObject},
};
use tokio_postgres_rustls::MakeRustlsConnect;
use x509_cert::{
    Certificate,
    der::{Decode, Encode},
    spki::SubjectPublicKeyInfoOwned,
};

use super::url::PostgresUrl;
use crate::domain::error::{Error, Result};

/// Accepts any certificate, but still makes the server prove that it holds the certificate's key.
#[derive(Debug)]
struct AnyServer(WebPkiSupportedAlgorithms);

pub fn connector(url: &PostgresUrl) -> Result<MakeRustlsConnect> {
    let config = ClientConfig::builder_with_provider(crate::engine::tls::provider())
        .with_safe_default_protocol_versions();
    let config = config.expect("the provider has the default versions");
    let any_server =
        Arc::new(AnyServer(config.crypto_provider().signature_verification_algorithms));
    let config = match url.verifies {
        true => config.with_root_certificates(roots(url)?),
        false => config.dangerous().with_custom_certificate_verifier(any_server),
    };
    Ok(MakeRustlsConnect::new(config.with_no_client_auth()))
}

fn roots(url: &PostgresUrl) -> Result<RootCertStore> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(match &url.root_file {
        Some(path) => {
            CertificateDer::pem_file_iter(path).and_then(Iterator::collect).map_err(|cause| {
                let message = format!("sslrootcert: could not read {}: {cause}", path.display());
                Error::invalid(message, "Give a PEM file of certificate authorities.")
            })?
        }
        None => rustls_native_certs::load_native_certs().certs,
    });
    Ok(roots)
}

impl ServerCertVerifier for AnyServer {
    fn verify_server_cert(
        &self,
        _: &CertificateDer,
        _: &[CertificateDer],
        _: &ServerName,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        let key = public_key(certificate)?;
        // In TLS 1.2 a signature scheme names no curve, so it can stand for several algorithms.
        let schemes = self.0.mapping.iter().filter(|(scheme, _)| *scheme == signed.scheme);
        let is_signed = schemes.flat_map(|(_, algorithms)| *algorithms).any(|algorithm| {
            let key = key.subject_public_key.raw_bytes();
            algorithm.verify_signature(key, message, signed.signature()).is_ok()
        });
        is_signed
            .then(HandshakeSignatureValid::assertion)
            .ok_or(CertificateError::BadSignature.into())
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        let key = public_key(certificate)?.to_der().map_err(|_| CertificateError::BadEncoding)?;
        crypto::verify_tls13_signature_with_raw_key(message, &key.into(), signed, &self.0)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.supported_schemes()
    }
}

/// The certificate's public key. Rustls's own parser refuses X.509 version 1 certificates, which
/// OpenSSL long made by default.
fn public_key(certificate: &[u8]) -> Result<SubjectPublicKeyInfoOwned, CertificateError> {
    let read = Certificate::from_der(certificate).map_err(|_| CertificateError::BadEncoding)?;
    Ok(read.tbs_certificate.subject_public_key_info)
}
