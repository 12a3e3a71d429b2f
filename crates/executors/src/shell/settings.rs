use std::time::Duration;

use serde::Deserialize;

const DEFAULT_SECONDS: u64 = 600;
const MAX_SECONDS: u64 = 24 * 60 * 60;
const DEFAULT_OUTPUT: usize = 1 << 20;
const MAX_OUTPUT: usize = 32 << 20;

/// The policy's `shell` key.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
#[non_exhaustive]
pub struct Settings {
    /// Variables of the kernel's own that commands get too.
    pub env: Vec<String>,
    /// How long a command may run. The default is 600.
    pub timeout_seconds: Option<u64>,
    /// How much of each output is kept. The default is 1 MiB.
    pub max_output_bytes: Option<usize>,
}

impl Settings {
    /// These settings under a child's, which adds variables and replaces limits.
    #[doc(hidden)]
    #[must_use]
    pub fn extended_by(mut self, mut child: Self) -> Self {
        self.env.append(&mut child.env);
        self.timeout_seconds = child.timeout_seconds.or(self.timeout_seconds);
        self.max_output_bytes = child.max_output_bytes.or(self.max_output_bytes);
        self
    }

    /// The first key whose value cannot be used, and why. For the runtime, and no promise.
    #[doc(hidden)]
    pub fn mistake(&self) -> Option<(&'static str, String)> {
        let is_name = |name: &String| {
            !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        };
        Some(if !self.env.iter().all(is_name) {
            ("env", "list names alone, as in `env: [CC]`; the values are the kernel's own".into())
        } else if self.env.iter().any(|name| name.starts_with("WRITGATE_")) {
            ("env", "no command gets a WRITGATE_ variable, as it may hold a token".into())
        } else if self.timeout_seconds.is_some_and(|given| !(1..=MAX_SECONDS).contains(&given)) {
            ("timeoutSeconds", format!("`timeoutSeconds` is 1 to {MAX_SECONDS}"))
        } else if self.max_output_bytes.is_some_and(|given| !(1..=MAX_OUTPUT).contains(&given)) {
            ("maxOutputBytes", format!("`maxOutputBytes` is 1 to {MAX_OUTPUT}"))
        } else {
            return None;
        })
    }

    pub(super) fn timeout(&self) -> Duration {
        Duration::from_secs(self.timeout_seconds.unwrap_or(DEFAULT_SECONDS))
    }

    pub(super) fn output_bytes(&self) -> usize {
        self.max_output_bytes.unwrap_or(DEFAULT_OUTPUT)
    }
}
