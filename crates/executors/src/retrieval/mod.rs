//! The retrieval driver.
