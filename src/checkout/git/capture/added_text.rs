//! Reading the lines that a patch adds.

/// What a patch adds to one file.
#[derive(Default)]
pub struct AddedText {
    pub path: Vec<u8>,
    /// The file's old path, if the patch renames it.
    pub renamed_from: Option<Vec<u8>>,
    /// The added lines, with invalid UTF-8 replaced.
    pub text: String,
    /// For each run of added lines, where it begins in `text`, and its line number in the new file.
    runs: Vec<(usize, usize)>,
}

/// A hunk's lines that have not been read yet.
#[derive(Default)]
struct Hunk {
    old_lines: usize,
    new_lines: usize,
    next_number: usize,
}

impl AddedText {
    /// Each file to which `patch` adds text. One in git's binary form has none.
    pub fn of(patch: &[u8]) -> Vec<Self> {
        let (mut files, mut renamed_from, mut hunk) = (Vec::<Self>::new(), None, Hunk::default());
        let mut is_in_run = false;
        for line in patch.split_inclusive(|byte| *byte == b'\n') {
            let was_in_run = std::mem::take(&mut is_in_run);
            if let (true, Some(file)) = (hunk.old_lines + hunk.new_lines > 0, files.last_mut()) {
                if let Some(added) = line.strip_prefix(b"+") {
                    file.runs.extend((!was_in_run).then_some((file.text.len(), hunk.next_number)));
                    file.text.push_str(&String::from_utf8_lossy(added));
                    is_in_run = true;
                }
                hunk.count(line[0]);
            } else if line.starts_with(b"diff --git ") {
                renamed_from = None;
            } else if let Some(name) = line.strip_prefix(b"rename from ") {
                renamed_from = Some(unquoted(name));
            } else if let Some(name) = line.strip_prefix(b"+++ ") {
                let path =
                    unquoted(name).splitn(2, |byte| *byte == b'/').last().map(<[u8]>::to_vec);
                let (path, renamed_from) = (path.unwrap_or_default(), renamed_from.take());
                files.push(Self { path, renamed_from, ..Self::default() });
            } else if let Some(header) = line.strip_prefix(b"@@ -") {
                hunk = Hunk::parse(&String::from_utf8_lossy(header)).unwrap_or_default();
            }
        }
        files.retain(|file| !file.text.is_empty());
        files
    }

    pub fn is_binary(&self) -> bool {
        self.text.contains('\0')
    }

    /// The line number, in the new file, of the byte at `at` in `text`.
    pub fn line_number(&self, at: usize) -> usize {
        let (start, number) = self.runs[self.runs.partition_point(|(start, _)| *start <= at) - 1];
        number + self.text[start..at].matches('\n').count()
    }
}

impl Hunk {
    /// Parses `1,2 +3,4 @@`. A count of one may be left out.
    fn parse(header: &str) -> Option<Self> {
        let range = |range: &str| {
            let (start, count) = range.split_once(',').unwrap_or((range, "1"));
            start.parse::<u32>().ok().zip(count.parse::<u32>().ok())
        };
        let (old, rest) = header.split_once(" +")?;
        let ((_, old_lines), (start, new_lines)) = (range(old)?, range(rest.split(' ').next()?)?);
        let [old_lines, new_lines, next_number] =
            [old_lines, new_lines, start].map(|it| it as usize);
        Some(Self { old_lines, new_lines, next_number })
    }

    fn count(&mut self, sign: u8) {
        if !matches!(sign, b'+' | b'\\') {
            self.old_lines = self.old_lines.saturating_sub(1);
        }
        if !matches!(sign, b'-' | b'\\') {
            self.new_lines = self.new_lines.saturating_sub(1);
            self.next_number += 1;
        }
    }
}

/// A path from a patch's header, where git writes an unusual one as a C string.
fn unquoted(name: &[u8]) -> Vec<u8> {
    let Some(quoted) = name.strip_prefix(b"\"") else {
        return name.iter().copied().take_while(|byte| !b"\t\r\n".contains(byte)).collect();
    };
    let (mut bytes, mut path) = (quoted.iter().copied(), Vec::new());
    while let Some(byte) = bytes.next().filter(|byte| *byte != b'"') {
        path.push(match (byte == b'\\').then(|| bytes.next()).flatten() {
            None => byte,
            Some(first @ b'0'..=b'3') => {
                bytes.by_ref().take(2).fold(first - b'0', |value, digit| value << 3 | digit & 7)
            }
            Some(letter) => match b"abtnvfr".iter().position(|known| *known == letter) {
                Some(place) => b"\x07\x08\t\n\x0b\x0c\r"[place],
                None => letter,
            },
        });
    }
    path
}
