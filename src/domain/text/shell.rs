//! Quoting text for a shell.

/// `text` as one word of a POSIX shell's command line.
pub fn posix_word(text: &str) -> String {
    if !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || "_-./:@%+,".contains(c)) {
        return text.to_owned();
    }
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// `text` as one word for whichever of cmd, PowerShell and Git Bash a user of Windows pastes it into.
///
/// A path gets forward slashes, which all three leave alone. Text that one of them would expand in double
/// quotes has no form that suits all three, and gets PowerShell's.
#[allow(dead_code, reason = "only Windows uses it")]
pub fn windows_word(text: &str) -> String {
    let is_path = text.starts_with(r"\\") || text.get(1..3) == Some(r":\");
    let text = if is_path && !text.starts_with(r"\\?") {
        text.replace('\\', "/")
    } else {
        text.to_owned()
    };
    if !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || "_-./:+".contains(c)) {
        text
    } else if !text.contains(|c: char| "\"“”„$`%!\\".contains(c) || c.is_control()) {
        format!("\"{text}\"")
    } else {
        // PowerShell takes the typographic quotes for plain ones.
        let doubled = |c: char| std::iter::repeat_n(c, 1 + usize::from("'‘’‚‛".contains(c)));
        format!("'{}'", text.chars().flat_map(doubled).collect::<String>())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_for_windows_is_plain_or_in_double_quotes_where_it_can_be() {
        for (text, word) in [
            (r"C:\Users\me\batonlog.exe", "C:/Users/me/batonlog.exe"),
            (r"C:\Program Files (x86)\log", r#""C:/Program Files (x86)/log""#),
            (r"\\nas\logs", "//nas/logs"),
            ("a,b & c", r#""a,b & c""#),
            ("", r#""""#),
            ("it's $5", "'it''s $5'"),
            ("’; $x", "'’’; $x'"),
        ] {
            assert_eq!(windows_word(text), word);
        }
    }
}
