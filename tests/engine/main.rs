//! The engine with the built-in models, and no broker.

#[path = "../support/mod.rs"]
mod support;

mod rig;

mod properties;
mod rules;
mod stored;
mod summaries;
