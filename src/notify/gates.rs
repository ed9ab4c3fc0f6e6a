//! Limits on how much may go on at once, for each of any number of names.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, Weak};

use tokio::sync::Semaphore;

#[derive(Default)]
pub struct Gates(Mutex<HashMap<String, Weak<Semaphore>>>);

impl Gates {
    /// The gate of this name. It lasts for as long as anyone holds it or one of its permits.
    pub fn get(&self, name: &str, width: usize) -> Arc<Semaphore> {
        let mut gates = self.0.lock().expect("nothing panics under this lock");
        if let Some(gate) = gates.get(name).and_then(Weak::upgrade) {
            return gate;
        }
        if gates.len() == gates.capacity() {
            gates.retain(|_, gate| gate.strong_count() > 0);
            let in_use = gates.len();
            gates.reserve(in_use);
        }
        let gate = Arc::new(Semaphore::new(width));
        gates.insert(name.to_owned(), Arc::downgrade(&gate));
        gate
    }
}
