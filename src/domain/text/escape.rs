//! Showing somebody's text so that it stays text.

use unicode_width::UnicodeWidthChar;

/// The start of a text's first line, at most `columns` wide.
pub fn preview(text: &str, columns: usize) -> String {
    let text = text.trim();
    let mut used = 0;
    let fits = |c: &char| {
        used += c.width().unwrap_or(1).max(1);
        used <= columns && !matches!(c, '\n' | '\r')
    };
    let start: String =
        text.chars().take_while(fits).map(|c| if c == '\t' { ' ' } else { c }).collect();
    if start.len() < text.len() { start + "…" } else { start }
}

/// One line of text, with whatever could steer a terminal spelled out.
pub fn escape(text: &str) -> String {
    escape_but(text, &[], |c| c.escape_default().to_string())
}

/// Several lines of text, each escaped and set in.
pub fn indented(text: &str, indent: &str) -> String {
    let line = |line: &str| match escape_but(line, &['\t'], |c| c.escape_default().to_string()) {
        line if line.is_empty() => "\n".to_owned(),
        line => format!("{indent}{line}\n"),
    };
    text.lines().map(line).collect()
}

/// JSON text with the same value, which a terminal will show and not obey.
pub fn escape_in_json(json: &str) -> String {
    escape_but(json, &['\n'], |c| format!("\\u{:04x}", u32::from(c)))
}

fn escape_but(text: &str, spared: &[char], spell: fn(char) -> String) -> String {
    let mut out = String::with_capacity(text.len());
    for c in text.chars() {
        // The overrides and isolates can make a line read in another order than it runs.
        let steers =
            c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if steers && !spared.contains(&c) { out.push_str(&spell(c)) } else { out.push(c) }
    }
    out
}
