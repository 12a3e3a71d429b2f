//! Concrete texts that a policy's patterns match.

use std::collections::BTreeSet;

use regex_syntax::hir::{Class, Hir, HirKind};
use writgate_runtime::Policy;
use writgate_runtime::core::{Access, FileFact, PathPattern, Places, Stance};

use super::meet::meet;

/// The most alternatives that are taken from one pattern.
const MAX_FORMS: usize = 64;
/// The most names that are sorted into classes.
const MAX_NAMES: usize = 20_000;
const PLAIN: &str = "notes";
/// The endings by which a name is taken for a file's. Any other, as in `conf.d`, may be a folder's.
const ENDINGS: &str = "cfg conf css csv db env go html ini java js json jsonl key lock log md pdf \
                       pem png py rs sh sql sqlite toml ts txt xlsx xml yaml yml";

/// One file of each kind that a policy can tell apart.
#[derive(Default)]
pub(super) struct Files {
    pub(super) secret: Vec<String>,
    pub(super) plain: Vec<String>,
    /// There were too many names to look at them all.
    pub(super) cut: bool,
}

impl Files {
    pub(super) fn of(policy: &Policy, places: &Places) -> Self {
        let tracking = policy.tracking();
        let anywhere = tracking.secret_paths.iter().filter(|pattern| pattern.base() == "/");
        let names = anywhere.filter_map(|pattern| pattern.glob()?.strip_prefix("**/"));
        let mut fillers = vec![".env".to_owned(), format!("{PLAIN}.txt")];
        fillers.extend(names.flat_map(forms).map(|name| fill(&name, PLAIN, PLAIN)));

        let folders = [Some(places.root()), places.home()].into_iter().flatten();
        let folders: Vec<_> =
            folders.map(|one| PathPattern::literal(one, Stance::Permit)).collect();
        let marks = [&tracking.untrusted_paths, &tracking.not_secret_paths, &tracking.secret_paths];
        let patterns = (folders.iter().map(|folder| (Stance::Permit, folder)))
            .chain(policy.paths())
            .chain(marks.into_iter().flatten().map(|pattern| (Stance::Restrict, pattern)));
        let names = patterns.flat_map(|(stance, pattern)| {
            // A secret matters where it may be read, so each name is tried only in what permits.
            let fillers =
                if stance == Stance::Permit { &fillers } else { fillers.get(..2).unwrap_or(&[]) };
            names_in(pattern, fillers, places)
        });
        let permits = policy.paths().filter(|(stance, _)| *stance == Stance::Permit);
        let secrets = &tracking.secret_paths;
        let mut names = names.chain(permits.flat_map(|(_, own)| secrets_in(own, secrets, places)));

        let (mut files, mut classes) = (Self::default(), BTreeSet::new());
        for name in names.by_ref().take(MAX_NAMES) {
            let file = FileFact::new(&name, Access::Read);
            let any = |all: &[PathPattern]| all.iter().any(|pattern| pattern.matches(&file));
            let secret = any(&tracking.secret_paths) && !any(&tracking.not_secret_paths);
            let matched: Vec<bool> = policy.paths().map(|(_, one)| one.matches(&file)).collect();
            if classes.insert((
                matched,
                secret,
                any(&tracking.untrusted_paths),
                places.is_in_root(&name),
            )) {
                if secret { files.secret.push(name) } else { files.plain.push(name) }
            }
        }
        files.cut = names.next().is_some();
        files
    }
}

/// The secret files that lie in `permit`, where no sample of either pattern alone need be one.
fn secrets_in(permit: &PathPattern, secrets: &[PathPattern], places: &Places) -> Vec<String> {
    let globs = |pattern: &PathPattern, base: &str| {
        let base = base.trim_end_matches('/');
        match pattern.glob() {
            Some(glob) => Vec::from_iter(forms(glob).iter().map(|form| format!("{base}/{form}"))),
            None => vec![base.into()],
        }
    };
    let is_folder = permit.glob().is_none_or(|glob| glob == "**");
    let mut own = globs(permit, if is_anywhere(permit) { places.root() } else { permit.base() });
    if permit.glob().is_none() && !is_a_file(permit.base()) {
        own.iter_mut().for_each(|folder| folder.push_str("/**"));
    }
    // What is secret anywhere has been tried in each folder.
    let secrets = secrets.iter().filter(|secret| !(is_folder && is_anywhere(secret)));
    let secrets = secrets.flat_map(|secret| {
        let all = globs(secret, secret.base());
        let beneath = all.iter().filter(|glob| !is_a_file(glob)).map(|glob| format!("{glob}/**"));
        let beneath: Vec<String> = beneath.collect();
        all.into_iter().chain(beneath)
    });
    let mut names = Vec::new();
    for secret in secrets {
        names.extend(own.iter().filter_map(|glob| meet(glob, &secret)));
    }
    names
}

fn is_anywhere(pattern: &PathPattern) -> bool {
    pattern.base() == "/" && pattern.glob().is_some_and(|glob| glob.starts_with("**/"))
}

fn is_a_file(path: &str) -> bool {
    let ending = path.rsplit_once('.').map(|(_, ending)| ending);
    ENDINGS.split(' ').any(|known| Some(known) == ending)
}

fn names_in(pattern: &PathPattern, fillers: &[String], places: &Places) -> Vec<String> {
    let base =
        if is_anywhere(pattern) { places.root() } else { pattern.base().trim_end_matches('/') };
    let Some(glob) = pattern.glob() else {
        let last = base.rsplit('/').next().unwrap_or_default();
        let is_file =
            last.contains('.') && !places.root().starts_with(base) && places.home() != Some(base);
        let beneath = fillers.iter().map(|filler| format!("{base}/{filler}"));
        return if is_file && is_a_file(base) && !last.starts_with('.') {
            vec![base.into()]
        } else {
            is_file.then(|| base.into()).into_iter().chain(beneath).collect()
        };
    };
    let mut names = Vec::new();
    for form in forms(glob) {
        names.push(fill(&form, PLAIN, PLAIN));
        for filler in fillers {
            names.extend(form.replace("**", "").contains('*').then(|| fill(&form, PLAIN, filler)));
            names.extend(form.contains("**").then(|| fill(&form, filler, PLAIN)));
        }
    }
    names.into_iter().map(|name| format!("{base}/{name}")).collect()
}

/// `glob` with each choice in braces made.
pub(super) fn forms(glob: &str) -> Vec<String> {
    let (mut open, mut done) = (vec![glob.to_owned()], Vec::new());
    while let Some(form) = open.pop().filter(|_| done.len() < MAX_FORMS) {
        let innermost =
            form.split_once('}').and_then(|(head, tail)| Some((head.rsplit_once('{')?, tail)));
        match innermost {
            Some(((head, options), tail)) => {
                open.extend(options.rsplit(',').map(|option| format!("{head}{option}{tail}")));
            }
            None => done.push(form),
        }
    }
    done
}

/// A name that `form` matches, with `deep` for each `**` and `wide` for each `*`.
pub(super) fn fill(form: &str, deep: &str, wide: &str) -> String {
    let (mut name, mut rest) = (String::new(), form.chars().peekable());
    while let Some(c) = rest.next() {
        match c {
            '*' if rest.next_if_eq(&'*').is_some() => name += deep,
            '*' => name += wide,
            '?' => name.push('x'),
            '[' => {
                let class: String = rest.by_ref().take_while(|c| *c != ']').collect();
                name.extend(class.chars().next().map(|c| if "!^".contains(c) { '_' } else { c }));
            }
            '\\' => name.extend(rest.next()),
            c => name.push(c),
        }
    }
    name
}

/// Short texts that the regular expression `source` matches, as far as it can be read.
pub(super) fn matching(source: &str) -> Vec<String> {
    regex_syntax::parse(&source.replace("\\/", "/")).map(|hir| texts(&hir)).unwrap_or_default()
}

fn texts(hir: &Hir) -> Vec<String> {
    const MOST: usize = 8;
    const LONGEST: u32 = 256;
    match hir.kind() {
        HirKind::Literal(bytes) => vec![String::from_utf8_lossy(&bytes.0).into()],
        HirKind::Class(Class::Unicode(class)) => {
            let holds =
                |c: &char| class.iter().any(|range| (range.start()..=range.end()).contains(c));
            let first = || class.iter().next().map(|range| range.start());
            Vec::from_iter(['a', '1', 'A'].into_iter().find(holds).or_else(first).map(String::from))
        }
        HirKind::Repetition(repeat) => {
            let times = repeat.min.min(LONGEST) as usize;
            let short = |one: &String| one.len() * times <= 4096;
            texts(&repeat.sub).into_iter().filter(short).map(|one| one.repeat(times)).collect()
        }
        HirKind::Capture(group) => texts(&group.sub),
        HirKind::Alternation(all) => all.iter().flat_map(texts).take(MOST).collect(),
        HirKind::Concat(all) => all.iter().fold(vec![String::new()], |starts, part| {
            let ends = texts(part);
            let joined = starts.iter().flat_map(|a| ends.iter().map(move |b| format!("{a}{b}")));
            joined.take(MOST).collect()
        }),
        HirKind::Empty | HirKind::Look(_) | HirKind::Class(Class::Bytes(_)) => vec![String::new()],
    }
}
