use std::io;
use std::path::{Path, PathBuf, absolute};

use writgate_core::Places;

/// The real names of the workspace `root` and of `home`, with the spellings given as aliases.
///
/// The root must be a folder with a UTF-8 name. A home need not exist, since rules on `~` should
/// hold once it does; one that is empty or not UTF-8 counts as not set.
pub fn places(root: &Path, home: Option<&Path>) -> io::Result<Places> {
    let real_root = real_folder(root).map_err(|error| unusable_root(root, &error))?;
    let real_home = home.and_then(real_text);
    let mut places = Places::new(&real_root, real_home.as_deref());
    for given in [Some(root), home].into_iter().flatten() {
        // An alias is compared as text, so what counts is where its normal form leads.
        let spelt = absolute(given).ok().and_then(|path| Some(Places::new(path.to_str()?, None)));
        if let Some(spelt) = spelt
            && let Some(real) = real_text(spelt.root().as_ref())
        {
            places = places.with_alias(spelt.root(), &real);
        }
    }
    Ok(places)
}

pub(super) fn unusable_root(root: &Path, cause: &io::Error) -> io::Error {
    let message = format!(
        "cannot use {} as the workspace root: {cause}; name a folder that you can read",
        root.display()
    );
    io::Error::new(cause.kind(), message)
}

fn real_folder(path: &Path) -> io::Result<String> {
    let real = dunce::canonicalize(path)?;
    if !real.is_dir() {
        return Err(io::Error::new(io::ErrorKind::NotADirectory, "it is not a folder"));
    }
    let not_text = |_| io::Error::new(io::ErrorKind::InvalidData, "its real name is not UTF-8");
    real.into_os_string().into_string().map_err(not_text)
}

fn real_text(path: &Path) -> Option<String> {
    let real = real_name(path).into_os_string().into_string().ok();
    real.filter(|name| name.starts_with('/'))
}

/// `path` with every link resolved, as far as it exists. For the runtime, and no promise.
#[doc(hidden)]
pub fn real_name(path: &Path) -> PathBuf {
    let Ok(path) = absolute(path) else { return path.into() };
    let resolve = |known: &Path| {
        let mut real = dunce::canonicalize(known).ok()?;
        real.extend(path.strip_prefix(known).ok()?);
        Some(real)
    };
    path.ancestors().find_map(resolve).unwrap_or_else(|| path.clone())
}
