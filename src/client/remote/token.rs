//! Reading the token that a client shows to a hub.

use std::{env, fs, io::Read, path::Path};

use ureq::http;

use super::hub_url::HubUrl;
use crate::domain::{
    error::{Code, Error, Result},
    text,
};

const TOKEN_FILE_BYTES: u64 = 4096;

/// The `Authorization` header, with the token from `token_file`, or else from `BATONLOG_TOKEN`.
pub fn authorization(url: &HubUrl, token_file: Option<&Path>) -> Result<http::HeaderValue> {
    let (source, token) = match token_file {
        Some(path) => (path.display().to_string(), read_token(path)?),
        None => ("BATONLOG_TOKEN".to_owned(), env::var("BATONLOG_TOKEN").unwrap_or_default()),
    };
    let token = token.trim();
    if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
        let message = format!(
            "the hub {url} needs a token, and {source} must hold that token and nothing else"
        );
        let hint = "Give it with --token-file or BATONLOG_TOKEN. The hub's admin makes one with token create.";
        return Err(Error::new(Code::Unauthorized, message, hint));
    }
    let mut value =
        http::HeaderValue::try_from(format!("Bearer {token}")).expect("it is printable ASCII");
    value.set_sensitive(true);
    Ok(value)
}

pub fn read_token(path: &Path) -> Result<String> {
    // The user may have given the token itself in place of a path. An error must not print it.
    let is_secret =
        path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"btl_"));
    let name = if is_secret {
        "the token file".into()
    } else {
        format!("the token file {}", path.display())
    };
    let mut bytes = Vec::new();
    fs::File::open(path)
        .and_then(|file| file.take(TOKEN_FILE_BYTES).read_to_end(&mut bytes))
        .map_err(|cause| Error {
            code: Code::Unauthorized,
            ..Error::io(format!("read {name}"), &cause)
        })?;
    text::decode(bytes).map_err(|error| error.about(name))
}
