//! The source tree keeps its shape, and generated files are current.

mod layers;
mod paths;
mod schemas;
mod test_suite;
