//! Turning the bytes of a file into text.

use encoding_rs::{DecoderResult, UTF_8};

use crate::domain::error::{Error, Result};

/// Decodes `bytes` as UTF-8, or as UTF-16 if they begin with its byte order mark.
///
/// The mark is dropped. Everything else is kept exactly, including line ends and NULs. Malformed
/// input is refused, and no other encoding is guessed.
pub fn decode(bytes: Vec<u8>) -> Result<String> {
    let mut decoder = UTF_8.new_decoder();
    let room = decoder.max_utf8_buffer_length_without_replacement(bytes.len());
    let mut text = String::with_capacity(room.expect("every input has a size limit"));
    match decoder.decode_to_string_without_replacement(&bytes, &mut text, true) {
        (DecoderResult::InputEmpty, _) => Ok(text),
        (DecoderResult::Malformed(bad_bytes, bytes_after), read) => {
            let offset = read - usize::from(bad_bytes + bytes_after);
            let (encoding, line) = (decoder.encoding().name(), text.matches('\n').count() + 1);
            Err(Error::invalid(
                format!(
                    "it is not valid {encoding}: byte 0x{:02x} at offset {offset}, line {line}",
                    bytes[offset]
                ),
                "Save it as UTF-8, or convert it, as in: iconv -f WINDOWS-1252 -t UTF-8 FILE",
            ))
        }
        (DecoderResult::OutputFull, _) => unreachable!("the text has room for the worst case"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Short inputs reach every way in which a mark, a character or a surrogate pair can be cut.
    #[test]
    fn the_error_gives_the_offset_of_the_first_bad_byte() {
        const BYTES: [u8; 8] = [0x00, b'a', 0xbb, 0xbf, 0xd8, 0xdc, 0xef, 0xf0];
        let mut inputs = vec![Vec::new()];
        for at in 0..(1 + 8 + 64 + 512 + 4096) {
            let shorter = inputs[at].clone();
            inputs.extend(BYTES.map(|byte| [&shorter[..], &[byte]].concat()));
        }
        let check = |bytes: Vec<u8>, bad_offset: Option<usize>| match bad_offset {
            Some(offset) => {
                let error = decode(bytes.clone()).unwrap_err().to_string();
                assert!(error.contains(&format!("at offset {offset},")), "{bytes:x?}: {error}");
            }
            None => assert!(decode(bytes.clone()).is_ok(), "{bytes:x?}"),
        };
        for input in inputs {
            let (units, odd_byte) = input.as_chunks::<2>();
            let decoded = char::decode_utf16(units.iter().map(|unit| u16::from_le_bytes(*unit)));
            let valid: usize = decoded.map_while(Result::ok).map(|c| 2 * c.len_utf16()).sum();
            let is_bad = valid < 2 * units.len() || !odd_byte.is_empty();
            check([b"\xff\xfe", &input[..]].concat(), is_bad.then_some(2 + valid));
            check(input.clone(), str::from_utf8(&input).err().map(|bad| bad.valid_up_to()));
        }
    }
}
