use base64::Engine;
use base64::alphabet::STANDARD;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use writgate_core::{Call, Refusal};

pub(super) const BASE64: GeneralPurpose = GeneralPurpose::new(
    &STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

/// How a file's bytes are written in JSON.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Encoding {
    Utf8,
    Base64,
}

impl Encoding {
    /// The one that `call` asks for.
    pub(super) fn of(call: &Call) -> Result<Self, Refusal> {
        match call.optional_text("encoding")?.map(str::to_ascii_lowercase).as_deref() {
            None | Some("utf-8" | "utf8") => Ok(Self::Utf8),
            Some("base64") => Ok(Self::Base64),
            Some(_) => Err(Refusal::invalid("`encoding` is \"utf-8\" or \"base64\"")),
        }
    }

    /// The bytes that `content` stands for.
    pub(super) fn decode(self, content: &str) -> Result<Vec<u8>, Refusal> {
        let mut bytes = content.as_bytes().to_vec();
        if self == Self::Utf8 {
            return Ok(bytes);
        }
        // Most tools wrap their base64 in lines.
        bytes.retain(|byte| !byte.is_ascii_whitespace());
        BASE64.decode(bytes).map_err(|_| Refusal::invalid("`content` is not valid base64"))
    }
}
