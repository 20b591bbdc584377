//! Keeping some of this process's environment variables from a child.

use std::{env, process::Command};

/// Stops `command` from inheriting the variables in `names`.
///
/// A name that ends in `*` stands for every variable that begins with the text before it. Call
/// this before giving the command its own variables, or those are removed too.
pub fn hide_variables(command: &mut Command, names: &[&str]) {
    for name in names {
        let Some(prefix) = name.strip_suffix('*') else {
            command.env_remove(name);
            continue;
        };
        for (inherited, _) in env::vars_os() {
            if inherited.as_encoded_bytes().starts_with(prefix.as_bytes()) {
                command.env_remove(inherited);
            }
        }
    }
}
