//! What is remembered of each thread: in memory, as entries, and on disk.

mod allowance;
mod cache;
mod entry;
mod marks;
mod roster;
mod store;
mod tally;
mod thread;

pub use allowance::Allowance;
pub use cache::{Archive, Cache};
pub use entry::{Entry, Unreadable, decode, encode};
pub use marks::{Claim, Head, Mark, Opening, Presence, Quote, StandingAlert};
pub use roster::key_of;
pub use store::{Durability, Store, is_damage};
pub use thread::{Kept, Thread};
