use std::fmt;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use writgate_core::Invalid;
use zeroize::Zeroizing;

/// A token or password that the driver sends and the agent never sees.
#[derive(Clone)]
pub struct Secret(Zeroizing<String>);

impl Secret {
    /// The most bytes that a secret may take.
    #[doc(hidden)]
    pub const MAX_BYTES: usize = 16 << 10;
    /// Anything shorter would be masked all over ordinary text.
    const MIN_BYTES: usize = 4;

    /// Takes `text`, less the byte-order mark and the white space that editors put around it.
    pub fn new(text: &str) -> Result<Self, Invalid> {
        let text = text.trim_start_matches('\u{feff}').trim();
        let (least, most) = (Self::MIN_BYTES, Self::MAX_BYTES);
        if text.is_empty() {
            Err(Invalid::new("it is empty"))
        } else if !(least..=most).contains(&text.len()) {
            Err(Invalid::new(format!("a secret takes from {least} to {most} bytes")))
        } else if text.contains(char::is_control) {
            Err(Invalid::new("a secret is one line of text, with no control character"))
        } else {
            Ok(Self(Zeroizing::new(text.into())))
        }
    }

    pub(super) fn expose(&self) -> &str {
        &self.0
    }

    /// What follows `Basic ` (RFC 7617). With no `user`, this is a whole `user:password` or a key
    /// that stands as the user.
    pub(super) fn basic(&self, user: Option<&str>) -> Self {
        let pair = Zeroizing::new(match (user, self.expose()) {
            (Some(user), password) => format!("{user}:{password}"),
            (None, pair) if pair.contains(':') => pair.into(),
            (None, key) => format!("{key}:"),
        });
        Self(Zeroizing::new(STANDARD.encode(&*pair)))
    }

    /// The end of `user:password`, `Token abc` or `session=abc`, which a server may echo alone.
    pub(super) fn operative_part(&self, least: usize) -> Option<Self> {
        let (_, part) = self.0.trim_end_matches('=').split_once([':', ' ', '='])?;
        Self::new(part).ok().filter(|_| part.len() >= least)
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret(..)")
    }
}
