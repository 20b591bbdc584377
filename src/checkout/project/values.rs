//! The kinds of value that the project file's keys have, each with its own check.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::domain::{error::Error, parse_duration_ms};

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Script(pub String);

#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct TimeLimit(pub Duration);

#[derive(Debug, Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(try_from = "u32")]
#[schemars(extend("minimum" = LEAST, "maximum" = MOST))]
pub struct Count<const LEAST: u32, const MOST: u32>(pub u32);

impl TryFrom<String> for Script {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        match text.trim() {
            "" => Err("the command is empty"),
            script if script.contains('\0') => Err("the command has a NUL character"),
            script => Ok(Self(script.replace("\r\n", "\n"))),
        }
    }
}

impl TryFrom<String> for TimeLimit {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let with_unit = |error: Error| format!("{error}, with its unit, such as 90s or 15m");
        match parse_duration_ms(&text).map_err(with_unit)? {
            0 => Err("the time limit must be longer than zero".into()),
            ms => Ok(Self(Duration::from_millis(ms.unsigned_abs()))),
        }
    }
}

impl<const LEAST: u32, const MOST: u32> TryFrom<u32> for Count<LEAST, MOST> {
    type Error = String;

    fn try_from(count: u32) -> Result<Self, String> {
        let out_of_range = || format!("it must be at least {LEAST} and at most {MOST}");
        (LEAST..=MOST).contains(&count).then_some(Self(count)).ok_or_else(out_of_range)
    }
}
