//! Child runs, usage, revocation and the halt of the kernel.
