use std::io::{self, BufRead, IsTerminal, Read, Write};
use std::path::PathBuf;

use serde_json::json;
use writgate_attack_sim::{Starter, Suggestion};
use writgate_runtime::{PolicyChoice, Preset};

use super::{refuse_to_replace, write_yaml};
use crate::screen::{self, GOOD, PLAIN, Screen, WARY};
use crate::settings::{LOCAL_POLICY, Settings};
use crate::{Error, Outcome};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// What the agent does, as for --task
    #[arg(value_name = "TASK", conflicts_with = "task")]
    words: Vec<String>,
    /// What the agent does, in English. A preset is suggested from it
    #[arg(long, value_name = "TEXT", aliases = ["describe", "description"])]
    task: Option<String>,
    /// The preset to extend, whatever the task
    #[arg(long, alias = "extends")]
    preset: Option<Preset>,
    /// The policy's name [default: the folder's]
    #[arg(long)]
    name: Option<String>,
    /// Reach only these hosts
    #[arg(long, value_name = "HOST", value_delimiter = ',', alias = "allow-hosts")]
    allow_host: Vec<String>,
    /// Deny these paths to every tool
    #[arg(long, value_name = "PATH", alias = "deny-paths")]
    deny_path: Vec<String>,
    /// The file to write
    #[arg(long, short, alias = "output", value_name = "FILE", default_value = LOCAL_POLICY)]
    out: PathBuf,
    /// Replace that file if it is there
    #[arg(long, short)]
    force: bool,
    /// Ask nothing
    #[arg(long, short, aliases = ["non-interactive", "no-input"])]
    yes: bool,
    /// Ask, even if the input is no terminal
    #[arg(long, short, conflicts_with = "yes")]
    interactive: bool,
}

pub(crate) fn run(
    settings: &Settings,
    mut args: Args,
    screen: &mut Screen,
) -> Result<Outcome, Error> {
    refuse_to_replace(&args.out, args.force)?;
    let mut task = args.task.or((!args.words.is_empty()).then(|| args.words.join(" ")));
    let is_told = args.yes || task.is_some() || args.preset.is_some() || screen.is_json();
    let asks = args.interactive || !is_told && io::stdin().is_terminal();
    if asks && task.is_none() {
        task = ask("What will the agent do?")?;
    }
    let suggestion = Suggestion::for_task(task.as_deref().unwrap_or_default());
    let mut preset = args.preset.unwrap_or(suggestion.preset);
    if asks {
        preset = choose(preset)?;
        if args.allow_host.is_empty() {
            let hosts = ask("Which hosts may it reach? [as the preset says]")?.unwrap_or_default();
            args.allow_host =
                hosts.replace(',', " ").split_whitespace().map(String::from).collect();
        }
    }

    let places = settings.rooted().places()?;
    let folder = places.root().rsplit('/').next().filter(|name| !name.is_empty());
    let mut starter = Starter::new(args.name.as_deref().or(folder).unwrap_or("agent"), preset);
    (starter.task, starter.hosts, starter.denied) = (task, args.allow_host, args.deny_path);
    starter.observe = settings.observe;
    // Nothing is written that would not load.
    let text = starter.text();
    PolicyChoice::Text(text.clone()).load(&places)?;
    let home = settings.home()?;
    write_yaml(settings, &args.out, &text, args.force)?;
    let file = args.out.display();
    home.trust(&PolicyChoice::File(args.out.clone()).load(&places)?).map_err(|why| {
        let why = Error::from(why);
        Error::usage(format!("{file} is written; {why}. Then run `writgate policy trust {file}`"))
    })?;

    screen.parts(&[(GOOD, &"Wrote and trusted "), (PLAIN, &file)])?;
    screen.line(format_args!("It extends {preset}: {}.", preset.summary()))?;
    let because = if preset == suggestion.preset { suggestion.because } else { Vec::new() };
    if !because.is_empty() {
        screen
            .line(format_args!("These words of the task speak for it: {}.", because.join(", ")))?;
    } else if args.preset.is_none() && !asks {
        screen
            .line("Nothing spoke for another; `writgate policy list` shows them, for --preset.")?;
    }
    screen.line(format_args!("Next: read it, then run `writgate policy-test {file}`."))?;
    screen.json(&json!({
        "file": file.to_string(),
        "preset": preset.name(),
        "because": because,
        "trusted": true,
    }))?;
    Ok(Outcome::Fine)
}

fn choose(suggested: Preset) -> Result<Preset, Error> {
    for preset in Preset::ALL {
        let mark = if *preset == suggested { '*' } else { ' ' };
        writeln!(io::stderr(), " {mark} {preset:<20} {}", preset.summary())?;
    }
    loop {
        let answer = ask(&format!("Which preset? [{suggested}]"))?;
        match answer.map_or(Ok(suggested), |name| name.parse()) {
            Ok(preset) => return Ok(preset),
            Err(why) => screen::note(WARY, "try again", &why),
        }
    }
}

/// One line of input, unless it is blank or there is none.
fn ask(question: &str) -> io::Result<Option<String>> {
    const LONGEST: u64 = 64 << 10;
    write!(io::stderr(), "{question} ")?;
    let mut line = Vec::new();
    io::stdin().lock().take(LONGEST).read_until(b'\n', &mut line)?;
    Ok(Some(String::from_utf8_lossy(&line).trim().to_owned()).filter(|line| !line.is_empty()))
}
