//! Makes the file that is judged the file that a reference server opens.

use std::path::{Component, Path, PathBuf};

use percent_encoding::percent_decode_str;
use serde_json::{Value, json};
use unicode_normalization::UnicodeNormalization;
use url::Url;
use writgate_runtime::core::Invalid;

use crate::masks::{self, Original};
use crate::mcp::Post;
use crate::mcp::message::Message;
use crate::mcp::peer::Peer;
use crate::mcp::server::in_home;

/// Spells each path as the server will take it, where the kernel would take it otherwise.
pub(super) fn anchor(post: &Post, peer: &Peer, request: &mut Message) -> Result<(), Invalid> {
    let server = post.server();
    let names: &[&str] = match server.kind() {
        Some("filesystem") => &["path", "paths", "source", "destination"],
        Some("git") => &["repo_path"],
        _ => return Ok(()),
    };
    let is_git = server.kind() == Some("git");
    // The filesystem server drops its folders for the client's roots.
    let base = || match is_git {
        true => post.start().cloned(),
        false => peer.first_root().or_else(|| post.start().cloned()),
    };
    let mut arguments =
        request.params_mut().and_then(|all| all.get_mut("arguments")?.as_object_mut());
    if let Some(arguments) = arguments.as_mut().filter(|_| is_git) {
        super::revision::anchor(arguments)?;
        // The Git server takes a list that is written as a string.
        if let Some(files) = arguments.get_mut("files")
            && let Some(text) = files.as_str().filter(|text| text.trim_start().starts_with('['))
        {
            match crate::json::parse(text.as_bytes()) {
                Ok(list) => *files = list,
                Err(why) => return Err(Invalid::new(format!("`files` is {why}; give a list"))),
            }
        }
    }
    for (_, value) in arguments.into_iter().flatten().filter(|(name, _)| names.contains(&&***name))
    {
        let paths = match value {
            Value::Array(paths) => paths.as_mut_slice(),
            one => std::slice::from_mut(one),
        };
        for path in paths {
            let Value::String(path) = path else { continue };
            if is_git
                && (path.contains('$')
                    || path.starts_with('~') && !Path::new(path).starts_with("~"))
            {
                return Err(Invalid::new(
                    "the Git server expands `$` and `~user`; write the path out",
                ));
            }
            let is_relative = !path.starts_with('/') && !Path::new(path).starts_with("~");
            if let Some(base) = is_relative.then(base).flatten() {
                let root = &post.shared.root;
                let is_root =
                    base == *root || dunce::canonicalize(&base).is_ok_and(|real| real == *root);
                if !is_root || path.trim().is_empty() {
                    *path = base.join(&*path).to_string_lossy().into();
                }
            }
            let whole = opened(&post.shared.root, path);
            if let Some(meant) = if is_git { work_tree(&whole) } else { equivalent(&whole) } {
                *path = meant.to_string_lossy().into();
            }
        }
    }
    Ok(())
}

/// `path` made absolute as the servers do it: `..` is dropped as text.
pub(super) fn opened(root: &Path, path: &str) -> PathBuf {
    let mut whole = PathBuf::new();
    for part in in_home(path).unwrap_or_else(|| root.join(path)).components() {
        match part {
            Component::ParentDir => _ = whole.pop(),
            _ => whole.push(part),
        }
    }
    whole
}

/// A repository may be named by its `.git`, but its files lie beside that.
fn work_tree(repository: &Path) -> Option<PathBuf> {
    let real = dunce::canonicalize(repository).ok().filter(|real| real.ends_with(".git"))?;
    real.parent().map(Path::to_owned)
}

/// For a name that is missing, the filesystem server takes one that is the same in Unicode's eyes,
/// and that may be a link.
fn equivalent(path: &Path) -> Option<PathBuf> {
    if path.as_os_str().is_ascii() || path.exists() {
        return None;
    }
    let mut found = PathBuf::new();
    for name in path {
        let wanted: String = name.to_string_lossy().nfc().collect();
        let is_missing = found.join(name).symlink_metadata().is_err();
        let entries = is_missing.then(|| found.read_dir().ok()).flatten().into_iter().flatten();
        let mut names = entries.flatten().map(|entry| entry.file_name());
        let twin = names.find(|other| other.to_string_lossy().nfc().eq(wanted.chars()));
        found.push(twin.as_deref().unwrap_or(name));
    }
    (found != path).then_some(found)
}

/// The arguments of a read of `uri`. Many servers name their records `file:///notes/1`, so a file
/// is a fact only where it lies in the root or exists.
pub(super) fn resource(post: &Post, uri: &str) -> Value {
    let url = Url::parse(uri).ok();
    let local_scheme = uri.get(..7).is_some_and(|start| start.eq_ignore_ascii_case("file://"));
    let local = url.as_ref().filter(|url| url.scheme() == "file").cloned().and_then(|mut url| {
        url.set_host(None).ok()?;
        url.to_file_path().ok()
    });
    let is_real =
        |path: &Path| path.starts_with(&post.shared.root) || path.symlink_metadata().is_ok();
    // To a template such as `file://{+path}`, the `.env` in `file://.env` is no host.
    let rest = uri.get(7..).filter(|rest| local_scheme && !rest.starts_with('/'));
    let decoded = rest.map(|rest| percent_decode_str(rest).decode_utf8_lossy());
    let relative = rest.into_iter().chain(decoded.as_deref());
    let relative = relative
        .map(|path| opened(&post.shared.root, path))
        .find(|path| path.symlink_metadata().is_ok());
    match (relative.or(local.filter(|path| is_real(path))), url.as_ref().map(Url::scheme)) {
        (Some(path), _) => json!({"uri": uri, "path": path.to_string_lossy()}),
        (None, Some("http" | "https")) => json!({"uri": uri, "url": uri}),
        (None, _) => json!({"uri": uri}),
    }
}

/// Puts back the secrets whose masks an admitted call writes to the file that they came from.
pub(super) fn unmask(post: &Post, request: &mut Message) -> Result<(), Invalid> {
    let key = match request.text("name").filter(|_| request.method() == Some("tools/call")) {
        Some("write_file") => "content",
        Some("edit_file") => "edits",
        _ => return Ok(()),
    };
    let arguments = request.params_mut().and_then(|all| all.get_mut("arguments"));
    let Some(arguments) = arguments.filter(|_| post.server().kind() == Some("filesystem")) else {
        return Ok(());
    };
    let path = arguments.get("path").and_then(Value::as_str).unwrap_or_default().to_owned();
    let Some(written) = arguments.get_mut(key).filter(|written| masks::is_in(written)) else {
        return Ok(());
    };
    let (path, firewall) = (opened(&post.shared.root, &path), post.shared.kernel.firewall());
    let Some(original) = Original::at(&path, firewall) else { return Ok(()) };
    *written = match (key, &*written) {
        ("content", Value::String(content)) => original.restored(content)?.into(),
        ("edits", Value::Array(edits)) => {
            let mut edited = original.shown.clone();
            for edit in edits {
                let text = |name| edit.get(name).and_then(Value::as_str).unwrap_or_default();
                if !edited.contains(text("oldText")) {
                    let why = "an `oldText` with a masked secret must match the file exactly";
                    return Err(Invalid::new(why));
                }
                edited = edited.replacen(text("oldText"), text("newText"), 1);
            }
            json!([{"oldText": original.text, "newText": original.restored(&edited)?}])
        }
        _ => return Ok(()),
    };
    Ok(())
}
