//! Traces, replays, receipts and exports.
