/// Why a driver could not be set up.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// What was given as root certificates cannot be used.
    #[error("cannot read the root certificates; give PEM text with a CERTIFICATE block: {0}")]
    RootCertificate(#[source] Box<dyn std::error::Error + Send + Sync>),
}
