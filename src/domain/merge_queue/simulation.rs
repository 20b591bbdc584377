//! A seeded simulation of the merge queue.
