//! Shows that each crate stands alone: as a package, and with any one of its features.

use cargo_metadata::{Metadata, Package};
use xshell::{Shell, cmd};

use crate::{Result, libraries, metadata, published};

/// What every package holds beside its source.
const PAPERS: [&str; 3] = ["README.md", "LICENSE-APACHE", "LICENSE-MIT"];

/// Packages every crate, and checks and documents the unpacked copies against each other.
///
/// `cargo package` would build each with its own dependencies. As one workspace in our own target
/// folder they reuse what clippy has checked, and a file that a package lacks still shows.
pub(crate) fn check(shell: &Shell) -> Result {
    let metadata = metadata(shell)?;
    let target = &metadata.target_directory;
    package(shell, &metadata, &["--no-verify"])?;
    let folder = target.join("unpacked");
    shell.remove_path(&folder)?;
    shell.create_dir(&folder)?;
    let mut manifest = "[workspace]\nresolver = \"3\"\nmembers = [\"writgate*\"]\n".to_owned();
    manifest += "[patch.crates-io]\n";
    for Package { name, version, .. } in published(&metadata) {
        let unpacked = format!("{name}-{version}");
        // With the present time, or cargo would take changed files for those that it has checked.
        cmd!(shell, "tar -xmzf {target}/package/{unpacked}.crate -C {folder}").quiet().run()?;
        if let Some(paper) = PAPERS.iter().find(|one| !folder.join(&unpacked).join(one).exists()) {
            return Err(format!("the package {name} lacks {paper}").into());
        }
        manifest += &format!("{name} = {{ path = \"{unpacked}\" }}\n");
    }
    let ours = shell.read_file("Cargo.toml")?;
    manifest.extend(ours.find("\n[profile.").and_then(|start| ours.get(start..)));
    shell.write_file(folder.join("Cargo.toml"), manifest)?;
    shell.copy_file("Cargo.lock", &folder)?;
    let _inside = shell.push_dir(&folder);
    // Tests need the testkit, which no package has.
    // The workspace's build has that feature, and without it all that uses JSON is checked again.
    let all = ["--offline", "--workspace", "--lib", "--features=serde_json/unbounded_depth"];
    cmd!(shell, "cargo check {all...} --bins --examples --target-dir {target}").run()?;
    let document = cmd!(shell, "cargo doc {all...} --no-deps --target-dir {target}");
    Ok(document.env("RUSTDOCFLAGS", "-D warnings").run()?)
}

/// Each crate that has features, with none of them.
pub(crate) fn features(shell: &Shell) -> Result {
    let metadata = metadata(shell)?;
    let mut optional = libraries(&metadata).filter(|package| !package.features.is_empty());
    optional.try_for_each(|package| check_with(shell, package, ""))
}

/// Each crate with each feature alone, its tests with no other crate's features, and each package
/// as a user's cargo would build it.
pub(crate) fn alone(shell: &Shell) -> Result {
    let metadata = metadata(shell)?;
    for package in libraries(&metadata) {
        let mut features = package.features.keys().filter(|name| *name != "default");
        features.try_for_each(|feature| check_with(shell, package, feature))?;
    }
    for name in published(&metadata).map(|package| package.name.as_str()) {
        crate::skips::watch(cmd!(shell, "cargo test --locked -p {name}"))?;
    }
    package(shell, &metadata, &[])
}

/// One package at a time, or cargo would turn on for each what another asks for.
fn check_with(shell: &Shell, package: &Package, feature: &str) -> Result {
    let name = package.name.as_str();
    Ok(cmd!(shell, "cargo check --locked -p {name} --no-default-features --features={feature}")
        .run()?)
}

fn package(shell: &Shell, metadata: &Metadata, flags: &[&str]) -> Result {
    let names = published(metadata).flat_map(|package| ["-p", package.name.as_str()]);
    Ok(cmd!(shell, "cargo package --quiet --locked --allow-dirty {flags...} {names...}").run()?)
}
