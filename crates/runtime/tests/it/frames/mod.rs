//! Frame modes, handles and redaction.
