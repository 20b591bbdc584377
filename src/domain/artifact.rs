//! Artifacts: bytes that travel with an event, and how JSON carries them.

use base64::{Engine, display::Base64Display, prelude::BASE64_STANDARD};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    names::{Agent, ArtifactId, Name},
    string_enum::string_enum,
    time::Timestamp,
};

string_enum! {
    /// What an artifact holds.
    ArtifactKind("a kind of artifact") {
        Patch = "patch",
        File = "file",
        Log = "log",
        Json = "json",
        Note = "note",
    }
}

/// An artifact as it is listed in an event's `detail`. The event's hash thereby covers its digest.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Attached {
    pub id: ArtifactId,
    pub kind: ArtifactKind,
    pub sha256: String,
    pub size_bytes: u64,
    /// The name of the file that it was read from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<Name>,
    /// Who stored it in the tool that it was imported from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub created_by: Option<Agent>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub created_at: Option<Timestamp>,
}

/// The fields of `Attached` that are needed to check an artifact's bytes.
#[derive(Debug, Deserialize)]
pub struct ArtifactDigest {
    pub id: ArtifactId,
    pub sha256: String,
}

/// Bytes. In JSON they are `content` if they are UTF-8, and `content_base64` otherwise.
#[derive(Debug, Clone, Default)]
pub struct Content(pub Vec<u8>);

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Encoded<Text> {
    Content(Text),
    ContentBase64(Text),
}

impl Serialize for Content {
    fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        match std::str::from_utf8(&self.0) {
            Ok(text) => Encoded::Content(text).serialize(to),
            Err(_) => {
                // As `format_args!`, the text is written piece by piece, and is never whole in memory.
                let text = Base64Display::new(&self.0, &BASE64_STANDARD);
                Encoded::ContentBase64(format_args!("{text}")).serialize(to)
            }
        }
    }
}

impl<'de> Deserialize<'de> for Content {
    fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields, expecting = "an object with content or content_base64")]
        struct Either {
            content: Option<String>,
            content_base64: Option<String>,
        }
        let Either { content, content_base64 } = Either::deserialize(from)?;
        match (content, content_base64) {
            (Some(text), None) => Ok(Self(text.into_bytes())),
            (None, Some(text)) => {
                BASE64_STANDARD.decode(text).map(Self).map_err(serde::de::Error::custom)
            }
            _ => Err(serde::de::Error::custom("give either content or content_base64")),
        }
    }
}

impl JsonSchema for Content {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Content".into()
    }

    fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
        Encoded::<String>::json_schema(generator)
    }
}
