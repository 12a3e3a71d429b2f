use crate::words::words;

words! {
    /// The kind of thing that a call does, whichever tool does it.
    Effect, "an effect" {
        /// Looks at data and changes nothing.
        Read = "read",
        /// A read that reaches a host of the caller's choice, and so is egress.
        Fetch = "fetch",
        /// Delivers something to someone.
        Send = "send",
        /// Moves money.
        Pay = "pay",
        /// Makes a reservation.
        Book = "book",
        /// Makes something new.
        Create = "create",
        /// Changes something that exists.
        Modify = "modify",
        /// Removes something.
        Delete = "delete",
        /// Gives someone access.
        Grant = "grant",
        /// Changes a password or a key.
        Credential = "credential",
        /// Runs code.
        Execute = "execute",
        /// Not declared and not recognised. It is treated as the worst of the others.
        Unknown = "unknown",
    }
}

impl Effect {
    /// The order of escalation: read 0, fetch 1, any write 2, execute 3.
    pub const fn risk(self) -> u8 {
        match self {
            Self::Read => 0,
            Self::Fetch => 1,
            Self::Send
            | Self::Pay
            | Self::Book
            | Self::Create
            | Self::Modify
            | Self::Delete
            | Self::Grant
            | Self::Credential
            | Self::Unknown => 2,
            Self::Execute => 3,
        }
    }

    /// Whether data reaches someone else by the very nature of the effect.
    pub const fn is_egress(self) -> bool {
        match self {
            Self::Fetch | Self::Send | Self::Pay | Self::Book | Self::Grant | Self::Unknown => true,
            Self::Read
            | Self::Create
            | Self::Modify
            | Self::Delete
            | Self::Credential
            | Self::Execute => false,
        }
    }
}
