//! Decoding text as people save it: UTF-8 with or without a byte order mark, or UTF-16.

use crate::domain::error::{Error, Result};

const CONVERT: &str = "Save it as UTF-8, or convert it, as in: iconv -f WINDOWS-1252 -t UTF-8 FILE";

/// The text exactly as it was written, line ends included. Other encodings are refused, not guessed.
pub fn decode(mut bytes: Vec<u8>) -> Result<String> {
    match *bytes.as_slice() {
        [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => Err(Error::invalid(
            format!("it is UTF-32, by its first byte (0x{:02x} at offset 0)", bytes[0]),
            "Save it as UTF-8, or convert it, as in: iconv -f UTF-32 -t UTF-8 FILE",
        )),
        [0xff, 0xfe, ..] => utf16(&bytes, 2, u16::from_le_bytes),
        [0xfe, 0xff, ..] => utf16(&bytes, 2, u16::from_be_bytes),
        _ if is_unmarked_utf16(&bytes, 1) => utf16(&bytes, 0, u16::from_le_bytes),
        _ if is_unmarked_utf16(&bytes, 0) => utf16(&bytes, 0, u16::from_be_bytes),
        _ => {
            if let Err(cause) = std::str::from_utf8(&bytes) {
                return Err(bad_byte("it is not UTF-8 or UTF-16", &bytes, cause.valid_up_to()));
            }
            if bytes.starts_with(b"\xef\xbb\xbf") {
                bytes.drain(..3);
            }
            Ok(String::from_utf8(bytes).expect("checked above"))
        }
    }
}

/// UTF-16 with no mark shows itself by the zero half of each Latin character, always on one side.
fn is_unmarked_utf16(bytes: &[u8], high: usize) -> bool {
    let latin = bytes.chunks_exact(2).filter(|unit| unit[high] == 0 && unit[1 - high] != 0).count();
    bytes.len().is_multiple_of(2) && latin * 4 > bytes.len()
}

fn utf16(bytes: &[u8], start: usize, unit: fn([u8; 2]) -> u16) -> Result<String> {
    let broken = |offset| bad_byte("it is broken UTF-16", bytes, offset);
    let (units, rest) = bytes[start..].as_chunks::<2>();
    let (mut text, mut offset) = (String::new(), start);
    for decoded in char::decode_utf16(units.iter().map(|pair| unit(*pair))) {
        let c = decoded.map_err(|_| broken(offset))?;
        offset += c.len_utf16() * 2;
        text.push(c);
    }
    if rest.is_empty() { Ok(text) } else { Err(broken(offset)) }
}

fn bad_byte(problem: &str, bytes: &[u8], offset: usize) -> Error {
    let line = bytes[..offset].iter().filter(|byte| **byte == b'\n').count() + 1;
    Error::invalid(
        format!("{problem}: byte 0x{:02x} at offset {offset}, line {line}", bytes[offset]),
        CONVERT,
    )
}
