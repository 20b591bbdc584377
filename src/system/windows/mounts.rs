//! Finding out which kind of file system holds a path.

use std::path::{Component, Path, Prefix};

/// The real path of a file on a mapped drive names its server, so the path is enough. The names are those
/// that Unix has for the same protocols.
pub fn file_system_type(path: &Path) -> Option<String> {
    let Component::Prefix(prefix) = path.components().next()? else { return None };
    let name = match prefix.kind() {
        Prefix::UNC(server, _) | Prefix::VerbatimUNC(server, _) => {
            let is_linux =
                ["wsl$", "wsl.localhost"].iter().any(|it| server.eq_ignore_ascii_case(it));
            if is_linux { "9p" } else { "smbfs" }
        }
        _ => "local",
    };
    Some(name.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_that_names_a_server_is_on_a_network() {
        let paths = [r"C:\log", r"\\?\UNC\nas\home\log", r"\\wsl$\Debian\log"];
        assert_eq!(
            paths.map(|it| file_system_type(Path::new(it)).unwrap()),
            ["local", "smbfs", "9p"]
        );
    }
}
