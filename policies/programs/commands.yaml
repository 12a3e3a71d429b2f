# What Writgate knows of programs. A program that is not here is judged as one that may change
# anything on this machine, and its arguments that look like paths or URLs are judged as such.
#
# An entry is a list of names, and is set apart by blank lines. It has:
#   is        marks of the program itself
#   operands  the role of each operand; the last role stands for all that follow
#   last      the role of the final operand, if there are several
#   options   marks, then the spellings that have them. An option with a role takes a value.
#             A program that is given an option which is not listed does not count as only reading.
#   never     operands and values that make it opaque
#   like      an entry whose options it has too
#
# A subcommand of a `networked` program may have an entry, which then holds in its place. It is
# marked `guarded`, so that an option which is not listed makes it networked again.
#
# Marks (on an option, they hold when it is given)
#   reader       only reads                       offline      writes, but never uses the network
#   changes      no longer only reads             informs      only prints something about itself
#   networked    may use the network              sends        sends data to its hosts
#   destructive  may destroy work                 removes      destructive on a glob or a tree
#   opaque       runs what cannot be followed     inert        its arguments are only text
#   recursive    goes through folders             names        looks only at names and sizes
#   here         with no file, works on `.`       lists        prints only the names of files
#   in-place     writes the files that it reads   copies       its target may be a folder
#   creates      writes its archive               extracts     writes beneath its folder
#   saves        writes a file named by the URL   first        stands for the first operand
#   family       has subcommands                  closed       an unknown subcommand is opaque
#   wrapper      runs the rest as a command       assigns      takes NAME=value before that
#   appends      adds its input to that           shell        with `inline`, runs a command line
#   interpreter  runs a script                    ordered      options end at the first operand
#   whole        options are never clustered      bundled      the first word is options (`tar xf`)
#   flag         takes no value                   attached     a value must be in the same word
#   pair         takes a name before its value    inline       changes what is printed or read
#   discards     destructive if it names files    keeps        undoes `discards`, `removes`, `in-place`
#   sources      runs a script in this shell      searches     shows only what matches a pattern
#   inverts      shows what does not match        only, skips  names the files to search, or not to
#   fetches      downloads what it is to run      installed    projects have it, so not that
#   typed        its value is one of `$types`     guarded      an unknown option is networked
#   links        what it writes are links         unpacks      writes its files without their ending
#   deletes      removes what it writes
#   pathspecs    expands quoted patterns itself   runs         a subcommand may be an `installed` tool
#
# Roles
#   text  read  write  folder (changes to it)  target (folder written)  archive
#   maybe (may be a file)  revision (that, or REVISION:file)  keyed (if=, of=)
#   code  script (a file of code)  module  sed  awk  jq  placeholder
#   url  remote (URL, host:path or file)  login (user@host)  host  port  method  refspec
#   data (text or @file)  suffix (of a backup)  format (of printf)  setting (of Git)

$variables:
  harmless: >-
    LANG LANGUAGE LC_* TZ TERM COLUMNS LINES NO_COLOR FORCE_COLOR CLICOLOR CLICOLOR_FORCE CI
    RUST_LOG RUST_BACKTRACE CARGO_TERM_COLOR PYTHONUNBUFFERED PYTHONDONTWRITEBYTECODE NODE_ENV
    GIT_AUTHOR_* GIT_COMMITTER_* GIT_TERMINAL_PROMPT GIT_OPTIONAL_LOCKS
  idle: >-
    GIT_EDITOR=true GIT_EDITOR=: GIT_SEQUENCE_EDITOR=true GIT_SEQUENCE_EDITOR=: EDITOR=true
    GIT_PAGER=cat GIT_PAGER= PAGER=cat PAGER= GH_PAGER=cat GH_PAGER=
    NODE_OPTIONS=--max-old-space-size=# NODE_OPTIONS=--max_old_space_size=#
    NODE_OPTIONS=--experimental-vm-modules NODE_OPTIONS=--openssl-legacy-provider
    NODE_OPTIONS=--enable-source-maps NODE_OPTIONS=--no-warnings
  # Git's settings that name no program, file or host.
  settings: >-
    user.name=* user.email=* color.* advice.* core.quotepath=* init.defaultbranch=*
    core.pager=cat core.pager= core.editor=true commit.gpgsign=false
  steering: >-
    PATH HOME IFS ENV CDPATH PWD OLDPWD SHELL SHELLOPTS BASH* PS0 PS1 PS2 PS4 PROMPT_COMMAND ZDOTDIR
    GLOBIGNORE EXECIGNORE POSIXLY_CORRECT RANDOM SRANDOM SECONDS LINENO OPTIND HISTCMD UID EUID PPID
    GROUPS FUNCNAME DIRSTACK PIPESTATUS EPOCH* LD_* DYLD_* GCONV_PATH GLIBC_TUNABLES LOCPATH NLSPATH
    MALLOC_* HOSTALIASES GIT_* *PAGER *EDITOR VISUAL BROWSER LESS* MANOPT *ASKPASS SSH_* XDG_*
    *_PROXY *_proxy CURL_* WGETRC SSL* OPENSSL_* *_CA_BUNDLE RIPGREP_CONFIG_PATH GREP_OPTIONS
    TAR_OPTIONS TAPE GZIP ZIPOPT UNZIP* RSYNC_* AWKPATH AWKLIBPATH MAGIC PYTHONSTARTUP PYTHONHOME
    PYTHONINSPECT PERL5* RUBYOPT NODE_OPTIONS *JAVA*_OPTIONS RUSTC *RUSTC*WRAPPER RUSTUP_HOME
    CARGO_HOME CARGO_ALIAS_* CARGO_*_RUNNER MAKEFLAGS MAKEFILES npm_config_* NPM_CONFIG_* DOCKER_HOST
    SIMPLE_BACKUP_SUFFIX WRITGATE_*

# How the names end that `rg --type` opens, in lower case. A type that is not here may open any.

$types:
  c cpp: .c .h .cc .hh .cpp .hpp .cxx .hxx .inl .in .cats
  cs csharp: .cs
  css: .css .scss
  go: .go
  html: .htm .html .ejs
  java: .java .jsp .jspx .properties
  js: .js .jsx .cjs .mjs .vue
  json: .json .sarif composer.lock
  kotlin: .kt .kts
  md markdown: .md .markdown .mdown .mdwn .mkd .mkdn .mdx
  php: .php .php3 .php4 .php5 .php7 .php8 .pht .phtml
  py python: .py .pyi
  ruby: .rb .rbw .rake .gemspec .irbrc config.ru gemfile rakefile
  rust: .rs
  sql: .sql .psql
  swift: .swift
  toml: .toml cargo.lock
  ts typescript: .ts .tsx .cts .mts
  yaml: .yaml .yml

# The shell

echo, true, false, :, pwd, sleep, seq, yes, basename, dirname, expr, tr, break, continue, shift:
  is: inert

whoami, id, uname, nproc, uptime, arch, groups, tty, free, locale, printenv, which, type, whereis:
  is: inert

printf:
  is: reader ordered
  operands: [format, inert text]
  options: {code: -v}

wait, jobs:
  is: reader
  operands: [text]
  options: {flag: -l, opaque: -x -p}

# What `launches` is given a command that is not followed, so every rule that restricts one holds.

eval, trap, alias, builtin, coproc, function, select, fc, !, {, if, for, while:
  is: opaque launches

watch, parallel, su, chroot, nsenter, unshare, script, flock, strace, ltrace, fish, csh, tcsh, pwsh:
  is: opaque launches

unalias, shopt, enable, hash, let, typeset, mapfile, readarray, getopts, popd:
  is: opaque

bind, compgen, complete, history, }:
  is: opaque

local, declare, readonly:
  is: opaque

expect, at, crontab, tmux, screen:
  is: opaque

gdb, socat, osascript, vi, vim, nvim, ed, ex, emacs:
  is: opaque

source, .:
  is: interpreter sources

bash, sh, dash, zsh, ksh:
  is: reader shell
  never: [keyword, physical, posix, allexport, history, histexpand]
  options:
    flag: -l -e -u -x -v -n --login --noprofile --norc
    inline: -c
    opaque: -s -i -k
    text: -o
    script: --rcfile --init-file

env:
  is: reader wrapper assigns
  options:
    flag: -i -0 --ignore-environment --null
    text: -u --unset
    folder: -C --chdir
    code: -S --split-string

command:
  is: reader wrapper
  options: {flag: -p, informs: -v -V}

exec, busybox, setsid:
  is: reader wrapper

nohup:
  is: wrapper

timeout:
  is: reader wrapper
  operands: [text]
  options: {flag: -v --foreground --preserve-status --verbose, text: -k -s --kill-after --signal}

nice, ionice, stdbuf:
  is: reader wrapper
  options: {text: -n -c -i -o -e --adjustment}

time:
  is: reader wrapper assigns
  options: {flag: -p -v -l -a --verbose, text: -f --format, write: -o --output}

sudo, doas:
  is: wrapper assigns
  options: {flag: -n -E -H -S -k, text: -u -g --user --group, folder: -D --chdir, opaque: -s -i -e}

xargs:
  # A file's name can hold spaces or begin with a dash, and so add words that were not judged.
  is: wrapper appends
  options:
    flag: -0 -r -t -x --null --no-run-if-empty --verbose
    text: -P -s --max-procs
    first text: -n -L --max-args
    placeholder: -I
    attached placeholder: -i --replace
    inline text: -d --delimiter
    inline read: -a --arg-file

kill, pkill, killall, shutdown, reboot, halt, poweroff:
  is: offline destructive
  operands: [text]

ps, pgrep:
  is: reader
  operands: [text]
  options: {flag: -a -A -e -f -F -l -x -w -u -H --forest --no-headers, text: -o -p -C -U --sort}

date:
  is: reader
  operands: [text]
  options:
    flag: -u -R --utc
    attached: -I --iso-8601 --rfc-3339
    text: -d --date
    read: -r -f --reference --file
    changes text: -s --set

hostname:
  is: reader
  operands: [changes text]
  options: {flag: -s -f -I}

# Reading files

cat, tac, rev:
  is: reader
  operands: [read]
  options: {flag: -A -b -e -E -n -s -t -T -u -v --number --show-all --show-ends --squeeze-blank}

head, tail:
  is: reader
  operands: [read]
  options: {flag: -q -v -z -f -F --quiet --follow, text: -n -c --lines --bytes --pid}

less, more, bat:
  is: offline
  operands: [read]

wc:
  is: reader
  operands: [read]
  options: {flag: -c -l -m -w -L --bytes --lines --chars --words, script: --files0-from}

nl:
  is: reader
  operands: [read]
  options: {text: -b -n -s -w -v -i}

fold, expand:
  is: reader
  operands: [read]
  options: {flag: -b -s, text: -w -t}

cut, paste:
  is: reader
  operands: [read]
  options: {flag: -s -z --complement, text: -b -c -d -f --delimiter --fields --characters}

column:
  is: reader
  operands: [read]
  options: {flag: -t -x, text: -s -c -o}

comm, cmp:
  is: reader
  operands: [read]
  options: {flag: -s -l -b --silent}

od, hexdump, strings:
  is: reader
  operands: [read]
  options: {flag: -a -b -c -C -x -v, text: -A -t -N -j -n}

xxd:
  is: reader whole
  operands: [read, write]
  options: {flag: -p -ps -r -i -b -u, text: -l -s -c -g}

base64, md5sum, sha1sum, sha256sum, sha512sum, shasum, cksum, b2sum:
  is: reader
  operands: [read]
  options: {flag: -b -d --decode --tag, text: -w -a, changes: -c --check}

sort:
  is: reader
  operands: [read]
  options:
    flag: -b -c -d -f -g -h -i -M -n -r -R -s -u -V -z --numeric-sort --reverse --unique --version-sort
    text: -k -t -S --key --field-separator --parallel
    write: -o --output -T --temporary-directory
    code: --compress-program
    script: --files0-from

uniq:
  is: reader
  operands: [read, write]
  options: {flag: -c -d -D -i -u -z --count --repeated --unique, text: -f -s -w}

diff:
  is: reader
  operands: [recursive read]
  options:
    flag: -a -b -B -c -i -N -p -q -r -s -u -w -y --brief --color --unified --recursive --side-by-side
    text: -U -C -W -I -x --exclude --label
    read: -X
    recursive read: --from-file --to-file

ls:
  is: reader names here
  operands: [read]
  options:
    flag: >-
      -a -A -b -B -c -C -d -f -F -g -G -h -H -i -k -l -L -m -n -o -p -q -Q -r -s -S -t -u -U -v -x -X
      -1 --all --almost-all --color --human-readable --group-directories-first --full-time --reverse
    text: -I -w --ignore --sort --time-style
    recursive: -R --recursive

tree:
  is: reader names here recursive
  operands: [read]
  options:
    flag: -a -d -f -F -h -i -p -s -C -D --dirsfirst --gitignore --noreport --prune
    text: -L -I -P
    write: -o

du:
  is: reader names here recursive
  operands: [read]
  options: {flag: -a -b -c -h -k -m -s -x --summarize, text: -d --max-depth --exclude}

stat, df, realpath, readlink:
  is: reader names
  operands: [read]
  options: {flag: -e -f -h -i -k -m -L -P -T -s, text: -c --format --printf --relative-to}

file:
  is: reader
  operands: [read]
  options: {flag: -b -i -L --mime --mime-type --brief, script: -f --files-from}

grep, egrep, fgrep:
  is: reader searches
  operands: [text, read]
  options:
    flag: >-
      -a -b -c -E -F -G -h -H -i -I -n -o -P -q -s -T -U -w -x -z -Z --color --colour --count
      --extended-regexp --fixed-strings --perl-regexp --ignore-case --line-number
      --line-buffered --no-filename --with-filename --only-matching --quiet --word-regexp --text
      --null --no-messages
    inverts: -v --invert-match
    lists: -l --files-with-matches
    lists inverts: -L --files-without-match
    recursive here: -r -R --recursive --dereference-recursive
    recursive here text: -d --directories
    text: >-
      -A -B -C -m --after-context --before-context --context --max-count --exclude-dir
      --binary-files
    only text: --include
    skips text: --exclude
    first text: -e --regexp
    first read: -f --file
    skips read: --exclude-from

rg:
  is: reader recursive here searches
  operands: [text, read]
  options:
    flag: >-
      -a -b -F -H -i -I -L -n -N -o -p -P -q -s -S -u -U -w -x -0 -. --hidden --no-ignore
      --no-heading --heading --line-number --no-line-number --ignore-case --smart-case
      --fixed-strings --word-regexp --only-matching --multiline --multiline-dotall
      --pcre2 --vimgrep --stats --column --no-filename --with-filename --follow --trim
      --no-messages --null --no-ignore-vcs --case-sensitive --quiet --text
    inverts: -v --invert-match
    inline: -c --count --count-matches --json
    lists: -l --files-with-matches
    lists inverts: --files-without-match
    only text: -g --glob --iglob
    typed text: -t --type
    skips text: --type-add
    first lists names: --files
    text: >-
      -A -B -C -d -j -m -M -r -T --type-not --context --color
      --after-context --before-context --max-count --max-depth --max-columns --max-filesize --sort
      --replace
    first text: -e --regexp
    first read: -f --file
    read: --ignore-file
    changes: -z --search-zip
    code: --pre --hostname-bin

fd, fdfind:
  is: reader names recursive here lists
  operands: [text, read]
  options:
    flag: -H -I -i -s -g -F -a -p -u -0 --hidden --no-ignore --glob
    text: -e -t -d -E --extension --type --max-depth --exclude
    opaque: -x -X --exec --exec-batch

find:
  options:
    flag: >-
      -print -print0 -prune -quit -empty -not -o -or -a -and -depth -xdev -mount -true -false
      -readable -writable -executable -follow -daystart -nouser --version --help
    text: >-
      -name -iname -path -ipath -wholename -regex -iregex -regextype -type -xtype -maxdepth -mindepth
      -size -mtime -mmin -atime -amin -ctime -cmin -perm -user -group -links -lname -newermt -inum
    inline: -ls
    inline text: -printf
    read: -newer -anewer -cnewer -samefile
    write: -fprint -fprint0 -fprintf -fls
    destructive: -delete
    wrapper: -exec -ok
    wrapper opaque: -execdir -okdir
    opaque read: -files0-from

sed, gsed:
  is: reader
  operands: [sed, read]
  options:
    flag: -n -E -r -s -u -z --quiet --silent --regexp-extended --null-data --separate --posix
    in-place attached suffix: -i --in-place
    first sed: -e --expression
    first script: -f --file

awk, gawk, mawk, nawk:
  is: reader ordered
  operands: [awk, read]
  options: {text: -F -v --field-separator --assign, first script: -f --file, code: -i -l -e -E}

jq:
  is: reader
  operands: [jq, read]
  options:
    flag: >-
      -r -c -e -n -s -S -j -a -C -M -R --raw-output --compact-output --exit-status --null-input
      --slurp --sort-keys --raw-input --tab
    text: --indent
    pair text: --arg --argjson
    pair read: --slurpfile --rawfile
    first script: -f --from-file

# Changing files

tee:
  is: reader
  operands: [write]
  options: {flag: -a -i --append}

touch:
  is: offline
  operands: [write]
  options: {flag: -a -c -m, text: -d -t --date, read: -r --reference}

mkdir, mkfifo:
  is: offline
  operands: [write]
  options: {flag: -p -v --parents, text: -m --mode}

rmdir, unlink:
  is: offline deletes
  operands: [write]
  like: mkdir

mktemp:
  is: offline
  operands: [maybe write]
  options: {flag: -d -u -q -t, write: -p}

rm:
  is: offline removes
  operands: [write]
  options:
    flag: -f -i -I -v -d --force --verbose
    recursive destructive: -r -R --recursive --no-preserve-root

cp, install:
  is: offline copies
  operands: [read]
  last: write
  options:
    flag: -f -i -n -p -u -v -L -P -D --force --preserve --no-clobber
    text: -m --mode
    recursive: -r -R -a --recursive --archive
    target: -t --target-directory
    links: -s --symbolic-link
    links in-place: -l --link
    opaque: --parents
    opaque text: -S --suffix
    code: --strip-program

mv:
  is: offline copies recursive
  operands: [read write]
  last: maybe write
  options: {flag: -f -i -n -u -v -T --force, target: -t --target-directory, opaque text: -S --suffix}

ln, link:
  # A hard link is a way to write its source.
  is: offline copies links in-place
  operands: [recursive read]
  last: write
  options:
    flag: -f -n -v -T --force --no-dereference --verbose
    inline: -r --relative
    keeps: -s --symbolic
    target: -t --target-directory
    opaque text: -S --suffix

chmod, chown, chgrp:
  is: offline
  operands: [text, write]
  options:
    flag: -v -f -c -h
    first: -x -w -r
    recursive: -R --recursive
    first read: --reference

truncate:
  is: offline
  operands: [write]
  options: {flag: -c, text: -s --size, read: -r --reference}

dd:
  is: offline destructive
  operands: [keyed]

shred, wipefs, mkfs, mkswap, mke2fs, fdisk, sfdisk, parted, blkdiscard:
  is: offline destructive deletes
  operands: [maybe write]

patch:
  is: offline extracts
  operands: [read write, read]
  options:
    flag: -R -N -f -s -u --dry-run
    text: -p --strip
    read: -i --input
    write: -o -r --output
    folder: -d --directory

tar:
  is: reader bundled recursive
  operands: [read]
  options:
    flag: -t -v -z -j -J -a -p -h -k -O --list --gzip --bzip2 --xz --zstd --verbose --no-same-owner
    creates: -c -r -u -A --create --append --update --delete
    extracts: -x --extract --get
    in-place destructive: --remove-files
    text: --exclude --strip-components --owner --group --mtime --sort
    archive: -f --file
    folder: -C --directory
    read: -X --exclude-from
    write: -g --listed-incremental --index-file
    script: -T --files-from
    opaque: -P --absolute-names
    code: >-
      -I -F --use-compress-program --to-command --checkpoint-action --rsh-command --rmt-command
      --info-script --new-volume-script

gzip, gunzip, bzip2, bunzip2, xz, unxz, zstd:
  is: offline unpacks
  operands: [read write]
  options:
    flag: -c -d -f -k -v -t -l
    recursive: -r
    write: -o
    opaque: -N --name
    opaque text: -S --suffix

zcat:
  is: reader
  operands: [read]

zip:
  is: offline
  operands: [write, read]
  options:
    flag: -q -j -u
    recursive: -r
    in-place: -m
    text: -x
    opaque: -@ --names-stdin
    code: -TT --unzip-command

unzip:
  is: offline extracts
  operands: [read, text]
  options: {flag: -q -o -n -j, informs: -l -t -p -v, recursive target: -d}

# Git

git:
  is: family closed
  options:
    flag: -P --no-pager --no-optional-locks --literal-pathspecs --no-replace-objects
    informs: -v --version
    folder: -C
    changes read: --git-dir --work-tree
    opaque: -p --paginate --exec-path
    setting: -c
    code: --config-env

git log, git show, git diff, git whatchanged, git shortlog, git rev-list, git diff-tree, git diff-index, git diff-files, git stash show, git stash list, git reflog show, git range-diff:
  is: reader
  operands: [revision]
  options:
    flag: >-
      -p -u -s -w -b -z -r -R -i -E -F -a -c -m -g -e -W --patch --no-patch --oneline --graph --all
      --stat --shortstat --numstat --dirstat --summary --name-only --name-status --decorate --cached
      --staged --color --no-color --word-diff --color-words --check --quiet --exit-code --follow --raw
      --reverse --merges --no-merges --first-parent --abbrev-commit --abbrev --pretty --format --count
      --left-right --cherry-pick --branches --tags --remotes --unified --no-ext-diff --no-textconv
      --ignore-all-space --ignore-space-change --find-renames --no-renames --no-commit-id --relative
      --topo-order --date-order --merge-base --full-history --no-decorate --numbered --binary --not
      --minimal --patience --histogram --function-context --compact-summary --regexp-ignore-case
    attached: -U -M -C -B -n
    text: >-
      -S -G --max-count --skip --since --until --after --before --author --committer --grep --date
      --diff-filter
    revision: -L
    recursive: --no-index
    read: -O
    write: --output
    opaque: --ext-diff

git status:
  is: reader names
  operands: [maybe]
  like: git rev-parse
  options: {inline: -v --verbose}

git rev-parse, git show-branch, git check-attr, git describe, git merge-base, git name-rev, git show-ref, git for-each-ref, git ls-tree, git check-ignore, git count-objects, git cherry, git version, git worktree list:
  is: reader names
  operands: [maybe]
  options:
    flag: >-
      -a -s -b -v -z -r -q -d -l -t -H --short --branch --porcelain --long --verbose --ignored --all
      --untracked-files --show-toplevel --abbrev-ref --verify --quiet --git-dir --git-common-dir
      --is-inside-work-tree --show-prefix --symbolic-full-name --tags --heads --always --dirty --abbrev
      --is-ancestor --name-only --exact-match
    attached: -u
    text: --format --sort --count --match --contains

git ls-files:
  is: reader names recursive here lists
  operands: [read]
  options:
    flag: >-
      -c -d -m -o -i -s -u -z --cached --deleted --modified --others --ignored --exclude-standard
      --error-unmatch

git blame, git cat-file:
  is: reader
  operands: [revision]
  options: {flag: -p -t -s -e -w -l -M -C --porcelain --line-porcelain, text: -L --date, read: --contents}

git grep:
  is: reader recursive here searches pathspecs
  operands: [text, revision]
  like: grep
  options: {flag: -p -W --cached --untracked --heading --break, attached code: -O --open-files-in-pager}

git branch:
  is: reader
  operands: [changes text]
  options:
    flag: -a -r -v --all --remotes --verbose --show-current --no-color --color
    informs: -l --list --contains --merged --no-merged --points-at
    text: --sort --format
    changes: -d -m -c -u -t --delete --move --set-upstream-to --unset-upstream
    destructive: -D -M -C -f --force

git tag:
  is: reader
  operands: [changes text]
  options:
    informs: -l --list --contains --points-at --merged
    attached: -n
    text: --sort --format
    changes: -a -s -d -f --delete
    changes text: -m --message
    changes read: -F --file

git config:
  is: reader
  operands: [text, code]
  never: [edit]
  options:
    flag: >-
      -l --list --get --get-all --get-regexp --global --local --system --show-origin --show-scope
      --bool
    changes creates: --unset --unset-all --remove-section
    archive: -f --file
    opaque: -e --edit

git remote, git stash, git worktree, git submodule, git reflog, git bisect, git lfs:
  is: family
  options: {flag: -v --verbose --oneline --all, changes: -u -k -q --include-untracked, changes text: -m, text: -n --date}

git stash (alone), git stash push, git stash save, git stash pop, git stash apply:
  is: offline
  options: {flag: -u -k -q --include-untracked --index, text: -m --message}

git remote get-url, git submodule status:
  is: reader
  operands: [text]

git stash drop, git stash clear, git reflog expire, git reflog delete, git prune, git filter-repo, git update-ref, git worktree remove:
  is: destructive

git submodule foreach, git bisect run, git filter-branch, git difftool, git mergetool, git credential:
  is: opaque

git add:
  is: offline names
  operands: [maybe]
  options: {flag: -A -u -f -n -v -N --all --update --force, inline: -p --patch}

git commit:
  operands: [maybe]
  options:
    flag: -a -s -q -v -n --all --amend --no-edit --no-verify --allow-empty --signoff --quiet
    text: -m -C --message --author --date --fixup --squash --trailer
    read: -F -t --file --template

git merge, git cherry-pick, git revert, git switch:
  operands: [text]
  options:
    flag: -i -n -q --abort --continue --skip --no-ff --ff-only --squash --no-edit --autosquash --detach
    text: -m -c -X --onto --create
    destructive: -f -C --force --discard-changes
    code: --exec

git rebase:
  operands: [text]
  like: git merge
  options: {flag: -f, code: -x}

git init, git apply, git am, git format-patch, git gc, git fsck, git notes, git archive, git bundle, git symbolic-ref, git hash-object, git update-index, git sparse-checkout, git merge-tree, git verify-commit, git verify-tag:
  options:
    flag: -q --check --stat --cached --3way
    text: -b --format
    write: -o --output
    networked remote: --remote
    code: --exec

git checkout:
  operands: [discards maybe write]
  options:
    flag: -q -t --detach --track
    text: -b --orphan
    destructive: -f -B -p --force --ours --theirs

git restore:
  operands: [discards maybe write]
  options: {flag: -q --quiet, keeps: -S --staged, destructive: -W --worktree, text: -s --source}

git reset:
  is: offline names
  operands: [maybe]
  options: {flag: -q --soft --mixed --keep, destructive: --hard --merge}

git clean:
  is: offline deletes
  operands: [recursive maybe write]
  options: {flag: -d -x -X -q, informs: -n --dry-run, text: -e --exclude, destructive: -f -i --force}

git rm:
  is: offline removes pathspecs
  operands: [write]
  options: {flag: -q --quiet --ignore-unmatch, keeps: --cached, recursive: -r, destructive: -f --force}

git mv:
  is: offline copies recursive
  operands: [read write]
  last: maybe write
  options: {flag: -f -k -v}

git clone:
  is: networked
  operands: [remote, recursive write]
  options:
    flag: -q --quiet --bare --mirror --recursive --recurse-submodules --single-branch
    text: -b -o -j --branch --depth --filter --origin
    code: -u -c --upload-pack --config --template

git fetch, git pull, git ls-remote:
  is: networked
  operands: [remote, text]
  options:
    flag: -p -q -t -v -r --all --prune --tags --rebase --ff-only --unshallow --heads
    text: --depth
    code: --upload-pack --exec

git push:
  is: networked sends
  operands: [sends remote, refspec]
  options:
    flag: -u -q -v -n --set-upstream --tags --all --follow-tags --dry-run --no-verify
    text: -o --push-option
    remote: --repo
    destructive: -f -d --force --force-with-lease --delete --mirror --prune
    code: --receive-pack --exec

git remote update, git remote show, git remote prune, git submodule update, git submodule add, git lfs pull, git lfs push, git lfs fetch, git send-email:
  is: networked

# Rust

cargo:
  is: family
  options:
    flag: -q -v --quiet --verbose --locked --offline --frozen
    informs: -V --version --list
    text: --color
    folder: -C
    code: --config

cargo build, cargo check, cargo test, cargo bench, cargo run, cargo clippy, cargo doc, cargo fmt, cargo tree, cargo metadata, cargo clean, cargo nextest, cargo b, cargo c, cargo t, cargo r:
  options:
    flag: -q -v -r --release --workspace --all --all-targets --all-features --lib --check --doc
    text: -p -j -F --package --features --test --bin --example --target --profile --message-format
    read: --manifest-path
    write: --target-dir
    code: --config

cargo install, cargo add, cargo update, cargo fetch, cargo search, cargo info, cargo publish, cargo login, cargo owner, cargo yank, cargo vendor, cargo audit, cargo binstall, cargo generate-lockfile:
  is: networked

rustc:
  options: {informs: -V --version, flag: -v -O -g, text: --edition --explain, write: -o --out-dir}

rustup:
  is: family

rustup install, rustup update, rustup default, rustup toolchain, rustup component, rustup target, rustup self:
  is: networked

rustup toolchain list, rustup component list, rustup target list:
  is: guarded
  options: {flag: -v --installed}

rustup run:
  is: wrapper
  operands: [text]

# Python

python, pypy:
  is: interpreter
  options:
    flag: -u -B -O -E -I -s -S -q -v -b
    informs: -V --version
    text: -W -X
    module: -m
    code: -c
    opaque: -i

pytest, py.test:
  # Even `--help` runs the project's conftest.py.
  is: changes
  options:
    flag: -q -v -x -s -l --lf --ff --no-header --collect-only --cov --disable-warnings
    text: -k -m -n -p -r -W --tb --maxfail --durations --cov-report --timeout
    read: -c
    write: --junitxml --junit-xml
    recursive write: --basetemp

pip:
  is: family
  options: {flag: -q -v --no-cache-dir --disable-pip-version-check, informs: -V --version}

pip list, pip show, pip freeze, pip check, uv pip list, uv pip show, uv pip freeze:
  is: reader
  operands: [text]
  options: {flag: -f -v -e, text: --format, networked: -o -u --outdated --uptodate}

pip install, pip download, pip wheel, pip index, uv pip install, uv pip sync, uv pip compile, uv add, uv remove, uv sync, uv lock:
  is: networked
  options:
    flag: -U -q --upgrade --user --dev --no-deps
    read: -r -c --requirement --constraint
    url: -i --index-url --extra-index-url --proxy
    recursive write: -t --target

uv, uv pip, poetry, pipenv, pdm, hatch, bundle:
  is: family
  options: {flag: -q -v --quiet --offline, informs: -V --version, folder: -C --directory}

uv run, poetry run, pipenv run, pdm run, hatch run, bundle exec:
  is: wrapper
  options:
    flag: >-
      -q --quiet --frozen --locked --no-sync --offline --all-extras --dev --no-project --active
      --all-groups --all-packages --isolated --no-dev
    text: -p --python --extra --group --package --only-group --no-group
    networked text: --with
    folder: --directory
    module: -m

uv tool, uv python, uv publish, uv self, uvx, pipx, twine, conda, conda env, mamba, micromamba, poetry install, poetry add, poetry update, poetry lock, poetry publish, pipenv install, pdm install, pdm add, bundle install, bundle (alone), http.server:
  is: networked

uv python list, uv python find, uv tool list, pipx list, conda list, conda env list, conda info:
  is: guarded
  options: {flag: --json --only-installed --envs, text: -n --name}

# JavaScript

tsx, ts-node:
  is: interpreter installed
  like: node

node, nodejs:
  is: interpreter
  options:
    flag: --no-warnings --enable-source-maps --watch -c --check
    first: --test
    informs: -v --version
    maybe: -r --require --import --loader --env-file
    code: -e -p --eval --print

pnpm:
  is: family runs
  like: npm
  options: {flag: -w --workspace-root --parallel --stream --no-bail}

yarn workspace:
  never: [add, remove, install, upgrade, up, dlx, exec, node, publish, npm]

npm, yarn, bun:
  is: family runs
  options:
    flag: -s -r -g --silent --recursive --workspaces --if-present
    informs: -v --version
    text: -w -F --workspace --filter
    folder: -C --prefix --cwd --dir
    code: -e -p --eval --print

npm ls, npm list, npm explain, npm root, pnpm list, pnpm ls, pnpm why:
  is: reader
  operands: [text]
  options: {flag: -g -a --all --json --depth}

npm init:
  # With an operand, it downloads and runs that package.
  operands: [code]
  options: {flag: -y --yes, text: -w --workspace --scope}

npm install, npm i, npm in, npm clean-install, npm install-ci-test, npm add, npm ci, npm it, npm install-test, npm update, npm up, npm upgrade, npm uninstall, npm publish, npm unpublish, npm view, npm info, npm show, npm search, npm audit, npm outdated, npm login, npm create, npm exec, npm x, npm pack:
  is: networked

pnpm install, pnpm i, pnpm add, pnpm fetch, yarn global add, yarn global upgrade, yarn global upgrade-interactive, pnpm update, pnpm up, pnpm dlx, pnpm create, pnpm publish, pnpm audit, pnpm outdated, yarn (alone), yarn install, yarn add, yarn upgrade, yarn up, yarn dlx, yarn create, yarn publish, yarn info, yarn npm, bun install, bun i, bun add, bun update, bun x, bun create, bun publish, pnpx:
  is: networked

yarn global:
  is: family

pnpm exec, yarn exec:
  is: wrapper

npx, bunx:
  is: wrapper fetches
  options:
    flag: -q --quiet --no
    installed: --no-install
    networked: -y --yes
    networked text: -p --package
    code: -c --call

tsc, eslint, prettier, jest, vitest, mocha, vite, next, webpack, rollup, biome, esbuild, tsup, stylelint, turbo, vue-tsc, svelte-check, ava, c8, nyc, svelte-kit, tailwindcss, postcss, sass, babel, knip, oxlint, typedoc:
  is: installed

ng, nx, astro, nuxt, cypress, playwright:
  is: installed family changes

ng add, ng update, ng new, ng deploy, nx add, nx init, nx migrate, nx connect, astro add, nuxt add, nuxt module, nuxt init, nuxt upgrade, cypress install, playwright install, playwright install-deps:
  is: networked

deno fmt, deno lint, deno task:
  is: guarded
  options: {flag: -q --quiet --check --fix}

deno test, deno check, deno bench:
  # As `cargo test` does, they run the project's code and may fetch what it depends on.
  is: guarded
  operands: [remote]
  options:
    flag: -q -A -R -W -E --quiet --allow-all --no-check --parallel --fail-fast --doc --frozen
    attached: --allow-read --allow-write --allow-env
    attached write: --coverage
    text: --filter

# Other languages and builds

perl, ruby, php, lua, Rscript:
  is: interpreter
  options: {flag: -w -n -p -l -a, informs: -v --version, attached: -i, maybe: -I, code: -e -E -r -M}

go, go mod:
  is: family
  options: {folder: -C}

go version, go env:
  is: reader whole
  operands: [text]
  options: {flag: -json, opaque: -w -u}

go build, go test, go run, go vet, go fmt, go list, go generate, go doc:
  is: whole
  options:
    flag: -v -race -cover -short -json
    text: -run -bench -count -timeout -tags -ldflags
    write: -o -coverprofile
    code: -exec -toolexec -vettool

go get, go install, go mod download, go mod tidy, go mod vendor:
  is: networked

make, gmake:
  options:
    flag: -s -k -n -B
    attached: -j --jobs
    folder: -C --directory
    read: -f --file --makefile
    code: -E --eval

gcc, g++, cc, c++, clang, clang++:
  options: {flag: -c -g, attached: -O -W -f -l -D -std, write: -o, code: -wrapper}

sqlite3:
  operands: [read write, code]
  options: {flag: -header -column -json -csv -readonly, code: -cmd -init}

docker, podman, docker compose, docker-compose, docker container, docker image, docker volume, docker network, docker system:
  is: family closed
  options: {informs: -v --version, read: -f --file --env-file, text: -p --profile, networked url: -H --host}

docker ps, docker images, docker logs, docker inspect, docker version, docker info, docker compose ps, docker compose logs, docker-compose ps, docker-compose logs, docker image ls, docker container ls, docker volume ls, docker network ls, docker history, docker stats, docker port, docker compose ls, docker compose version, podman ps, podman images:
  is: reader
  operands: [text]
  options: {flag: -a -q -f -t --all --quiet --follow --no-trunc --no-stream, text: -n --tail --since --format --filter}

docker build, docker pull, docker push, docker login, docker buildx, docker compose up, docker compose build, docker compose pull, docker-compose up, docker-compose build, podman build, podman pull, podman push:
  is: networked

docker stop, docker start, docker restart, docker tag, docker compose stop, docker compose restart, docker compose down, docker-compose down:
  options: {destructive: -v --volumes}

docker rm, docker rmi, docker kill, docker system prune, docker image prune, docker container prune, docker volume rm, docker volume prune:
  is: destructive

# Writgate

writgate:
  is: family

writgate exec:
  is: wrapper

# The network

curl:
  is: networked
  operands: [url]
  options:
    flag: >-
      -s -S -L -f -i -I -k -v -g -G -N -4 -6 -# --silent --show-error --location --fail --include
      --head --insecure --verbose --compressed --create-dirs --fail-with-body --get
    saves: -O --remote-name --remote-name-all
    text: -A -e -m -r -u --user-agent --referer --max-time --connect-timeout --retry --user --proto
    method: -X --request
    url: --url -x --proxy
    data: -H -w --header --write-out
    sends data: -d -F --data --data-binary --data-ascii --data-urlencode --json --form
    sends text: --data-raw --form-string
    sends read: -T --upload-file
    maybe: -b --cookie
    read: -E --cert --key --cacert --netrc-file
    write: -o -D -c --output --dump-header --cookie-jar --trace --trace-ascii --stderr --libcurl
    script: -K --config
    opaque: -J -n --remote-header-name --netrc
    code: >-
      --resolve --connect-to --unix-socket --abstract-unix-socket --output-dir --socks4 --socks5
      --socks5-hostname --preproxy --doh-url --variable --url-query

wget:
  is: networked saves
  operands: [url]
  options:
    flag: -q -c -v -S -N -nv -nc --quiet --continue --spider --no-check-certificate
    text: -T -t -U --timeout --tries --header --user-agent
    method: --method
    sends text: --post-data --body-data
    sends read: --post-file --body-file
    write: -O --output-document
    target: -o -a --output-file --append-output
    folder: -P --directory-prefix
    extracts: -r -m --recursive --mirror --content-disposition
    script: -i --input-file --config
    code: -e --execute --use-askpass

ssh, sftp:
  is: networked sends
  operands: [login, text]
  options:
    flag: -t -T -v -q -n -N -f -A -C -4 -6
    text: -l
    port: -p
    read: -i
    write: -E
    login: -J
    script: -F -b
    code: -o -L -R -D -W -I -S

scp:
  is: networked copies
  operands: [remote]
  last: sends remote
  options: {flag: -p -q -v -C, recursive: -r, port: -P, read: -i, login: -J, script: -F, code: -o -S -D}

rsync:
  is: copies
  operands: [remote]
  last: sends remote
  options:
    flag: -v -z -h -P -n -u -c --progress --dry-run
    recursive: -a -r --archive --recursive
    text: --exclude --include
    destructive: --delete --delete-after --delete-before --delete-excluded --remove-source-files
    script: --files-from
    code: -e --rsh --rsync-path

nc, ncat, netcat, telnet:
  is: networked sends
  operands: [host, port]
  options: {flag: -v -z -u -n -N -k, text: -w -q -p, opaque: -l -U, code: -e -c -x --exec --sh-exec}

ping, dig, nslookup, host, traceroute, whois, nmap, ftp, http, https, aria2c, lynx, w3m, mail, sendmail, openssl, getent:
  is: networked

openssl version, openssl rand:
  is: guarded whole
  operands: [text]
  options: {flag: -a -hex -base64, write: -out}

openssl dgst:
  is: guarded whole
  operands: [read]
  options: {flag: -r -hex -binary -md5 -sha1 -sha256 -sha384 -sha512}

gh, glab, aws, gcloud, gsutil, az, kubectl, helm, terraform, rclone, psql, mysql, redis-cli, mongosh, heroku, vercel, fly, open, xdg-open:
  is: networked
  options:
    text: -t -b --title --body --jq --json
    read: --body-file

terraform fmt, terraform validate:
  is: guarded whole
  options: {flag: -check -recursive -no-color -json}

helm lint:
  is: guarded
  options: {flag: --strict --quiet, remote: -f --values}

claude, codex, cursor-agent, gemini:
  # Another agent, which talks to its model and may be started without any hook.
  is: networked

apt, apt-get, dnf, yum, apk, pacman, brew, snap, gem, composer, deno, svn, hg:
  is: networked

apt list, brew list, gem list, gem build:
  is: guarded
  options: {flag: --installed --versions --local}

composer test, composer run, composer run-script, composer validate, composer dump-autoload:
  is: guarded
  options: {flag: -o -q --optimize --strict}
