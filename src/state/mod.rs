//! What is remembered of each thread: in memory, as entries, and on disk.

mod cache;
mod entry;
mod marks;
mod store;
mod tally;
mod thread;

pub use cache::{Archive, Cache};
pub use entry::{Entry, Unreadable, decode, encode};
pub use marks::{Claim, Head, Mark, Opening, Presence, Quote, StandingAlert};
pub use store::{Durability, Store, is_damage};
pub use thread::{Kept, Thread};
