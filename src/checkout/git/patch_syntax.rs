//! The parts of a patch's syntax that every reader of one needs.

/// A hunk's lines that have not been read yet.
#[derive(Default)]
pub struct Hunk {
    old_lines: usize,
    new_lines: usize,
    /// The number of the next line in the new file.
    pub next_number: usize,
}

impl Hunk {
    /// Parses `1,2 +3,4 @@`. A count of one may be left out.
    pub fn parse(header: &str) -> Option<Self> {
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

    pub fn has_lines_left(&self) -> bool {
        self.old_lines + self.new_lines > 0
    }

    pub fn count(&mut self, sign: u8) {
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
pub fn unquoted(name: &[u8]) -> Vec<u8> {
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
