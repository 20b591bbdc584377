//! The credentials in a process's environment, and masking them in what is stored.

use std::cmp::Reverse;

use serde_json::Value;

const MASK: &str = "[secret]";
/// A variable holds a credential if a word of its name ends with one of these, as in `PGPASSWORD`.
const PASSWORD_ENDINGS: [&str; 3] = ["PASSWORD", "PASSWD", "PASSPHRASE"];
const KEY_ENDINGS: [&str; 6] = ["TOKEN", "SECRET", "APIKEY", "CREDENTIAL", "CREDENTIALS", "COOKIE"];
/// These are too short to look for inside a word.
const PASSWORD_WORDS: [&str; 2] = ["PASS", "PWD"];
const KEY_WORDS: [&str; 7] = ["KEY", "KEYS", "AUTH", "AUTHORIZATION", "PAT", "DSN", "HEADERS"];
/// A name that ends with one of these says where a credential is, or what kind it is.
const POINTER_WORDS: [&str; 9] =
    ["FILE", "PATH", "DIR", "SOCK", "HELPER", "URL", "NAME", "TYPE", "METHOD"];
/// A shorter value is masked only after its name, because it would match ordinary text.
const SHORTEST_PASSWORD_BYTES: usize = 4;
const SHORTEST_KEY_BYTES: usize = 8;
/// A value of this length is very unlikely to be in a file by chance.
const DISTINCTIVE_BYTES: usize = 16;

#[derive(Clone, Default)]
pub struct Credentials {
    /// The longest first, so that a value that contains another is masked whole.
    known: Vec<Credential>,
}

#[derive(Clone)]
struct Credential {
    text: String,
    masked: String,
    /// The variable that holds it.
    variable: String,
}

impl Credentials {
    /// Picks the credentials out of an environment's names and values.
    pub fn among(variables: impl IntoIterator<Item = (String, String)>) -> Self {
        let mut credentials = Self::default();
        for (name, value) in variables {
            let value = value.trim();
            for password in value.split_whitespace().filter_map(password_of_url) {
                credentials.add(&name, format!(":{password}@"), format!(":{MASK}@"));
                credentials.add_value(&name, password, SHORTEST_PASSWORD_BYTES);
            }
            let Some(shortest) = shortest_masked(&name, value) else { continue };
            if value.len() < shortest {
                credentials.add(&name, format!("{name}={value}"), format!("{name}={MASK}"));
            }
            credentials.add_value(&name, value, shortest);
            // Output is masked a line at a time, and a private key has many lines.
            for line in value.lines().map(str::trim).filter(|line| !line.starts_with("-----")) {
                credentials.add_value(&name, line, DISTINCTIVE_BYTES);
            }
        }
        credentials.known.sort_by_key(|known| Reverse(known.text.len()));
        credentials
    }

    /// The bytes with each credential replaced. Bytes that are not UTF-8 are kept.
    pub fn mask(&self, bytes: &[u8]) -> Vec<u8> {
        let mut masked = Vec::with_capacity(bytes.len());
        for chunk in bytes.utf8_chunks() {
            masked.extend(self.mask_text(chunk.valid()).bytes());
            masked.extend(chunk.invalid());
        }
        masked
    }

    /// Masks every string of a request. A patch is left alone, since it must give the tree that the
    /// request names.
    pub fn mask_request(&self, request: &mut Value) {
        match request {
            Value::String(text) => *text = self.mask_text(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.mask_request(item)),
            Value::Object(fields) => fields
                .iter_mut()
                .filter(|(name, _)| *name != "patch")
                .for_each(|(_, field)| self.mask_request(field)),
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }

    /// Whether `mask_request` might change a request with this JSON.
    pub fn may_be_in(&self, json: &str) -> bool {
        self.known.iter().any(|known| json.contains(&known.text))
    }

    /// The name of a variable whose credential is in `text`. A short value such as `postgres` does
    /// not count.
    pub fn variable_revealed_by(&self, text: &str) -> Option<&str> {
        let is_revealed = |known: &&Credential| {
            known.masked == MASK
                && known.text.len() >= DISTINCTIVE_BYTES
                && text.contains(&known.text)
        };
        self.known.iter().find(is_revealed).map(|known| &*known.variable)
    }

    fn mask_text(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for known in &self.known {
            if text.contains(&known.text) {
                text = text.replace(&known.text, &known.masked);
            }
        }
        text
    }

    fn add_value(&mut self, variable: &str, value: &str, shortest_bytes: usize) {
        if value.len() >= shortest_bytes {
            self.add(variable, value.to_owned(), MASK.to_owned());
        }
    }

    /// Adds `text` as it is, and as it appears in the JSON events that a runner prints.
    fn add(&mut self, variable: &str, text: String, masked: String) {
        let quoted = Value::from(&*text).to_string();
        for text in [quoted[1..quoted.len() - 1].to_owned(), text] {
            if self.known.iter().all(|known| known.text != text) {
                let (masked, variable) = (masked.clone(), variable.to_owned());
                self.known.push(Credential { text, masked, variable });
            }
        }
    }
}

/// The least length at which this variable's value is masked wherever it appears. `None` if the
/// variable holds no credential.
fn shortest_masked(name: &str, value: &str) -> Option<usize> {
    let name = name.to_ascii_uppercase();
    let words: Vec<_> = name.split(['_', '-', '.']).collect();
    let has = |endings: &[&str], whole: &[&str]| {
        words.iter().any(|word| whole.contains(word) || endings.iter().any(|it| word.ends_with(it)))
    };
    let is_setting = name == "PWD"
        || name.starts_with("GIT_CONFIG_KEY_")
        || ["", "0", "1", "true", "false"].contains(&value)
        || words.last().is_some_and(|word| POINTER_WORDS.contains(word));
    if is_setting {
        None
    } else if has(&PASSWORD_ENDINGS, &PASSWORD_WORDS) {
        Some(SHORTEST_PASSWORD_BYTES)
    } else {
        let is_number = value.parse::<u32>().is_ok();
        (has(&KEY_ENDINGS, &KEY_WORDS) && !is_number).then_some(SHORTEST_KEY_BYTES)
    }
}

/// The password in `scheme://user:password@host`, or in a `password=` parameter.
fn password_of_url(url: &str) -> Option<&str> {
    let rest = url.split_once("://")?.1;
    let authority = rest.split(['/', '?']).next()?;
    let in_authority = authority.rsplit_once('@').and_then(|(user, _)| user.split_once(':'));
    let in_query = || rest.split(['?', '&']).find_map(|pair| pair.strip_prefix("password="));
    in_authority.map(|(_, password)| password).or_else(in_query).filter(|it| !it.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn masked(name: &str, value: &str, text: &str) -> String {
        let credentials = Credentials::among([(name.to_owned(), value.to_owned())]);
        String::from_utf8(credentials.mask(text.as_bytes())).unwrap()
    }

    #[test]
    fn a_credential_is_masked_in_each_form_that_output_has() {
        for (name, value, text, expected) in [
            ("OPENAI_API_KEY", "made-up-0123", "a made-up-0123 b", "a [secret] b"),
            ("PGPASSWORD", "hunter2", "hunter2", "[secret]"),
            ("MYSQL_PWD", "x", "MYSQL_PWD=x, a box", "MYSQL_PWD=[secret], a box"),
            ("npm_config__authToken", "made-up-0123", "made-up-0123", "[secret]"),
            ("DB_PASS", "a\"b\\cd", r#"{"text": "a\"b\\cd"}"#, r#"{"text": "[secret]"}"#),
            ("DATABASE_URL", "pg://me:pw@db/x", "pg://me:pw@db/x", "pg://me:[secret]@db/x"),
            ("STORE", "pg://db/x?password=hunter2&a=b", "hunter2", "[secret]"),
            ("DEPLOY_KEY", "-----BEGIN\n0123456789abcdef\n-----", "0123456789abcdef", "[secret]"),
        ] {
            assert_eq!(masked(name, value, text), expected, "{name}");
        }
    }

    #[test]
    fn a_setting_is_not_taken_for_a_credential() {
        for (name, value) in [
            ("PWD", "/home/me/shop"),
            ("SSH_AUTH_SOCK", "/run/agent.sock"),
            ("BATONLOG_TOKEN_FILE", "/home/me/token"),
            ("GIT_AUTHOR_NAME", "A Long Name"),
            ("GIT_CONFIG_KEY_0", "safe.directory"),
            ("MAX_THINKING_TOKENS", "unlimited"),
            ("TOKEN_TTL", "86400000"),
            ("KEYBOARD", "dvorak-intl"),
            ("SKIP_PASSWORD", "true"),
            ("HOMEPAGE", "https://example.com:8080/a@b"),
        ] {
            assert_eq!(masked(name, value, value), value, "{name}");
        }
    }
}
