//! rp1's task queue.

mod envelope;

pub use self::envelope::{Envelope, Record, Status};
