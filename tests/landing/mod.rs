//! `batonlog land`, and sending work back.
