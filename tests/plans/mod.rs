//! Plans, and steering a day's work.
