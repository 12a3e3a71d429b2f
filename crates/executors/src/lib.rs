//! Writgate's built-in drivers.
