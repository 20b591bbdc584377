//! Paths as git reads and prints them.

use std::path::Path;

/// Splits the NUL-separated output that git prints with `-z`.
pub fn fields(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    bytes.split(|byte| *byte == 0).filter(|field| !field.is_empty())
}

/// Ends each path with a NUL, as input for `-z --stdin`.
pub fn nul_terminated<'a>(paths: impl IntoIterator<Item = &'a [u8]>) -> Vec<u8> {
    paths.into_iter().flat_map(|path| path.iter().copied().chain([0])).collect()
}

pub use crate::system::path_of;

/// A relative path as git spells it.
pub fn bytes_of(path: &Path) -> Vec<u8> {
    let names: Vec<_> = path.iter().map(|name| name.as_encoded_bytes()).collect();
    names.join(&b'/')
}

/// Lists the first few paths for a message, and counts the rest.
pub fn list_paths(paths: &[String]) -> String {
    const SHOWN: usize = 10;
    if paths.len() <= SHOWN {
        return paths.join(", ");
    }
    format!("{} and {} more", paths[..SHOWN].join(", "), paths.len() - SHOWN)
}

/// Git's output as text, with invalid UTF-8 replaced.
pub fn lossy_text(path: &[u8]) -> String {
    String::from_utf8_lossy(path).into_owned()
}
