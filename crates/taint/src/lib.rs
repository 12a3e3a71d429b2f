#![doc = include_str!("../README.md")]

mod echo;
mod hosts;
mod lexicon;
mod memory;
mod paths;
mod prompt;
mod result;
mod scan;
mod text;
mod tool;
mod trace;
mod tracker;
mod urls;

pub use tracker::TaintTracker;
