//! The shell driver.
