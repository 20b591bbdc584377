//! A patch for people: a summary of its files, and its lines in colour.

use super::{
    nouns::counted,
    style::{BAD, BOLD, BUSY, DIM, GOOD, PLAIN},
    text::{Text, cell},
};
use crate::{checkout::patch_files::PatchFile, domain::text::indented};

/// A line for each of the first `most_files` files, and the totals of all of them.
pub fn stat(text: &mut Text, files: &[PatchFile], most_files: usize) {
    let row = |file: &PatchFile| {
        let old_path = file.old_path.as_ref().map(|path| format!("{path} => ")).unwrap_or_default();
        let lines = |sign, count| if count == 0 { String::new() } else { format!("{sign}{count}") };
        vec![
            cell(DIM, format!("  {}", file.change)),
            cell(PLAIN, old_path + &file.path),
            cell(GOOD, lines('+', file.added_lines)),
            cell(BAD, lines('-', file.removed_lines)),
            cell(DIM, if file.binary { "binary" } else { "" }),
        ]
    };
    text.table(&files.iter().take(most_files).map(row).collect::<Vec<_>>(), |_, _| ());
    if files.len() > most_files {
        text.styled(DIM, format!("  and {}", counted(files.len() - most_files, "more file")));
    }
    text.line(format!(
        "{} changed, with {} added and {} removed.",
        counted(files.len(), "file"),
        counted(files.iter().map(|file| file.added_lines).sum::<usize>(), "line"),
        files.iter().map(|file| file.removed_lines).sum::<usize>()
    ));
}

/// The patch with its lines coloured, and with what could control a terminal escaped.
pub fn coloured(patch: &str) -> String {
    let line = |line: &str| {
        let style = match line.as_bytes() {
            _ if line.starts_with("diff ") => BOLD,
            [b'@', b'@', ..] => BUSY,
            [b'+', ..] => GOOD,
            [b'-', ..] => BAD,
            _ => PLAIN,
        };
        format!("{style}{}{style:#}\n", indented(line, "").trim_end_matches('\n'))
    };
    patch.split_terminator('\n').map(line).collect()
}
