use writgate_runtime::core::Code;

/// The layer that keeps a result from the model.
pub(crate) const FIREWALL: &str = "firewall";

/// The layer of the kernel that gives verdicts with `code`.
pub(crate) fn of(code: Code) -> &'static str {
    match code {
        Code::NotEntitled
        | Code::PathNotAllowed
        | Code::HostNotAllowed
        | Code::CommandNotAllowed
        | Code::DatabaseNotAllowed => "entitlements",
        Code::DeniedByRule | Code::NoMatchingRule | Code::ApprovalRequired => "rules",
        Code::Sequence => "sequences",
        Code::Provenance | Code::UnknownEffect => "provenance",
        Code::RunQuarantined | Code::RunHalted | Code::RunEnded => "quarantine",
        Code::TokenInvalid
        | Code::TokenMismatch
        | Code::TokenExpired
        | Code::TokenExhausted
        | Code::TokenRevoked => "tokens",
        Code::NonPublicAddress => "addresses",
        Code::ProtectedPath => "protected files",
        Code::OpaqueCommand => "shell parser",
        Code::RememberedSecret => "secret memory",
        Code::RateLimited | Code::LimitReached | Code::BudgetExceeded => "budgets",
        Code::MissingRole
        | Code::MissingAttribute
        | Code::InsufficientJustification
        | Code::NoRequirement => "requirements",
        Code::AmbiguousRequest => "variant",
        Code::MalformedRequest | Code::InvalidArguments | Code::UnknownCapability => "arguments",
        other => other.as_str(),
    }
}
