//! Finds the helpful replies in a stream of forum posts, and keeps a summary of every thread.
//!
//! `docs/architecture.md` is the map of this crate.

pub mod cli;
pub mod daemon;
pub mod discourse;
pub mod engine;
pub mod event;
pub mod helpfulness;
pub mod history;
pub mod import;
pub mod lines;
pub mod log;
pub mod logging;
pub mod model;
pub mod models;
pub mod notify;
pub mod record;
pub mod replay;
pub mod settings;
pub mod state;
pub mod summary;
pub mod text;
pub mod web;
