//! Attack simulation and the policy tools.
