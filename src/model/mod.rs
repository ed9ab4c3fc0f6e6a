//! What both models are made of: a directory of files, a text encoder and ONNX graphs.

mod directory;
mod encoder;
mod graph;
pub mod runtime;

pub use directory::ModelFiles;
pub use encoder::Encoder;
pub use graph::{Graph, Input};
pub use runtime::Runtime;
