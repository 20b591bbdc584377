//! Environment variables, and the user's login name.

use std::{env, ffi::OsString, str::FromStr};

use crate::domain::{
    Agent,
    error::{Code, Error, Result},
};

/// A variable's value. An empty variable counts as unset.
pub fn variable(name: &str) -> Option<OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}

pub fn parsed_variable<T: FromStr<Err = Error>>(name: &str) -> Result<Option<T>> {
    variable(name)
        .map(|value| value.to_string_lossy().parse().map_err(|error: Error| error.about(name)))
        .transpose()
}

pub fn login_name() -> Result<Agent> {
    let name = ["USER", "LOGNAME", "USERNAME"].into_iter().find_map(variable);
    // Containers and services often set none of those variables, so ask the operating system.
    let name = name.or_else(|| whoami::username_os().ok());
    name.and_then(|name| name.to_str()?.parse().ok()).ok_or_else(|| {
        Error::new(
            Code::Usage,
            "there is no login name to act under",
            "Name the agent with --agent or BATONLOG_AGENT.",
        )
    })
}
