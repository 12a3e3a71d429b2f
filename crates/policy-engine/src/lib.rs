//! Writgate's policy language, compiled to indexed rules and sequences.
