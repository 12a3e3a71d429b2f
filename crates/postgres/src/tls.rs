//! `sslmode` and `sslrootcert`, as libpq means them.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::verify_server_cert_signed_by_trust_anchor;
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use tokio_postgres::config::SslMode;
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::PostgresError;

#[derive(Clone)]
pub(crate) struct Tls {
    pub(crate) mode: SslMode,
    checks_name: bool,
    /// A file of root certificates to trust in place of the system's.
    roots: Option<String>,
}

impl Tls {
    pub(crate) fn new(mode: Option<&str>, roots: Option<String>) -> Result<Self, PostgresError> {
        // Whoever names roots wants them checked.
        let mode = mode.unwrap_or(if roots.is_some() { "verify-full" } else { "prefer" });
        let system = roots.as_deref() == Some("system");
        let roots = roots.filter(|_| !system);
        let (mode, checks_name, roots) = match mode {
            "disable" => (SslMode::Disable, false, None),
            "allow" | "prefer" => (SslMode::Prefer, false, None),
            "require" => (SslMode::Require, system, roots),
            // Anyone can get a certificate from the system's roots, so there the name must count.
            "verify-ca" => (SslMode::Require, roots.is_none(), roots),
            "verify-full" => (SslMode::Require, true, roots),
            _ => {
                let known = "disable, prefer, require, verify-ca or verify-full";
                return Err(PostgresError::Address(format!("needs an sslmode of {known}")));
            }
        };
        Ok(Self { mode, checks_name, roots })
    }

    pub(crate) fn connector(&self) -> Result<MakeRustlsConnect, PostgresError> {
        #[expect(deprecated, reason = "ring has no post-quantum key exchange, but is light")]
        let provider = crypto::ring::default_provider();
        let algorithms = provider.signature_verification_algorithms;
        let builder = ClientConfig::builder_with_provider(Arc::new(provider))
            .with_safe_default_protocol_versions()
            .map_err(|error| PostgresError::System(error.to_string()))?;
        let builder = if self.checks_name {
            builder.with_root_certificates(self.load_roots()?)
        } else {
            let roots = self.roots.is_some().then(|| self.load_roots()).transpose()?;
            let verifier = Arc::new(AnyName { roots, algorithms });
            builder.dangerous().with_custom_certificate_verifier(verifier)
        };
        let mut config = builder.with_no_client_auth();
        config.alpn_protocols = vec![b"postgresql".into()];
        Ok(MakeRustlsConnect::new(config))
    }

    fn load_roots(&self) -> Result<RootCertStore, PostgresError> {
        let unreadable =
            |why| PostgresError::Address(format!("has an sslrootcert that cannot be read: {why}"));
        let found: Vec<_> = match &self.roots {
            Some(file) => CertificateDer::pem_file_iter(file)
                .and_then(Iterator::collect)
                .map_err(unreadable)?,
            None => rustls_native_certs::load_native_certs().certs,
        };
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(found);
        Ok(roots)
    }
}

/// Takes a certificate for any name: from one of `roots`, or with none, from anyone.
#[derive(Debug)]
struct AnyName {
    roots: Option<RootCertStore>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for AnyName {
    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }

    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        issuers: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if let Some(roots) = &self.roots {
            let (parsed, known) = (certificate.try_into()?, self.algorithms.all);
            verify_server_cert_signed_by_trust_anchor(&parsed, roots, issuers, now, known)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }
}
