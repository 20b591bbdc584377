//! Finding the secrets in an environment variable, by its name and by the form of its value.

use percent_encoding::percent_decode_str;
use serde_json::Value;

/// A name is that of a credential if one of its words ends with one of these, as in `PGPASSWORD`.
const PASSWORD_ENDINGS: &str = "PASSWORD PASSWD PASSPHRASE SSHPASS";
const KEY_ENDINGS: &str =
    "TOKEN SECRET APIKEY ACCESSKEY PRIVATEKEY SECRETKEY CREDENTIAL CREDENTIALS COOKIE";
/// These are too short to look for inside a word.
const PASSWORD_WORDS: &str = "PASS PWD PW";
const KEY_WORDS: &str = "KEY KEYS AUTH AUTHORIZATION PAT DSN HEADERS JWT SIG";
/// Password managers keep an unlocked vault's key in variables that begin so.
const KEY_NAMES: &str = "BW_SESSION OP_SESSION";
/// A name that ends with one of these says where a credential is, or what kind it is.
const POINTER_WORDS: &str = "FILE PATH DIR SOCK HELPER URL NAME TYPE METHOD";
/// Vendors begin their keys with these, so the name does not matter.
const KEY_PREFIXES: &str =
    "sk- sk_live_ ghp_ gho_ ghs_ ghu_ github_pat_ glpat- xoxb- xoxp- AKIA AIza hf_ btl_ eyJ";
const SHORTEST_UNNAMED_KEY_BYTES: usize = 16;
/// These passwords of test databases are also ordinary words.
const COMMON_PASSWORDS: &str = "postgres postgresql mysql redis mongo password pass test testing \
    admin root secret example changeme guest user local localhost default none null";
/// A shorter value would match ordinary text.
const SHORTEST_PASSWORD_BYTES: usize = 4;
const SHORTEST_KEY_BYTES: usize = 8;

pub struct Secret {
    pub text: String,
    /// What stands around it in the environment, such as `NAME=` before it.
    pub before: String,
    pub after: &'static str,
    /// Whether it is unlike ordinary text. Any other secret can be masked only in its context.
    pub is_distinct: bool,
}

/// The variable's whole value if that is a secret, and each secret that is a part of it.
pub fn secrets_in(name: &str, value: &str) -> Vec<Secret> {
    let mut secrets = Vec::from_iter(named_secret(name, value));
    let words = value.split(|char: char| char.is_whitespace() || ";,\"'".contains(char));
    let mut previous = "";
    for word in words.filter(|word| !word.is_empty()) {
        secrets.extend(secrets_of_url(word));
        let pairs = word.split(['?', '&']).filter_map(|pair| pair.split_once('='));
        let named = pairs.filter_map(|(name, value)| named_secret(name, value));
        secrets.extend(named.filter(|secret| secret.is_distinct));
        let is_in_header = is_one_of("BEARER BASIC", &previous.to_ascii_uppercase());
        let is_vendors = word.len() >= SHORTEST_UNNAMED_KEY_BYTES
            && KEY_PREFIXES.split(' ').any(|prefix| word.starts_with(prefix));
        if is_vendors || is_in_header && word.len() >= SHORTEST_KEY_BYTES {
            secrets.push(Secret::distinct(word));
        }
        previous = word;
    }
    if let Ok(json) = serde_json::from_str(value) {
        add_secrets_of_json(&json, &mut secrets);
    }
    secrets
}

impl Secret {
    fn distinct(text: &str) -> Self {
        Self { text: text.to_owned(), before: String::new(), after: "", is_distinct: true }
    }
}

/// `value`, if `name` is that of a credential.
fn named_secret(name: &str, value: &str) -> Option<Secret> {
    let words = words_of(name);
    let has = |endings: &str, whole: &str| {
        let ends = |word: &String| endings.split(' ').any(|ending| word.ends_with(ending));
        words.iter().any(|word| is_one_of(whole, word) || ends(word))
    };
    let is_setting = name == "PWD"
        || name.starts_with("GIT_CONFIG_KEY_")
        || ["", "0", "1", "true", "false"].contains(&value)
        || words.last().is_some_and(|word| is_one_of(POINTER_WORDS, word));
    let is_key = has(KEY_ENDINGS, KEY_WORDS) || KEY_NAMES.split(' ').any(|it| name.starts_with(it));
    let is_distinct = if words.iter().any(|word| word == "WEBHOOK") && value.contains("://") {
        true
    } else if is_setting {
        return None;
    } else if has(PASSWORD_ENDINGS, PASSWORD_WORDS) {
        is_distinct_password(value)
    } else if is_key && value.parse::<u32>().is_err() && !is_address(value) {
        value.len() >= SHORTEST_KEY_BYTES && is_distinct_password(value)
    } else {
        return None;
    };
    Some(Secret { text: value.to_owned(), before: format!("{name}="), after: "", is_distinct })
}

/// The words of a name such as `API_KEY2` or `accessKeyId`, in upper case and without their digits.
fn words_of(name: &str) -> Vec<String> {
    let (mut spaced, mut was_lower) = (String::new(), false);
    for char in name.chars() {
        spaced.extend((was_lower && char.is_ascii_uppercase()).then_some(' '));
        spaced.push(if char.is_ascii_alphabetic() { char.to_ascii_uppercase() } else { ' ' });
        was_lower = char.is_ascii_lowercase();
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}

/// Whether this is a file's path, or a URL with neither a user nor a query. A key in Base64 may begin
/// with a slash too, but has no dot.
fn is_address(value: &str) -> bool {
    let is_path = value.starts_with(['/', '~', '.']) && value.contains('/') && value.contains('.')
        || ["/etc/", "/home/", "/run/", "/tmp/", "/var/"].iter().any(|it| value.starts_with(it));
    is_path || value.contains("://") && !value.contains(['@', '?', ' '])
}

fn is_distinct_password(password: &str) -> bool {
    password.len() >= SHORTEST_PASSWORD_BYTES
        && !is_one_of(COMMON_PASSWORDS, &password.to_ascii_lowercase())
}

/// The password in `scheme://user:password@host`, or the token in `scheme://token@host`. It is given
/// both as it is written and as a program decodes it.
fn secrets_of_url(url: &str) -> Vec<Secret> {
    let rest = url.split_once("://").and_then(|(_, rest)| rest.split('?').next());
    let Some((login, _)) = rest.and_then(|rest| rest.rsplit_once('@')) else { return Vec::new() };
    let (user, password) = login.split_once(':').unwrap_or((login, ""));
    // A password may have a slash. So has the path in `https://host:8080/a@b`, which has no login.
    let is_port = password.split_once('/').is_some_and(|(port, _)| port.parse::<u16>().is_ok());
    let mut secrets = Vec::new();
    if user.contains('/') || is_port {
        return secrets;
    } else if !password.is_empty() {
        let is_distinct = password != user && is_distinct_password(password);
        let secret = |text: String| Secret { text, before: ":".into(), after: "@", is_distinct };
        let decoded = percent_decode_str(password).decode_utf8_lossy().into_owned();
        secrets.extend([password.to_owned(), decoded].map(secret));
    }
    let is_token = ["", "x-oauth-basic"].contains(&password);
    let is_token = is_token && user.len() >= SHORTEST_UNNAMED_KEY_BYTES;
    secrets.extend(is_token.then(|| Secret::distinct(user)));
    secrets
}

/// The JSON parser limits the depth of this recursion.
fn add_secrets_of_json(json: &Value, secrets: &mut Vec<Secret>) {
    for (name, field) in json.as_object().into_iter().flatten() {
        let secret = field.as_str().and_then(|text| named_secret(name, text));
        secrets.extend(secret.filter(|secret| secret.is_distinct));
        add_secrets_of_json(field, secrets);
    }
}

fn is_one_of(words: &str, word: &str) -> bool {
    words.split_whitespace().any(|known| known == word)
}
