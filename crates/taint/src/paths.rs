//! Which files are secret, and which an outsider may have written.

use std::sync::OnceLock;

use writgate_core::{Access, Fact, Facts, FileFact, Label, Labels, PathPattern, Source, Tracking};

/// The places that a policy names.
pub(crate) struct Paths {
    secret: Sieve,
    not_secret: Sieve,
    untrusted: Sieve,
}

impl Paths {
    /// Takes the patterns out of `tracking`.
    pub(crate) fn take(tracking: &mut Tracking) -> Self {
        let sieve = |patterns: &mut Vec<PathPattern>| Sieve {
            patterns: std::mem::take(patterns),
            needles: OnceLock::new(),
        };
        Self {
            secret: sieve(&mut tracking.secret_paths),
            not_secret: sieve(&mut tracking.not_secret_paths),
            untrusted: sieve(&mut tracking.untrusted_paths),
        }
    }

    /// Marks the secret files among `facts`, and adds the labels that reading them would bring.
    pub(crate) fn mark(&self, facts: &mut Facts) {
        for fact in &mut facts.touches {
            let Fact::File(file) = fact else { continue };
            // Each name is judged alone, or a link called `.env.example` would hide a real key.
            let secret = |name| self.secret.covers(name) && !self.not_secret.covers(name);
            file.secret = file.secret || file.names().any(secret);
            if file.access != Access::Read {
                continue;
            }
            if file.secret && !file.missing {
                facts.labels.insert(Label::secret(Source::File, &file.path));
            }
            if file.names().any(|name| self.untrusted.covers(name)) {
                facts.labels.insert(Label::new(Source::Rag, &file.path));
            }
        }
    }

    /// The labels of secret files that were missing at the check, and were read all the same.
    pub(crate) fn read_after_all(facts: &Facts) -> Labels {
        let late = |file: &&FileFact| file.secret && file.missing && file.access == Access::Read;
        facts.files().filter(late).map(|file| Label::secret(Source::File, &file.path)).collect()
    }
}

/// Patterns behind a test for their literal parts, so that an ordinary name compiles no glob.
struct Sieve {
    patterns: Vec<PathPattern>,
    /// For each pattern, texts of which every match holds one.
    needles: OnceLock<Vec<Vec<String>>>,
}

impl Sieve {
    fn covers(&self, name: &str) -> bool {
        let of = |pattern: &PathPattern| {
            needles(&PathPattern::fold(pattern.glob().unwrap_or(pattern.base())))
        };
        let folded = PathPattern::fold(name);
        let needles = self.needles.get_or_init(|| self.patterns.iter().map(of).collect());
        self.patterns.iter().zip(needles).any(|(pattern, needles)| {
            needles.iter().any(|needle| folded.contains(needle))
                && pattern.matches(&FileFact::new(name, Access::Read))
        })
    }
}

/// Texts of which every name that `glob` matches holds one. The empty text is always right.
fn needles(glob: &str) -> Vec<String> {
    let longest = |glob: &str| {
        let certain = glob.split(['[', '{', '\\']).next().unwrap_or_default();
        certain.split(['*', '?', '/']).max_by_key(|run| run.len()).unwrap_or_default().to_owned()
    };
    let choice = glob.split_once('{').and_then(|(head, rest)| Some((head, rest.split_once('}')?)));
    match choice {
        Some((head, (options, tail))) if !options.contains('{') && !glob.contains(['[', '\\']) => {
            options.split(',').map(|option| longest(&format!("{head}{option}{tail}"))).collect()
        }
        _ => vec![longest(glob)],
    }
}
