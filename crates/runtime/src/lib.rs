//! The Writgate kernel: a reference monitor between an AI agent and its tools.
