//! From a word as written to the words that the program gets.

use super::harmless;
use super::surroundings::splits;
use super::syntax::{Node, Part, Redirect, Spelling, bare, is_name, is_number};
use super::walk::{Folders, Walker};
use super::word::{Kind, Word, escape, is_home};

/// The most words that one word's braces may become.
const MAX_ALTERNATIVES: usize = 256;

/// A part with its commands judged and its variables looked up.
#[derive(Clone)]
enum Piece {
    Bare(String),
    Quoted(String),
    Other(Word),
}

impl Walker {
    /// Expands the words of one command.
    pub(super) fn expand_all(&mut self, spelt: &[Spelling], folders: &Folders) -> Vec<Word> {
        let mut words = Vec::new();
        for (at, parts) in spelt.iter().enumerate() {
            let expanded = self.expand(parts, folders);
            let stand_in = || Word::literal(expanded.first().map_or("", |word| &word.text));
            if harmless::is_commit(spelt, at) || harmless::is_jobs(spelt, at) {
                words.push(stand_in())
            } else {
                words.extend(expanded)
            }
        }
        words
    }

    /// Expands a command's word, and judges the commands inside it.
    pub(super) fn expand(&mut self, parts: &[Part], folders: &Folders) -> Vec<Word> {
        let pieces = self.pieces(parts, folders, false);
        let size = pieces.iter().map(|piece| piece.text().len() + 16).sum::<usize>();
        // Braces expand first, so `$a{b,c}` names the variables `ab` and `ac`.
        let renames = parts.windows(2).any(|pair| {
            matches!(pair, [Part::Variable { .. }, Part::Bare(next)] if next.starts_with('{'))
        });
        let affordable = |all: &Vec<Vec<Piece>>| all.len() == 1 || !renames;
        match alternatives(&pieces, size).filter(affordable) {
            Some(all) if self.spend(size * all.len()) => {
                all.iter().filter(|pieces| !pieces.is_empty()).map(|p| assemble(p, true)).collect()
            }
            _ => vec![Word { kind: Kind::Unknown, ..assemble(&pieces, false) }],
        }
    }

    /// Expands where bash neither splits nor globs: an assignment, or a here-document.
    pub(super) fn expand_one(&mut self, parts: &[Part], folders: &Folders) -> Word {
        let word = assemble(&self.pieces(parts, folders, true), false);
        self.spend(word.text.len());
        word
    }

    fn pieces(&mut self, parts: &[Part], folders: &Folders, whole: bool) -> Vec<Piece> {
        let unknown = |text: String, quoted: bool| {
            let kind = if quoted || whole { Kind::Partial(0) } else { Kind::Unknown };
            Piece::Other(Word { text, kind })
        };
        let mut pieces = Vec::new();
        for part in parts {
            let piece = match part {
                Part::Bare(text) => Piece::Bare(text.clone()),
                Part::Quoted(text) => Piece::Quoted(text.clone()),
                Part::Number => Piece::Other(Word { text: "$?".into(), kind: Kind::Number }),
                Part::Variable { name, quoted } => self
                    .value(name, *quoted || whole, folders)
                    .unwrap_or_else(|| unknown(format!("${name}"), *quoted)),
                Part::Unknown { inner, quoted } => {
                    self.pieces(inner, folders, true);
                    unknown("${…}".into(), *quoted)
                }
                Part::Pipe(command) => {
                    self.subshell(command, folders);
                    Piece::Other(Word { text: "/dev/fd/63".into(), kind: Kind::Pipe })
                }
                Part::Output { command, quoted } => {
                    self.subshell(command, folders);
                    match document(command).filter(|_| *quoted || whole) {
                        Some(text) => Piece::Quoted(text.trim_end_matches('\n').into()),
                        None => harmless::prints_folder(command)
                            .then(|| self.value("PWD", *quoted || whole, folders))
                            .flatten()
                            .unwrap_or_else(|| unknown("$(…)".into(), *quoted)),
                    }
                }
            };
            if !self.spend(piece.text().len()) {
                break;
            }
            pieces.push(piece);
        }
        pieces
    }

    /// The value that the line itself gave to `name`, where it stays one word.
    fn value(&self, name: &str, quoted: bool, folders: &Folders) -> Option<Piece> {
        if name == "HOME" {
            return Some(Piece::Other(Word { text: "~".into(), kind: Kind::Home }));
        }
        let here = if name == "PWD" { self.here(folders) } else { None };
        let word = self.variables.get(name).or(here.as_ref())?;
        match word.kind {
            Kind::Number => Some(Piece::Other(word.clone())),
            _ if !quoted && splits(&word.text) => None,
            Kind::Literal => Some(Piece::Quoted(word.text.clone())),
            Kind::Home | Kind::Glob(_) => Some(Piece::Other(word.clone())),
            _ => None,
        }
    }
}

impl Piece {
    fn text(&self) -> &str {
        match self {
            Self::Bare(text) | Self::Quoted(text) | Self::Other(Word { text, .. }) => text,
        }
    }
}

/// The text of `cat <<'EOF' … EOF`, which is how agents write a message of several lines.
fn document(command: &Node) -> Option<&str> {
    let Node::List(list) = command else { return None };
    let [Node::Simple(simple)] = list.as_slice() else { return None };
    let ([program], [Redirect::Text(body)]) = (&*simple.words, &*simple.redirects) else {
        return None;
    };
    let [Part::Quoted(text)] = body.get()?.as_slice() else { return None };
    (bare(program) == Some("cat")).then_some(text)
}

/// Brace expansion. Nested and unbalanced braces, where bash has its own ideas, give `None`.
fn alternatives(pieces: &[Piece], size: usize) -> Option<Vec<Vec<Piece>>> {
    let live: String =
        pieces.iter().map(|piece| if let Piece::Bare(text) = piece { text } else { "_" }).collect();
    let inside = live.split_once('{').and_then(|(_, rest)| rest.rsplit_once('}'));
    let ranged = |inside: &str| {
        inside.split('{').any(|group| group.split('}').next().is_some_and(|g| g.contains("..")))
    };
    if !inside.is_some_and(|(inside, _)| inside.contains(',') || ranged(inside)) {
        return Some(vec![pieces.to_vec()]);
    }
    if size > 4096 {
        return None;
    }
    let mut all = vec![Vec::new()];
    for piece in pieces {
        let Piece::Bare(text) = piece else {
            all.iter_mut().for_each(|word| word.push(piece.clone()));
            continue;
        };
        let mut texts = vec![String::new()];
        for (index, segment) in text.split('{').enumerate() {
            let (choices, after) = if index == 0 {
                (vec![String::new()], segment)
            } else {
                let (group, after) = segment.split_once('}')?;
                (choices(group)?, after)
            };
            if after.contains('}') || all.len() * texts.len() * choices.len() > MAX_ALTERNATIVES {
                return None;
            }
            let extend = |text| choices.iter().map(move |choice| format!("{text}{choice}{after}"));
            texts = texts.into_iter().flat_map(extend).collect();
        }
        let extend = |word: Vec<Piece>| {
            texts.iter().map(move |text| {
                let piece = (!text.is_empty()).then(|| Piece::Bare(text.clone()));
                word.iter().cloned().chain(piece).collect()
            })
        };
        all = all.into_iter().flat_map(extend).collect();
    }
    Some(all)
}

fn choices(group: &str) -> Option<Vec<String>> {
    if group.contains(',') {
        return Some(group.split(',').map(String::from).collect());
    }
    let number = |text: &str| text.parse::<u16>().ok().filter(|n| n.to_string() == text);
    let (from, to) = group.split_once("..")?;
    let range = number(from)?..=number(to)?;
    (1..=MAX_ALTERNATIVES).contains(&range.len()).then(|| range.map(|n| n.to_string()).collect())
}

fn assemble(pieces: &[Piece], globs: bool) -> Word {
    let mut filled = pieces.iter().filter(|piece| !piece.text().is_empty());
    if let (Some(Piece::Other(word)), None) = (filled.next(), filled.next()) {
        return word.clone();
    }
    let (mut text, mut pattern) = (String::new(), String::new());
    let (mut home, mut glob, mut bracket, mut several) = (false, false, false, false);
    let mut known = None;
    for (index, piece) in pieces.iter().enumerate() {
        let mut lose = |from: usize| known = known.or(Some(from));
        match piece {
            Piece::Bare(bare) => {
                if index == 0 && bare.starts_with('~') {
                    home = bare.starts_with("~/") || (bare == "~" && pieces.len() == 1);
                    if !home {
                        lose(0);
                    }
                }
                // Bash also expands a `~` in what looks like an assignment, such as `dd of=~/x`.
                let assigns = bare.split_once('=').filter(|(name, _)| is_name(name));
                if let Some((name, _)) = assigns.filter(|(_, v)| v.starts_with('~') && !is_home(v))
                {
                    lose(text.len() + name.len() + 1);
                }
                bracket |= bare.contains('[');
                glob |= globs && (bare.contains(['*', '?']) || (bracket && bare.contains(']')));
                pattern.push_str(bare);
            }
            Piece::Other(word) if word.kind != Kind::Home || !text.is_empty() => {
                several |= word.kind == Kind::Unknown;
                lose(text.len());
            }
            Piece::Other(_) | Piece::Quoted(_) => {
                home |= matches!(piece, Piece::Other(_));
                pattern.push_str(&escape(piece.text()));
            }
        }
        text.push_str(piece.text());
    }
    let kind = match known.or((home && !is_home(&text)).then_some(0)) {
        Some(_) if several || glob => Kind::Unknown,
        Some(length) => Kind::Partial(length),
        None if glob && !home && text.starts_with('~') => Kind::Glob(format!("./{pattern}")),
        None if glob => Kind::Glob(pattern),
        None if home => Kind::Home,
        None => Kind::Literal,
    };
    Word { text, kind }
}

/// Whether the word after `>&` names a descriptor.
pub(super) fn is_descriptor(word: &Word) -> bool {
    word.exact().is_some_and(|text| text == "-" || is_number(text.trim_end_matches('-')))
}
