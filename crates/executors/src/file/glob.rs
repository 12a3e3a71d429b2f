use globset::{GlobBuilder, GlobSet};
use serde_json::Value;
use unicode_normalization::UnicodeNormalization;
use writgate_core::Refusal;

use super::arguments::Arguments;

const MAX_GLOB: usize = 1024;
const MAX_GLOBS: usize = 64;

/// Picks files for a listing or a search. A glob with no slash looks at the last name only.
pub(super) struct Globs {
    set: GlobSet,
    /// How many levels down a match can lie, if a glob says.
    pub(super) depth: Option<usize>,
}

impl Globs {
    /// Reads an argument that is one glob or a list of them.
    pub(super) fn of(
        arguments: &mut Arguments<'_>,
        names: &[&'static str],
    ) -> Result<Option<Self>, Refusal> {
        let Some((name, value)) = arguments.find(names)? else { return Ok(None) };
        let bad = |cause: String| {
            Refusal::invalid(format!("`{name}` is no glob such as \"*.md\": {cause}"))
        };
        let list = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        let (mut set, mut depth) = (GlobSet::builder(), None);
        for glob in list.iter().filter(|glob| *glob != "").map(Value::as_str) {
            let glob = glob.filter(|glob| glob.len() <= MAX_GLOB && list.len() <= MAX_GLOBS);
            let glob = glob.ok_or_else(|| {
                bad(format!("give at most {MAX_GLOBS} strings of at most {MAX_GLOB} bytes"))
            })?;
            let mut glob: String = glob.trim_end_matches('/').nfc().collect();
            if glob.contains("**") {
                depth = Some(usize::MAX);
            } else if glob.contains('/') {
                depth = depth.max(Some(glob.split('/').count()));
            }
            if !glob.contains('/') {
                glob.insert_str(0, "**/");
            }
            // Web frameworks name folders `[slug]`, so brackets are tried as text too.
            let glob = glob.trim_start_matches("./");
            for form in [glob, &glob.replace('[', "\\[").replace(']', "\\]")] {
                let built = GlobBuilder::new(form).literal_separator(true).build();
                set.add(built.map_err(|error| bad(error.kind().to_string()))?);
            }
        }
        let set = set.build().map_err(|error| bad(error.kind().to_string()))?;
        Ok((!set.is_empty()).then_some(Self { set, depth }))
    }

    pub(super) fn pick(&self, relative: &str) -> bool {
        self.set.is_match(relative)
            || !relative.is_ascii() && self.set.is_match(relative.nfc().collect::<String>())
    }
}

/// The globs of one call.
#[derive(Default)]
pub(super) struct Filter {
    pub(super) include: Option<Globs>,
    exclude: Option<Globs>,
}

impl Filter {
    /// `names` are those of the argument that includes.
    pub(super) fn of(
        arguments: &mut Arguments<'_>,
        names: &[&'static str],
    ) -> Result<Self, Refusal> {
        let include = Globs::of(arguments, names)?;
        Ok(Self {
            include,
            exclude: Globs::of(arguments, &["exclude", "ignore", "excludePatterns"])?,
        })
    }

    pub(super) fn includes(&self, relative: &str) -> bool {
        self.include.as_ref().is_none_or(|globs| globs.pick(relative))
    }

    pub(super) fn excludes(&self, relative: &str) -> bool {
        self.exclude.as_ref().is_some_and(|globs| globs.pick(relative))
    }
}
