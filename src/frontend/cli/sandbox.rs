//! The option that asks for a sandbox.

use crate::checkout::project::SandboxMode;

#[derive(clap::Args)]
pub struct SandboxOption {
    /// The sandbox for checks and set-up: auto, required or off. With no value, it is required
    /// [default: the project file's mode; with no file, off]
    #[arg(long = "sandbox", value_name = "MODE", num_args = 0..=1, default_missing_value = "required")]
    pub mode: Option<SandboxMode>,
}
