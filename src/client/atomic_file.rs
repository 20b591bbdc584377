//! Replacing a file so that a reader sees either all of the old content or all of the new.

use std::{
    fs,
    io::{self, Write},
    path::Path,
};

/// Writes `content` to a temporary file beside `path`, and renames that file to `path`.
///
/// Missing directories are created. A symbolic link at `path` is replaced, not followed. Nothing is
/// flushed to disk. A process that is killed part-way leaves the temporary file behind, with a name
/// that starts with `temp_prefix`.
pub fn replace(path: &Path, temp_prefix: &str, content: &[u8]) -> io::Result<()> {
    let dir = match path.parent() {
        Some(dir) if !dir.as_os_str().is_empty() => dir,
        _ => Path::new("."),
    };
    fs::create_dir_all(dir)?;
    let mut temp_file = tempfile::Builder::new().prefix(temp_prefix).tempfile_in(dir)?;
    temp_file.write_all(content)?;
    temp_file.persist(path)?;
    Ok(())
}
