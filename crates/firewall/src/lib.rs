//! Redacts and bounds what a tool returns before a model sees it.
