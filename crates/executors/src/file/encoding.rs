use std::ops::Range;

use base64::Engine;
use base64::alphabet::STANDARD;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use encoding_rs::{UTF_8, UTF_8_INIT, UTF_16BE, UTF_16LE};
use writgate_core::{Call, Refusal};

use super::failure::Failure;
use super::mask::part;

pub(super) const BASE64: GeneralPurpose = GeneralPurpose::new(
    &STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

/// How a file's bytes are written in JSON.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Encoding {
    Base64,
    /// As text, which begins in the file with a byte order mark or does not.
    Text {
        charset: &'static encoding_rs::Encoding,
        marked: bool,
    },
}

impl Encoding {
    pub(super) const UTF_8: Self = Self::Text { charset: &UTF_8_INIT, marked: false };

    /// The one that `call` asks for.
    pub(super) fn of(call: &Call) -> Result<Option<Self>, Refusal> {
        let Some(label) = call.optional_text("encoding")? else { return Ok(None) };
        let bare = label.to_ascii_lowercase().replace(['-', '_', ' '], "");
        let (charset, marked) = match bare.as_str() {
            "base64" => return Ok(Some(Self::Base64)),
            "utf8" | "ascii" | "usascii" | "text" => (UTF_8, false),
            "utf8sig" | "utf8bom" => (UTF_8, true),
            "utf16" => (UTF_16LE, true),
            "utf16le" | "ucs2" => (UTF_16LE, false),
            "utf16be" => (UTF_16BE, false),
            _ => {
                let mut labels = [label, &bare].into_iter().map(str::as_bytes);
                let known = labels.find_map(encoding_rs::Encoding::for_label_no_replacement);
                let reason = "`encoding` is \"utf-8\" or \"base64\", or a character set such as \
                              \"utf-16\", \"latin1\" or \"shift_jis\"";
                (known.ok_or_else(|| Refusal::invalid(reason))?, false)
            }
        };
        Ok(Some(Self::Text { charset, marked }))
    }

    /// The one to read a file in that begins with `start`. A mark of UTF-16 outranks any other
    /// Unicode encoding that was asked for. A mark of UTF-8 is text like any other, unless asked.
    pub(super) fn for_file(asked: Option<Self>, start: &[u8]) -> Self {
        let mark = encoding_rs::Encoding::for_bom(start).map(|(charset, _)| charset);
        match (asked.unwrap_or(Self::UTF_8), mark) {
            (Self::Text { charset, marked }, _) if charset.output_encoding() == UTF_8 => {
                match mark.filter(|mark| *mark != UTF_8 || marked) {
                    Some(charset) => Self::Text { charset, marked: true },
                    None => Self::Text { charset, marked: false },
                }
            }
            (asked, _) => asked,
        }
    }

    pub(super) fn name(self) -> String {
        match self {
            Self::Base64 => "base64".into(),
            Self::Text { charset, marked: true } if charset == UTF_8 => "utf-8-sig".into(),
            Self::Text { charset, marked: true } if charset == UTF_16LE => "utf-16".into(),
            Self::Text { charset, .. } => charset.name().to_ascii_lowercase(),
        }
    }

    /// The text that stands for `bytes`.
    pub(super) fn decode(self, bytes: &[u8]) -> Result<String, Failure> {
        let Self::Text { charset, marked } = self else { return Ok(BASE64.encode(bytes)) };
        let Some(text) = charset.decode_without_bom_handling_and_without_replacement(bytes) else {
            return Err(match self {
                _ if charset == UTF_8 => Failure::NotText,
                _ => Failure::because(format!(
                    "it is not UTF-8, nor valid {}; name its `encoding`, or ask for \"base64\"",
                    self.name()
                )),
            });
        };
        Ok(text.strip_prefix('\u{feff}').filter(|_| marked).unwrap_or(&text).into())
    }

    /// Where `ranges` of `text`, which are in order, lie in its bytes.
    pub(super) fn places(self, text: &str, ranges: &[Range<usize>]) -> Vec<Range<usize>> {
        let length = |piece: &str| self.encode(piece).map_or(0, |bytes| bytes.len());
        // Each piece is given a byte order mark, and the file has one in all.
        let mark = length("");
        let (mut passed, mut place) = (0, mark);
        let mut advance = |to: usize| {
            place += length(part(text, passed..to)).saturating_sub(mark);
            passed = to;
            place
        };
        ranges.iter().map(|range| advance(range.start)..advance(range.end)).collect()
    }

    /// The bytes that `content` stands for, or what is wrong with it.
    pub(super) fn encode(self, content: &str) -> Result<Vec<u8>, String> {
        let Self::Text { charset, marked } = self else {
            // Most tools wrap their base64 in lines.
            let bytes: Vec<u8> = content.bytes().filter(|b| !b.is_ascii_whitespace()).collect();
            return BASE64.decode(bytes).map_err(|_| "is not valid base64".into());
        };
        let mark = if marked && !content.starts_with('\u{feff}') { "\u{feff}" } else { "" };
        let units = mark.encode_utf16().chain(content.encode_utf16());
        if charset == UTF_16LE {
            return Ok(units.flat_map(u16::to_le_bytes).collect());
        } else if charset == UTF_16BE {
            return Ok(units.flat_map(u16::to_be_bytes).collect());
        }
        match charset.encode(content) {
            (bytes, _, false) => Ok([mark.as_bytes(), &bytes].concat()),
            _ => Err(format!("has a character that {} cannot hold", self.name())),
        }
    }
}
