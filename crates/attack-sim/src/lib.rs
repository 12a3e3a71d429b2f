//! Plays attack scenarios against the real Writgate kernel.
