//! The commands that need no broker.

#[path = "../support/mod.rs"]
mod support;

mod replay;
mod start;
mod summaries;
