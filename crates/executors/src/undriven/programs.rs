//! What is known of common programs.
//!
//! An entry is a program, then words of which any one must be among its arguments. A word that
//! ends in `*` is the beginning of an argument.

use writgate_core::CommandFact;

/// These run a command or code that their arguments give, or change what later commands mean.
const OPAQUE: &str = ". | alias | ash | bash | builtin | busybox | case | chroot | command | \
    coproc | csh | dash | declare | doas | enable | env | eval | exec | export | fish | flock | \
    for | function | hash | ionice | ksh | let | local | ltrace | mapfile | nice | nohup | \
    nsenter | parallel | powershell | pwsh | read | readarray | readonly | runuser | script | \
    select | set | setsid | sh | shopt | source | stdbuf | strace | su | sudo | taskset | time | \
    timeout | trap | typeset | unset | unshare | watch | xargs | zsh | printf -v* | \
    find -exec* -ok* -fprint* -fls | rg --pre --pre=* | sort --compress* | \
    tar --to-command* --checkpoint-action* --use-compress* -I* | \
    git --config-env* --exec* --ext-diff --open-files* --output* --receive-pack* --upload-pack* | \
    python -c* - | node -e -p -pe --eval* --print* - | deno eval | bun -e --eval* | \
    perl -e* -E* -ne -pe | ruby -e* | php -r*";

const NETWORKED: &str = "aria2c | aws | az | curl | dig | ftp | gcloud | gh | host | http | https | \
    kubectl | mail | nc | ncat | netcat | npx | nslookup | ping | rclone | rsync | scp | \
    sendmail | sftp | socat | ssh | telnet | tftp | traceroute | uvx | wget | whois | \
    apt install update upgrade | apt-get install update upgrade | brew install update upgrade | \
    cargo add fetch install publish search update | docker login pull push run | \
    gem install push | git clone fetch ls-remote pull push send-email submodule | \
    go get install | npm add ci exec i install publish update | openssl s_client | \
    pip download install | pnpm add dlx i install publish | python pip | \
    uv add pip publish sync | yarn add dlx install publish";

const DESTRUCTIVE: &str = "dd | kill | killall | mkfs | pkill | reboot | rm | shred | shutdown | \
    truncate | unlink | wipefs | find -delete | rsync --delete* | \
    git clean restore --hard --force* -f -D | docker prune rm rmi | kubectl delete | \
    terraform destroy";

/// No option or argument makes these open a file of the caller's choice or change anything.
const READ_ONLY: &str = "arch | basename | dirname | echo | false | id | nproc | pwd | seq | \
    sleep | true | uname | whoami";

/// Marks `command` with what is known of its program.
pub(super) fn classify(command: &mut CommandFact) {
    command.opaque |= is_in(OPAQUE, command) || configures_git(command);
    command.networked = command.opaque || is_in(NETWORKED, command);
    command.destructive = is_in(DESTRUCTIVE, command);
    // `./echo` and `echo.sh` are whatever someone put there.
    let installed = command.words.first().is_some_and(|program| {
        let folder = program.strip_suffix(name(command));
        matches!(folder, Some("" | "/bin/" | "/usr/bin/"))
    });
    command.read_only = installed && !command.opaque && is_in(READ_ONLY, command);
}

/// The program without its folder or version: `python` for `/usr/bin/python3.12`.
pub(super) fn name(command: &CommandFact) -> &str {
    let file = command.words.first().and_then(|path| path.rsplit('/').next()).unwrap_or_default();
    let stem = file.split('.').next().filter(|stem| !stem.is_empty()).unwrap_or(file);
    stem.trim_end_matches(|c: char| c.is_ascii_digit())
}

fn is_in(table: &str, command: &CommandFact) -> bool {
    let (program, arguments) = (name(command), command.words.get(1..).unwrap_or_default());
    let is_given = |word: &str| match word.strip_suffix('*') {
        Some(start) => arguments.iter().any(|argument| argument.starts_with(start)),
        None => arguments.iter().any(|argument| argument == word),
    };
    table.split(" | ").any(|entry| match entry.split_once(' ') {
        Some((listed, words)) => listed == program && words.split(' ').any(is_given),
        None => entry == program,
    })
}

/// `git -c` can set a pager or an alias, while `-c` after the subcommand is that command's own.
fn configures_git(command: &CommandFact) -> bool {
    let mut words = command.words.iter().skip(1).filter(|_| name(command) == "git");
    while let Some(option) = words.next().filter(|word| word.starts_with('-')) {
        match option.as_str() {
            "-c" => return true,
            "-C" | "--git-dir" | "--work-tree" | "--namespace" | "--attr-source" => {
                words.next();
            }
            _ => {}
        }
    }
    false
}
