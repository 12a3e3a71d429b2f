//! The skill driver.
