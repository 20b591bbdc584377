//! Text is kept exactly, however it was saved.

use crate::support::*;

const TEXT: &str =
    " Füße 日本語 🙂\r\n\r\nDefinition of done:\n\nDefinition of done:\n$(x) \\n\t\n";

fn utf16(text: &str, unit: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(unit).collect()
}

#[apply(test!)]
fn utf8_and_marked_utf16_give_the_same_text() {
    let world = World::new();
    let req = world.agent("req");
    let marked = format!("\u{feff}{TEXT}");
    for bytes in [
        TEXT.as_bytes().to_vec(),
        marked.as_bytes().to_vec(),
        utf16(&marked, u16::to_le_bytes),
        utf16(&marked, u16::to_be_bytes),
    ] {
        req.write("goal.md", &bytes);
        let created = req
            .run_with("task create --to-agent w --goal-file goal.md --done-file - --json", &bytes)
            .exits(0)
            .json();
        assert_eq!((&created["goal"], &created["done"]), (&TEXT.into(), &TEXT.into()));
    }
}

#[apply(test!)]
fn valid_utf8_is_kept_exactly_even_if_it_looks_like_utf16() {
    let world = World::new();
    let append = "event append --type t --stream s --room r --body-file - --json";
    for (bytes, kept) in [
        (b"a\0b\0c\0".to_vec(), "a\0b\0c\0"),
        (b"\0a\0b".to_vec(), "\0a\0b"),
        (utf16("Да", u16::to_le_bytes), "\u{14}\u{4}0\u{4}"),
        (utf16("\u{feff}Да\0", u16::to_le_bytes), "Да\0"),
        ("\u{feff}\u{feff}a".into(), "\u{feff}a"),
    ] {
        assert_eq!(world.agent("a").run_with(append, &bytes).exits(0).json()["body"], kept);
        assert_eq!(world.events().last().unwrap()["body"], kept);
    }
}

#[apply(test!)]
#[only(Sqlite, because = "it opens no log")]
fn malformed_text_is_refused_with_the_file_the_byte_and_a_hint() {
    let world = World::new();
    let req = world.agent("req");
    for (bytes, cause) in [
        (&b"ok\ncaf\xe9"[..], "not valid UTF-8: byte 0xe9 at offset 6, line 2"),
        (b"\xef\xbb\xbfcaf\xe9", "not valid UTF-8: byte 0xe9 at offset 6, line 1"),
        (b"\xff\xfe\n\x00\x00\xd8", "not valid UTF-16LE: byte 0x00 at offset 4, line 2"),
        (b"\xfe\xff\x00ab", "not valid UTF-16BE: byte 0x62 at offset 4, line 1"),
        // UTF-16 with no byte order mark, and big-endian UTF-32 with one.
        (&utf16(TEXT, u16::to_le_bytes), "not valid UTF-8: byte 0xfc at offset 4, line 1"),
        (b"\x00\x00\xfe\xff\x00\x00\x00a", "not valid UTF-8: byte 0xfe at offset 2, line 1"),
    ] {
        req.write("goal.md", bytes);
        let error =
            req.fails("task create --to-agent w --goal-file goal.md --done d", 1, "invalid_input");
        assert_has(&error["error"], "--goal-file goal.md");
        assert_has(&error["error"], cause);
        assert_has(&error["hint"], "iconv");
    }
}

#[apply(test!)]
fn the_limit_is_on_the_text_and_not_on_its_encoding() {
    let world = World::new();
    let append = "event append --type t --stream s --room r --body-file - --json";
    let most = utf16(&format!("\u{feff}{}", "x".repeat(1 << 20)), u16::to_le_bytes);
    assert_eq!(
        text(&world.agent("a").run_with(append, &most).exits(0).json()["body"]).len(),
        1 << 20
    );
    world.agent("a").run_with(append, &vec![b'x'; (1 << 20) + 1]).failed_with(1, "too_large");
}

#[apply(test!)]
fn names_are_trimmed_and_may_be_in_any_script() {
    let world = World::new();
    let created = world
        .agent(" 依頼者\r\n")
        .json("task create --to-agent ' работник ' --project ' 店 ' --goal 直して --done d");
    assert_eq!(row(&created, "from_agent to_agent project"), "依頼者 работник 店");
    assert!(text(&created["id"]).starts_with("task_work_"));
    assert_eq!(world.agent("работник").json("task next --project 店")["holder"], "работник");
}
