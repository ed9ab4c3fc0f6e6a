//! Measures summaries against labelled threads, and writes the summariser's training input.

mod corpus;
mod dataset;
mod report;
mod rouge;

pub use corpus::has_references;
pub use dataset::write_dataset;
pub use report::{Report, evaluate};
