//! The hash chain, to the byte as `protocol/hashing.md` specifies it.

use sha2::{Digest, Sha256};

/// The hash that event 1 chains from.
pub fn genesis(log_id: &str) -> String {
    digest_fields([Some("batonlog/1/log"), Some(log_id)])
}

/// The digest of a body and its metadata, which the event's hash covers in their place.
pub fn content(salt: &str, body: &str, metadata: &str) -> String {
    digest_fields([Some("batonlog/1/content"), Some(salt), Some(body), Some(metadata)])
}

/// The digest of a request's arguments. It shows whether a request that reuses a key is an exact
/// repeat. The arguments are added in pieces, because they can hold large files.
pub struct ArgumentsHasher(Sha256);

impl ArgumentsHasher {
    pub fn new(salt: &str, arguments_bytes: usize) -> Self {
        let mut hasher = hash_fields([Some("batonlog/1/arguments"), Some(salt)]);
        begin_field(&mut hasher, arguments_bytes);
        Self(hasher)
    }

    pub fn add(&mut self, piece: &[u8]) {
        self.0.update(piece);
    }

    pub fn finish(self) -> String {
        hex(&self.0.finalize())
    }
}

/// The fields of a request that say what is to be done, where, and by whom.
pub const REQUEST_FIELDS: [&str; 7] =
    ["id", "from_agent", "to_agent", "correlation_id", "branch", "base_commit", "body"];

/// The checksum of a request's JSON, regardless of white space and key order. It is not part of the
/// hash chain.
pub fn request(event: &serde_json::Value) -> String {
    let mut detail = event["detail"].clone();
    detail.sort_all_objects();
    let (fields, detail) = (REQUEST_FIELDS.map(|name| event[name].as_str()), detail.to_string());
    digest_fields([Some("batonlog/1/request")].into_iter().chain(fields).chain([Some(&*detail)]))
}

/// The plain SHA-256 of some bytes.
pub fn sha256(bytes: &[u8]) -> String {
    hex(&Sha256::digest(bytes))
}

pub fn hex(bytes: &[u8]) -> String {
    let digit = |nibble: u8| b"0123456789abcdef"[usize::from(nibble)];
    let mut text = vec![0; bytes.len() * 2];
    for (pair, byte) in text.chunks_exact_mut(2).zip(bytes) {
        pair.copy_from_slice(&[digit(byte >> 4), digit(byte & 15)]);
    }
    String::from_utf8(text).expect("hexadecimal digits are ASCII")
}

/// Hashes a list of fields. Each has a tag and a length, so that bytes cannot move from one field
/// to the next unnoticed, and null differs from "".
pub(in crate::domain) fn digest_fields<'a>(
    fields: impl IntoIterator<Item = Option<&'a str>>,
) -> String {
    hex(&hash_fields(fields).finalize())
}

fn hash_fields<'a>(fields: impl IntoIterator<Item = Option<&'a str>>) -> Sha256 {
    let mut hasher = Sha256::new();
    for field in fields {
        match field {
            None => hasher.update([0]),
            Some(text) => {
                begin_field(&mut hasher, text.len());
                hasher.update(text);
            }
        }
    }
    hasher
}

fn begin_field(hasher: &mut Sha256, size_bytes: usize) {
    hasher.update([1]);
    hasher.update((size_bytes as u64).to_be_bytes());
}

#[cfg(test)]
mod tests {
    #[test]
    fn arguments_in_pieces_have_the_digest_of_one_field() {
        let mut hasher = super::ArgumentsHasher::new("salt", 3);
        [&b"a"[..], b"", b"bc"].into_iter().for_each(|piece| hasher.add(piece));
        let whole = super::digest_fields(["batonlog/1/arguments", "salt", "abc"].map(Some));
        assert_eq!(hasher.finish(), whole);
    }

    #[test]
    fn the_published_vectors_hold() {
        let vectors: Vec<serde_json::Value> =
            serde_json::from_str(include_str!("../../protocol/vectors/hashes.json")).unwrap();
        assert!(vectors.len() > 5);
        for vector in vectors {
            let fields = vector["fields"].as_array().unwrap().iter().map(|field| field.as_str());
            assert_eq!(super::digest_fields(fields), vector["hash"], "{vector}");
        }
    }
}
