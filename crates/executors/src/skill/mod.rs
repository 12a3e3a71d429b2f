//! Installs [Agent Skills](https://agentskills.io/specification) without running any of their code.
//!
//! ```
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! use writgate_executors::skill::{Installer, Source};
//!
//! let (draft, skills) = (tempfile::tempdir()?, tempfile::tempdir()?);
//! let manifest = "---\nname: tidy\ndescription: Tidies notes.\n---\nSort them by date.\n";
//! std::fs::write(draft.path().join("SKILL.md"), manifest)?;
//!
//! let installed = Installer::new(skills.path()).install(&Source::parse(draft.path())?).await?;
//! assert_eq!(installed.path, skills.path().join("tidy"));
//! # Ok(())
//! # }
//! ```

mod archive;
mod contents;
mod error;
mod folder;
mod manifest;
mod place;
mod proof;
mod source;

use std::path::{Path, PathBuf};
use std::{fs, io};

pub use self::{error::Error, manifest::Manifest, proof::Proof, source::Source};

/// Puts skills into a folder. Nothing is written until every check has passed.
#[derive(Debug, Clone)]
#[must_use]
pub struct Installer {
    folder: PathBuf,
    name: Option<String>,
    proof: Proof,
    replace: bool,
}

/// A skill that has been installed.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Installed {
    /// The name of its folder.
    pub name: String,
    /// Its folder.
    pub path: PathBuf,
    /// What it says of itself.
    pub manifest: Manifest,
    /// How many files it has.
    pub files: usize,
    /// The SHA-256 of its archive, in hex, if it came in one.
    pub sha256: Option<String>,
    /// Whether it took the place of an older copy.
    pub replaced: bool,
}

impl Installer {
    /// Installs each skill as a folder in `folder`, which is made if it is missing.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into(), name: None, proof: Proof::default(), replace: false }
    }

    /// Calls the skill's folder `name`, and not what its `SKILL.md` says.
    pub fn named(mut self, name: &str) -> Result<Self, Error> {
        let odd = |c: char| c.is_control() || "/\\:".contains(c);
        if name.is_empty() || name.len() > 255 || name.starts_with('.') || name.contains(odd) {
            return Err(Error::Unusable(
                "a skill's name is one folder's name, with no slash and no leading dot".into(),
            ));
        }
        self.name = Some(name.into());
        Ok(self)
    }

    /// Extracts only an archive that meets `proof`.
    pub fn requiring(mut self, proof: Proof) -> Self {
        self.proof = proof;
        self
    }

    /// Replaces a skill of the same name.
    pub fn replacing(mut self, replace: bool) -> Self {
        self.replace = replace;
        self
    }

    /// Fetches, checks and installs a skill. Files are read and written on the calling thread.
    pub async fn install(&self, source: &Source) -> Result<Installed, Error> {
        self.proof.check_complete()?;
        let (contents, sha256) = match source.folder() {
            Some(_) if self.proof.pins() => {
                return Err(Error::Unusable(
                    "a checksum or signature is of an archive, and this is a folder".into(),
                ));
            }
            Some(path) => (folder::read(path, &self.folder)?, None),
            None => {
                let bytes = source.archive(self.proof.pins()).await?;
                let sha256 = self.proof.verify(&bytes)?;
                (archive::read(&bytes)?, Some(sha256))
            }
        };
        let contents = contents.into_skill()?;
        let manifest = Manifest::parse(contents.manifest())?;
        let name = match &self.name {
            Some(name) => name.clone(),
            None => manifest.folder_name()?,
        };
        place::check_way(&self.folder.join(&name), source.folder())?;
        let replaced = place::install(&contents, &self.folder, &name, self.replace)?;
        let (path, files) = (self.folder.join(&name), contents.file_count());
        Ok(Installed { name, path, manifest, files, sha256, replaced })
    }
}

/// A folder among the installed skills.
#[derive(Debug)]
#[non_exhaustive]
pub struct Listed {
    /// The folder's name.
    pub name: String,
    /// What the skill says of itself, or why that cannot be read.
    pub manifest: Result<Manifest, Error>,
}

/// The skills in `folder`, by name. A folder that is missing has none.
pub fn list(folder: &Path) -> Result<Vec<Listed>, Error> {
    let entries = match fs::read_dir(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries.map_err(Error::io("list", folder))?,
    };
    let mut skills = Vec::new();
    for entry in entries {
        let entry = entry.map_err(Error::io("list", folder))?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if !name.starts_with('.') && entry.path().is_dir() {
            skills.push(Listed { name, manifest: Manifest::read(&entry.path()) });
        }
    }
    skills.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(skills)
}
