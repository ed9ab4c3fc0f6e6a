//! Measures summaries against labelled threads, and writes the summariser's training input.

mod corpus;
mod dataset;
mod references;
mod report;
mod rouge;

pub use corpus::Corpus;
pub use dataset::Dataset;
pub use references::Summarised;
pub use report::Report;
