//! TLS for PostgreSQL. As in libpq, the server's certificate is checked only if the URL asks for
//! that.

use std::sync::Arc;

use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme,
    client::{
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
        verify_server_cert_signed_by_trust_anchor,
    },
    crypto::{self, WebPkiSupportedAlgorithms},
    pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime, pem::PemObject},
};
use tokio_postgres_rustls::MakeRustlsConnect;
use x509_cert::{
    Certificate,
    der::{Decode, Encode},
    spki::SubjectPublicKeyInfoOwned,
};

use super::url_options::{ServerCheck, TlsOptions};
use crate::domain::error::{Error, Result};

/// Checks less than rustls would: no name, and without `roots` no authority either. The server must still
/// prove that it holds the certificate's key.
#[derive(Debug)]
struct AnyName {
    algorithms: WebPkiSupportedAlgorithms,
    roots: Option<RootCertStore>,
}

pub fn connector(options: &TlsOptions) -> Result<MakeRustlsConnect> {
    let config = ClientConfig::builder_with_provider(crate::engine::tls::provider())
        .with_safe_default_protocol_versions();
    let config = config.expect("the provider has the default versions");
    let algorithms = config.crypto_provider().signature_verification_algorithms;
    let config = match options.check {
        ServerCheck::AuthorityAndName => config.with_root_certificates(roots(options)?),
        check => {
            let roots = (check == ServerCheck::Authority).then(|| roots(options)).transpose()?;
            let verifier = Arc::new(AnyName { algorithms, roots });
            config.dangerous().with_custom_certificate_verifier(verifier)
        }
    };
    let mut config = match &options.identity {
        Some([chain, key]) => {
            let unusable = |option: &str, cause: &dyn std::fmt::Display| {
                let hint = "Give a certificate chain and its key, as PEM files with no passphrase.";
                Error::invalid(format!("{option} cannot be used: {cause}"), hint)
            };
            let chain = CertificateDer::pem_file_iter(chain).and_then(Iterator::collect);
            let chain = chain.map_err(|cause| unusable("sslcert", &cause))?;
            let key =
                PrivateKeyDer::from_pem_file(key).map_err(|cause| unusable("sslkey", &cause))?;
            let config = config.with_client_auth_cert(chain, key);
            config.map_err(|cause| unusable("sslcert with sslkey", &cause))?
        }
        None => config.with_no_client_auth(),
    };
    // With `sslnegotiation=direct`, the server insists on this.
    config.alpn_protocols = vec![b"postgresql".to_vec()];
    Ok(MakeRustlsConnect::new(config))
}

fn roots(options: &TlsOptions) -> Result<RootCertStore> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(match &options.root_file {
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

impl ServerCertVerifier for AnyName {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        intermediates: &[CertificateDer],
        _: &ServerName,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if let Some(roots) = &self.roots {
            let (parsed, algorithms) = (certificate.try_into()?, self.algorithms.all);
            verify_server_cert_signed_by_trust_anchor(
                &parsed,
                roots,
                intermediates,
                now,
                algorithms,
            )?;
        }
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
        let schemes = self.algorithms.mapping.iter().filter(|(scheme, _)| *scheme == signed.scheme);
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
        crypto::verify_tls13_signature_with_raw_key(message, &key.into(), signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

/// The certificate's public key. Rustls's own parser refuses X.509 version 1 certificates, which
/// OpenSSL long made by default.
fn public_key(certificate: &[u8]) -> Result<SubjectPublicKeyInfoOwned, CertificateError> {
    let read = Certificate::from_der(certificate).map_err(|_| CertificateError::BadEncoding)?;
    Ok(read.tbs_certificate.subject_public_key_info)
}
