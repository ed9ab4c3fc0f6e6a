//! One ONNX graph, run on the calling thread.

use anyhow::{Context, Result, ensure};
use ort::session::{Session, SessionInputValue};
use ort::value::TensorRef;

use super::Runtime;

/// A tensor's shape and its values in row-major order.
#[derive(Clone, Copy)]
pub enum Input<'a> {
    Floats(&'a [usize], &'a [f32]),
    Integers(&'a [usize], &'a [i64]),
}

pub struct Graph {
    session: Session,
}

impl Graph {
    pub fn load(runtime: &Runtime, onnx: &[u8]) -> Result<Self> {
        // Batches are small: a thread pool would spend more on waking than it saves.
        let session = Session::builder(runtime.environment())?
            .with_intra_threads(1)
            .map_err(ort::Error::<()>::from)?
            .with_memory_pattern(false)
            .map_err(ort::Error::<()>::from)?
            .commit_from_memory(onnx)?;
        Ok(Self { session })
    }

    /// Whether the graph has this input. An exporter drops the ones that a network never reads.
    pub fn takes(&self, name: &str) -> bool {
        self.session.inputs().iter().any(|input| input.name() == name)
    }

    /// Feeds the inputs that the graph takes, and returns `outputs`, each with `rows` rows.
    pub fn run<const N: usize>(
        &mut self,
        inputs: &[(&str, Input<'_>)],
        outputs: [&str; N],
        rows: usize,
    ) -> Result<[Vec<f32>; N]> {
        let mut feed: Vec<(&str, SessionInputValue<'_>)> = Vec::with_capacity(inputs.len());
        for &(name, input) in inputs.iter().filter(|(name, _)| self.takes(name)) {
            let tensor = match input {
                Input::Floats(shape, values) => TensorRef::from_array_view((shape, values))?.into(),
                Input::Integers(shape, values) => {
                    TensorRef::from_array_view((shape, values))?.into()
                }
            };
            feed.push((name, tensor));
        }
        let produced = self.session.run(feed)?;
        let mut results = [const { Vec::new() }; N];
        for (result, name) in results.iter_mut().zip(outputs) {
            let output = produced.get(name).with_context(|| format!("no output named `{name}`"))?;
            let (shape, values) = output.try_extract_tensor::<f32>()?;
            ensure!(
                shape.first() == Some(&(rows as i64)) && !values.is_empty(),
                "output `{name}` has shape {shape} for {rows} rows of input"
            );
            result.extend_from_slice(values);
        }
        Ok(results)
    }
}
