//! The agent programs that batonlog runs: what they print, their limits and their cost.
