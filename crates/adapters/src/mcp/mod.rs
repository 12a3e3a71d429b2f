//! A proxy for MCP servers.
