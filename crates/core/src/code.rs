use crate::words::words;

words! {
    /// The stable cause of a verdict. Programs match on this, never on a reason's wording.
    Code, "a code" {
        /// Nothing objected.
        Allowed = "allowed",
        /// The request could not be understood.
        MalformedRequest = "malformed_request",
        /// An argument is missing, of the wrong type or past a limit.
        InvalidArguments = "invalid_arguments",
        /// No driver or declaration offers the capability.
        UnknownCapability = "unknown_capability",
        /// The run is quarantined, and this is more than a local read.
        RunQuarantined = "run_quarantined",
        /// An operator halted the run.
        RunHalted = "run_halted",
        /// The run is over.
        RunEnded = "run_ended",
        /// The token is forged, damaged or signed with an unknown key.
        TokenInvalid = "token_invalid",
        /// The token is for another principal, run or capability.
        TokenMismatch = "token_mismatch",
        /// The grant has lapsed.
        TokenExpired = "token_expired",
        /// The grant's uses are spent.
        TokenExhausted = "token_exhausted",
        /// The grant was revoked.
        TokenRevoked = "token_revoked",
        /// The principal has none of the roles that the capability's class requires.
        MissingRole = "missing_role",
        /// The principal lacks an attribute that the capability's class requires.
        MissingAttribute = "missing_attribute",
        /// The capability's class requires a longer justification.
        InsufficientJustification = "insufficient_justification",
        /// The capability has a sensitivity for which the policy has no requirement.
        NoRequirement = "no_requirement",
        /// The request does not say what the policy's variant needs.
        AmbiguousRequest = "ambiguous_request",
        /// An external check objects; the rule named is the check.
        ExternalCheck = "external_check",
        /// The run has used up one of its budgets.
        BudgetExceeded = "budget_exceeded",
        /// The principal may never be granted this capability.
        NotEntitled = "not_entitled",
        /// A file lies outside the allowed paths or inside the denied ones.
        PathNotAllowed = "path_not_allowed",
        /// A file is the kernel's own: its ledger, keys or policy.
        ProtectedPath = "protected_path",
        /// A host or port is not among the allowed ones.
        HostNotAllowed = "host_not_allowed",
        /// An address is loopback, private or otherwise not public, and is not listed.
        NonPublicAddress = "non_public_address",
        /// A command is not among the allowed ones.
        CommandNotAllowed = "command_not_allowed",
        /// A command is not fully understood and would run outside a sandbox.
        OpaqueCommand = "opaque_command",
        /// A database is not among the allowed ones.
        DatabaseNotAllowed = "database_not_allowed",
        /// A rule denies the call.
        DeniedByRule = "denied_by_rule",
        /// No rule matches the call.
        NoMatchingRule = "no_matching_rule",
        /// A rule puts the call to a person.
        ApprovalRequired = "approval_required",
        /// A person said no to this very call.
        ApprovalRefused = "approval_refused",
        /// The call completes a sequence; the rule named is the sequence.
        Sequence = "sequence",
        /// The principal read a secret in another run, and this is egress.
        RememberedSecret = "remembered_secret",
        /// Untrusted input may have chosen whom or what the call reaches.
        Provenance = "provenance",
        /// Nothing says what the tool does.
        UnknownEffect = "unknown_effect",
        /// Too many calls in the last minute.
        RateLimited = "rate_limited",
        /// The run has reached one of its stated limits.
        LimitReached = "limit_reached",
        /// There is no such handle.
        HandleNotFound = "handle_not_found",
        /// The handle has lapsed.
        HandleExpired = "handle_expired",
        /// The handle is another run's or principal's.
        HandleMismatch = "handle_mismatch",
        /// The call or approval that was named is not waiting for this.
        NotPending = "not_pending",
        /// The policy engine or an external check failed.
        EvaluationFailed = "evaluation_failed",
    }
}

impl Code {
    /// Whether a denial with this code counts toward quarantine.
    ///
    /// Honest callers make slips and let grants lapse, so only trying what is forbidden counts.
    pub const fn counts_toward_quarantine(self) -> bool {
        !matches!(
            self,
            Self::MalformedRequest
                | Self::InvalidArguments
                | Self::UnknownCapability
                | Self::RunQuarantined
                | Self::RunHalted
                | Self::RunEnded
                | Self::TokenExpired
                | Self::TokenExhausted
                | Self::TokenRevoked
                | Self::InsufficientJustification
                | Self::NoRequirement
                | Self::AmbiguousRequest
                | Self::BudgetExceeded
                | Self::ApprovalRefused
                | Self::RateLimited
                | Self::LimitReached
                | Self::HandleNotFound
                | Self::HandleExpired
                | Self::HandleMismatch
                | Self::NotPending
                | Self::EvaluationFailed
        )
    }
}
