//! The command line's input and output, and `setup`.

mod bad_input;
mod demo;
mod doctor;
mod mounted_files;
mod output;
mod setup;
mod text;
