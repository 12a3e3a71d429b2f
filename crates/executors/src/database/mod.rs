//! The database driver.
