//! The firewall that a policy asks for, and its handles.
