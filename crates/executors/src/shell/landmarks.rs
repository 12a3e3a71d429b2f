//! Finds the few files of a tree that a policy could judge unlike their neighbours.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use aho_corasick::AhoCorasick;
use writgate_core::{Access, FileFact, PathPattern, Places, Stance};

/// Stands for every name in a folder that no pattern singles out.
pub(super) const ANY_NAME: &str = "\u{1}";

const MAX_FORMS: usize = 256;

/// What a policy uses a path pattern for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum PathRole {
    /// It allows.
    Opens,
    /// It denies or asks.
    Restricts,
    /// Secrets are kept there.
    Secret,
    /// It is the kernel's own, and always hidden.
    Protected,
    /// It tells files apart in some other way.
    Marks,
}

/// A policy's path patterns.
///
/// A pattern that matches just one of a file and [`ANY_NAME`] beside it does so by the file's own
/// name, which must then hold the text of the pattern's last component. So most names are cleared
/// by one search for those texts, and compile no glob.
pub(super) struct Landmarks {
    patterns: Vec<(PathRole, PathPattern)>,
    index: OnceLock<Index>,
}

struct Index {
    search: Option<AhoCorasick>,
    /// The pattern of each text that is searched for.
    owners: Vec<usize>,
    /// The patterns that have no such text.
    always: Vec<usize>,
}

impl Landmarks {
    pub(super) fn new(
        places: &Places,
        patterns: impl IntoIterator<Item = (PathRole, PathPattern)>,
    ) -> Self {
        let root = (PathRole::Marks, PathPattern::literal(places.root(), Stance::Permit));
        Self { patterns: patterns.into_iter().chain([root]).collect(), index: OnceLock::new() }
    }

    pub(super) fn with_role(&self, role: PathRole) -> impl Iterator<Item = &PathPattern> {
        self.patterns.iter().filter(move |(own, _)| *own == role).map(|(_, pattern)| pattern)
    }

    /// Whether any pattern covers `file`.
    pub(super) fn singles_out(&self, file: &FileFact) -> bool {
        self.patterns.iter().any(|(_, pattern)| pattern.matches(file))
    }

    /// Whether `name` in `folder`, or what lies directly in it, may be judged unlike [`ANY_NAME`]
    /// in `folder`.
    pub(super) fn stands_out(&self, folder: &Path, name: &OsStr, is_dir: bool) -> bool {
        let index = self.index.get_or_init(|| self.build());
        let text = name.to_string_lossy();
        let folded = PathPattern::fold(&text);
        let hits = index.search.iter().flat_map(|all| all.find_overlapping_iter(folded.as_ref()));
        let hits = hits.filter_map(|hit| index.owners.get(hit.pattern().as_usize()));
        let mut suspects =
            hits.chain(&index.always).filter_map(|at| self.patterns.get(*at)).peekable();
        if suspects.peek().is_none() {
            return false;
        }
        let fact = |path: PathBuf| FileFact::new(path.to_string_lossy(), Access::Read);
        let own = if is_dir { folder.join(name).join(ANY_NAME) } else { folder.join(name) };
        let (own, usual) = (fact(own), fact(folder.join(ANY_NAME)));
        suspects.any(|(_, pattern)| pattern.matches(&own) != pattern.matches(&usual))
    }

    /// The paths that restricting patterns spell out, each with whether its pattern is for that
    /// name in any folder. Such a name is placed in the pattern's folder, or else in `root`.
    pub(super) fn restricted_names(&self, root: &Path) -> BTreeSet<(PathBuf, bool)> {
        // Hidden files of settings, such as a host's hooks. A folder in the place of a ledger's
        // journal would stop it.
        let is_setting = |path: &&Path| {
            path.strip_prefix(root).is_ok_and(|rest| rest.to_string_lossy().starts_with('.'))
                && path.extension().is_some_and(|end| end == "json" || end == "toml")
        };
        let own = self.with_role(PathRole::Protected).map(|pattern| Path::new(pattern.base()));
        let mut names: BTreeSet<_> =
            own.filter(is_setting).map(|path| (path.into(), false)).collect();
        for pattern in self.with_role(PathRole::Restricts) {
            let base = Path::new(pattern.base());
            let Some(glob) = pattern.glob() else {
                names.insert((base.into(), false));
                continue;
            };
            let (glob, anywhere) =
                glob.strip_prefix("**/").map_or((glob, false), |rest| (rest, true));
            let base = if anywhere && root.starts_with(base) { root } else { base };
            let forms = forms(glob.strip_suffix("/**").unwrap_or(glob)).into_iter().flatten();
            names.extend(
                forms
                    .filter(|form| !form.contains(['*', '?']))
                    .map(|form| (base.join(form), anywhere)),
            );
        }
        names
    }

    fn build(&self) -> Index {
        let (mut texts, mut owners, mut always) = (Vec::new(), Vec::new(), Vec::new());
        for (at, (_, pattern)) in self.patterns.iter().enumerate() {
            match telltales(pattern) {
                Some(own) => {
                    owners.extend(own.iter().map(|_| at));
                    texts.extend(own.iter().map(|text| PathPattern::fold(text).into_owned()));
                }
                None => always.push(at),
            }
        }
        let search = AhoCorasick::new(texts).ok();
        if search.is_none() {
            always = (0..self.patterns.len()).collect();
        }
        Index { search, owners, always }
    }
}

/// Texts of which the name holds one, wherever `pattern` begins or ceases to match.
fn telltales(pattern: &PathPattern) -> Option<BTreeSet<String>> {
    let last = |path: &str| path.rsplit('/').next().unwrap_or_default().to_owned();
    let Some(glob) = pattern.glob() else {
        return Some([last(pattern.base())]).filter(|[name]| !name.is_empty()).map(BTreeSet::from);
    };
    let longest = |form: String| {
        let name = last(&form);
        name.split(['*', '?'])
            .max_by_key(|run| run.len())
            .filter(|run| !run.is_empty())
            .map(String::from)
    };
    forms(glob.strip_suffix("/**").unwrap_or(glob))?.into_iter().map(longest).collect()
}

/// `glob` with its braces multiplied out, if that is simple and short.
fn forms(glob: &str) -> Option<Vec<String>> {
    if glob.contains(['[', '\\']) {
        return None;
    }
    let (mut open, mut done) = (vec![glob.to_owned()], Vec::new());
    while let Some(form) = open.pop() {
        match form.split_once('}') {
            Some((front, tail)) => {
                let (head, options) = front.rsplit_once('{')?;
                open.extend(options.split(',').map(|option| format!("{head}{option}{tail}")));
            }
            None => done.push(form),
        }
        if open.len() + done.len() > MAX_FORMS {
            return None;
        }
    }
    Some(done)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const PARTS: &[&str] =
        &["a", "b", "ab", "*", "**", "a*", "*b", "?", "{a,b/a}", "{a/**,b}", "[ab]"];

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..ProptestConfig::default()
        })]

        #[test]
        fn a_name_that_does_not_stand_out_matches_as_its_neighbours_do(
            parts in prop::collection::vec(prop::sample::select(PARTS), 1..4),
            stance in prop::sample::select(&[Stance::Permit, Stance::Restrict][..]),
        ) {
            let places = Places::new("/w", None);
            let pattern = PathPattern::parse(&parts.join("/"), &places, stance).unwrap();
            let landmarks = Landmarks::new(&places, [(PathRole::Marks, pattern.clone())]);
            let matches = |path: PathBuf| pattern.matches(&FileFact::new(path.to_str().unwrap(), Access::Read));
            let mut folders = vec![PathBuf::from("/w")];
            while let Some(folder) = folders.pop() {
                for name in ["a", "B", "ab", "\u{e1}"] {
                    let (usual, path) = (matches(folder.join(ANY_NAME)), folder.join(name));
                    for (is_dir, own) in [(false, path.clone()), (true, path.join(ANY_NAME))] {
                        let stands_out = landmarks.stands_out(&folder, name.as_ref(), is_dir);
                        prop_assert_eq!(stands_out, matches(own) != usual, "{:?}", path);
                    }
                    folders.extend((path.components().count() < 6).then_some(path));
                }
            }
        }
    }
}
