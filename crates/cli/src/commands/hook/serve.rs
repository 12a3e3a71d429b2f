//! One event, from stdin to stdout.

use std::io::{self, IsTerminal, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use writgate_adapters::hook::{Event, Hook, Host, Response, first_folder};
use writgate_runtime::{Home, PolicyChoice, Preset};

use super::watch::Watch;
use super::{Flags, pinned};
use crate::Error;
use crate::settings::{LOCAL_POLICY, Settings, program};

const DEADLINE: Duration = Duration::from_secs(10);

/// Answers the event on stdin, whatever goes wrong, and gives the exit status.
pub(super) fn serve(host: Host, given: Result<(Settings, Flags), String>) -> u8 {
    let watch = Watch::new(host);
    watch.over(|| {
        let (mut settings, flags) = given?;
        (settings.state, settings.short_lived) = (flags.home.clone(), true);
        if io::stdin().is_terminal() {
            return Err(format!(
                "this reads a host's event, and not a terminal; to set it up, run `writgate hook \
                 install {host}`"
            ));
        }
        let db = settings.db.clone();
        let work = || {
            watch.end_after(flags.deadline.map_or(DEADLINE, Duration::from_secs_f64))?;
            let mut bytes = Vec::new();
            io::stdin().take(Event::MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
            runtime.block_on(answer(&watch, host, &bytes, settings, &flags))
        };
        work().map_err(|error: Error| discreet(error.to_string(), db))
    })
}

/// The model reads why it was blocked, and is not to learn where a shared ledger is. All the words
/// go, as the server's own can name the user.
fn discreet(why: String, db: Option<PathBuf>) -> String {
    let home = db.map(|db| Home::at("").with_ledger(db));
    let place = home.as_ref().map(|home| home.ledger_path().to_string_lossy());
    if !place.is_some_and(|url| url.contains("://") && why.contains(&*url)) {
        return why;
    }
    "the ledger's database cannot be used; ask the user to check this hook's --db and --keys".into()
}

async fn answer(
    watch: &Watch,
    host: Host,
    bytes: &[u8],
    mut settings: Settings,
    flags: &Flags,
) -> Result<(), Error> {
    let event = match Event::parse(host, bytes) {
        Ok(event) => watch.event.get_or_init(|| event),
        Err(error) => {
            watch.fail(&error.to_string());
            settings.policy = Some(Preset::DenyAll.name().into());
            let kernel = settings.governed(Preset::DenyAll)?.build()?;
            return Ok(kernel.malformed(None, &error.to_string()).await.map(drop)?);
        }
    };
    if !event.is_governed() {
        watch.give(|| Response::no_objection(event));
        return Ok(());
    }
    let folder = first_folder(&settings.home()?, event)?;
    let root = settings.root.get_or_insert_with(|| folder.clone());
    let found = find_policy(&folder, root).filter(|_| settings.policy.is_none());
    let chosen =
        found.clone().map_or(Preset::WorkspaceAssistant.name().into(), PathBuf::into_os_string);
    let policy = PolicyChoice::parse(settings.policy.get_or_insert(chosen))?;
    let builder = settings.governed(Preset::WorkspaceAssistant)?;
    let builder = if found.is_some() { builder.only_if_trusted() } else { builder };
    // The sandbox has a `/tmp` of its own, and its wrapper would not know of this folder.
    let scratchpad = event.scratchpad().filter(|_| !flags.sandbox);
    let builder = scratchpad.into_iter().fold(builder, |builder, at| builder.other_root(at));

    let mut hook = Hook::new(event, builder)?.operated_by(operator(&settings, flags));
    if let PolicyChoice::File(path) = policy {
        hook = hook.with_policy_file(path);
    }
    if flags.installed && event.host() == host {
        hook = hook.installed();
    }
    if flags.sandbox {
        hook = hook.sandboxed([vec![program()?, "exec".into()], pinned(&settings)?].concat());
    }
    let response = hook.answer().await?;
    watch.give(|| response);
    Ok(())
}

/// A dangling link counts, so that it is an error and not a silent change of policy.
fn find_policy(folder: &Path, root: &Path) -> Option<PathBuf> {
    let places = [folder, root].map(|at| at.join(LOCAL_POLICY));
    places.into_iter().find(|path| path.symlink_metadata().is_ok())
}

/// What a person types in another terminal to reach this ledger.
fn operator(settings: &Settings, flags: &Flags) -> String {
    let quoted = |path: &Path| format!("'{}'", path.to_string_lossy().replace('\'', r"'\''"));
    let is_usual = |home: &&PathBuf| {
        let usual = [".local/state/writgate", "Library/Application Support/writgate"];
        std::env::home_dir().is_some_and(|own| usual.iter().any(|at| own.join(at) == **home))
    };
    let home = flags.home.as_ref().filter(|home| !is_usual(home));
    let mut line = home.map_or(String::new(), |home| format!("WRITGATE_HOME={} ", quoted(home)));
    line += "writgate";
    for (flag, path) in [("--db", &settings.db), ("--keys", &settings.keys)] {
        let path = path.as_ref().filter(|path| !super::has_password(&path.to_string_lossy()));
        line.extend(path.map(|path| format!(" {flag} {}", quoted(path))));
    }
    line
}
