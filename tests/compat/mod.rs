//! The dialects of the tools that batonlog replaces.

mod mempalace_import;
mod mempalace_tools;
mod opencode_tools;
mod proof_folders;
mod rp1_queue;
mod tool_fields;
