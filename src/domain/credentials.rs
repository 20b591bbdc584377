//! Masking the credentials of a process's environment in what is stored.

use std::cmp::Reverse;

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::Value;

use super::secrets::{Secret, secrets_in};

const MASK: &str = "[secret]";
/// The field in which a request carries bytes that are not UTF-8.
const ENCODED_FIELD: &str = "content_base64";
/// A value of this length is very unlikely to be in a file by chance.
const DISTINCTIVE_BYTES: usize = 16;

#[derive(Clone, Default)]
pub struct Credentials {
    /// The longest first, so that a value that contains another is masked whole.
    known: Vec<Credential>,
    variables: Vec<String>,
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
            let secrets = secrets_in(&name, value.trim());
            credentials.variables.extend((!secrets.is_empty()).then(|| name.clone()));
            for Secret { text, before, after, is_distinct } in secrets {
                if is_distinct {
                    credentials.add(&name, text.clone(), MASK.to_owned());
                } else {
                    let [text, masked] = [&*text, MASK].map(|it| format!("{before}{it}{after}"));
                    credentials.add(&name, text, masked);
                }
                // Output is masked a line at a time, and a private key has many lines.
                let lines = text.lines().map(str::trim).filter(|line| !line.starts_with("-----"));
                for line in lines.filter(|line| line.len() >= DISTINCTIVE_BYTES) {
                    credentials.add(&name, line.to_owned(), MASK.to_owned());
                }
            }
        }
        credentials.known.sort_by_key(|known| Reverse(known.text.len()));
        credentials
    }

    /// The names of the variables that hold credentials.
    pub fn variables(&self) -> &[String] {
        &self.variables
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
            Value::Object(fields) => {
                for (name, field) in fields.iter_mut().filter(|(name, _)| *name != "patch") {
                    let encoded = field.as_str().filter(|_| name == ENCODED_FIELD);
                    match encoded.and_then(|text| BASE64_STANDARD.decode(text).ok()) {
                        Some(bytes) => *field = BASE64_STANDARD.encode(self.mask(&bytes)).into(),
                        None => self.mask_request(field),
                    }
                }
            }
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }

    /// Whether `mask_request` might change a request with this JSON.
    pub fn may_be_in(&self, json: &str) -> bool {
        self.known.iter().any(|known| json.contains(&known.text) || json.contains(ENCODED_FIELD))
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
            ("STORAGE", "Account=me;AccountKey=made-up-0123==", "made-up-0123==", "[secret]"),
            ("CONNECTION", "host=db password=hunter2 user=me", "hunter2", "[secret]"),
            ("REMOTE", "https://made-up-0123456789@host/x", "made-up-0123456789", "[secret]"),
            ("DATABASE_URL", "pg://me:hun/ter2@db/x", "hun/ter2", "[secret]"),
            ("DATABASE_URL", "pg://me:hun%40ter2@db/x", "hun@ter2", "[secret]"),
            ("SLACK_WEBHOOK_URL", "https://host/a/b", "https://host/a/b", "[secret]"),
            (
                "GIT_CONFIG_VALUE_0",
                "Authorization: Bearer made-up-0123",
                "made-up-0123",
                "[secret]",
            ),
            ("OTLP_HEADERS", "team=shop,x-api-key=made-up-0123", "made-up-0123", "[secret]"),
            ("CLOUD", r#"{"a": {"client_secret": "made-up-0123"}}"#, "made-up-0123", "[secret]"),
            ("LLM", "sk-proj-made-up-0123456789", "sk-proj-made-up-0123456789", "[secret]"),
            (
                "PGPASSWORD",
                "postgres",
                "postgres PGPASSWORD=postgres",
                "postgres PGPASSWORD=[secret]",
            ),
            (
                "DATABASE_URL",
                "pg://shop:shop@db",
                "shop pg://shop:shop@db",
                "shop pg://shop:[secret]@db",
            ),
        ] {
            assert_eq!(masked(name, value, text), expected, "{name}");
        }
    }

    #[test]
    fn a_name_is_read_in_any_spelling() {
        for name in
            "SSHPASS DB_PW PRIVATEKEY SECRETKEY API_KEY2 accessKeyId BW_SESSION JWT".split(' ')
        {
            assert_eq!(masked(name, "made-up-0123", "made-up-0123"), MASK, "{name}");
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
            ("AUTH_ISSUER", "https://login.example.com/realms/shop"),
            ("GOOGLE_APPLICATION_CREDENTIALS", "/home/me/keys/shop.json"),
            ("JAVA_TOOL_OPTIONS", "-Dfile.encoding=UTF-8 -Dsort.key=name"),
            ("REMOTE", "ssh://git@example.com:2222/shop"),
            ("HOMEPAGE", "https://example.com:8080/a@b"),
        ] {
            assert_eq!(masked(name, value, value), value, "{name}");
        }
    }
}
