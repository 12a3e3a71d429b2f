//! The hosts that words name.

use url::Url;
use writgate_core::{Access, HostFact};

use super::knowledge::{Mark, Marks};
use super::operands::Mode;
use super::program::Findings;
use super::word::{Word, file_name};

const UNKNOWN_HOST: &str = "the host is not known";

impl Findings {
    /// A word that names a host, or for `scp` and `git` either a host or a file.
    pub(super) fn place(&mut self, role: Mark, marks: &Marks, word: &Word, mode: &Mode<'_>) {
        let sends = marks.has(Mark::Sends) || mode.has(Mark::Sends);
        let access = if sends { Access::Write } else { Access::Read };
        let port = mode.port.map(|port| if port.text.len() > 5 { "?" } else { port.text.as_str() });
        let text = word.text.as_str();
        let login = text.split_once(':').filter(|(host, _)| !host.contains('/'));
        // `helm -f a,b` takes each part for a file or a URL.
        if role == Mark::Remote && mode.has(Mark::Guarded) && text.contains(',') {
            self.doubt("the value may be a list of files or URLs");
        }
        if role == Mark::Remote && login.is_none() {
            let copies = mode.has(Mark::Copies);
            if copies || word.looks_like_path() || word.exact().is_none() {
                self.file(word, |file| {
                    file.written = marks.has(Mark::Sends);
                    file.recursive = mode.has(Mark::Recursive);
                    file.guessed = !copies;
                });
            }
            return;
        }
        self.networked = true;
        // An unquoted `?` makes a URL a glob, but leaves its host as it is.
        let after_scheme = word.known().split_once("://").map_or(word.known(), |(_, rest)| rest);
        if word.exact().is_none() && !after_scheme.contains('/') {
            return self.doubt(UNKNOWN_HOST);
        }
        if text.get(..5).is_some_and(|scheme| scheme.eq_ignore_ascii_case("file:")) {
            match text
                .strip_prefix("file://")
                .filter(|p| p.starts_with('/') && !p.contains(['%', '{', '[', '?', '#']))
            {
                Some(_) => self.file(&word.tail(7), |file| file.written = sends),
                None => self.doubt("a `file:` URL is not followed"),
            }
        } else if role == Mark::Remote && login.is_some_and(|(_, rest)| rest.starts_with(':')) {
            self.unseen_code("a remote helper can run commands");
        } else if text.contains("://") {
            self.host(text, access);
        } else if role == Mark::Url {
            self.host(&format!("http://{text}"), access);
        } else if role == Mark::Host {
            self.host(&format!("tcp://{text}:{}", port.unwrap_or_default()), access);
        } else {
            let host = login.map_or(text, |(host, _)| host);
            self.host(&format!("ssh://{host}:{}", port.unwrap_or("22")), access);
        }
        if role == Mark::Url && mode.has(Mark::Saves) && !mode.has(Mark::Write) {
            let path = text.split(['?', '#']).next().unwrap_or_default();
            let path = path.split_once("://").map_or(path, |(_, rest)| rest);
            let named = path.contains('/') && !path.ends_with('/');
            let name = if named { file_name(path) } else { "index.html" };
            if name.contains(['%', '{', '[']) || word.path().is_none() {
                self.doubt("the name of the saved file is not known");
            }
            self.file(&Word::literal(name), |file| file.written = true);
        }
    }

    fn host(&mut self, text: &str, access: Access) {
        match parse(text, access) {
            Some(mut host) => {
                host.removes = self.deletes_remotely;
                self.hosts.push(host);
            }
            None => self.doubt(UNKNOWN_HOST),
        }
    }

    /// A URL among the arguments of a program that may or may not fetch it.
    pub(super) fn mention(&mut self, word: &Word) {
        let url = word.exact().filter(|text| text.contains("://") && !text.contains(' '));
        if let Some(host) = url.and_then(|url| parse(url.trim_start_matches("git+"), Access::Read))
        {
            self.networked = true;
            self.hosts.push(host);
        }
    }

    /// Bash's `/dev/tcp/HOST/PORT`. Once it is open, even for reading, it can be written to.
    pub(super) fn socket(&mut self, word: &Word) -> bool {
        let parts: Vec<_> = word.text.splitn(5, '/').collect();
        let ["", "dev", scheme @ ("tcp" | "udp"), host, port] = parts.as_slice() else {
            return false;
        };
        self.networked = true;
        match word.exact() {
            Some(_) => self.host(&format!("{scheme}://{host}:{port}"), Access::Write),
            None => self.doubt(UNKNOWN_HOST),
        }
        true
    }

    /// What `curl` sends: text, `@file`, `name@file`, `name=@file` or `name=<file`.
    pub(super) fn data(&mut self, word: &Word) {
        let known = word.known();
        let Some(at) = known.find(['@', '<']) else {
            if word.exact().is_none() && !known.contains(['{', ' ', ':']) {
                self.doubt("the data may name a file");
            }
            return;
        };
        let name = known.get(..at).unwrap_or_default();
        let name = name.strip_suffix('=').unwrap_or(name);
        if !name.contains(['=', '{', ' ', ':', '"']) {
            let mut path = word.tail(at + 1);
            if !name.is_empty() && path.text.contains([',', '"']) {
                self.doubt("the data may name a file");
            }
            if let Some(end) = path.exact().and_then(|text| text.find(';')) {
                path.text.truncate(end);
            }
            if !path.is("-") {
                self.file(&path.with_home(), |_| {});
            }
        }
    }
}

fn parse(text: &str, access: Access) -> Option<HostFact> {
    // Programs disagree with the URL standard, and with each other, about these.
    let authority = text.split_once("://")?.1.split(['/', '?', '#']).next()?;
    let odd = |c: char| "\\{}".contains(c) || c.is_whitespace();
    if authority.is_empty() || authority.contains(odd) || authority.matches('@').count() > 1 {
        return None;
    }
    let mut url = Url::parse(text).ok().filter(|_| authority.len() <= 1024)?;
    if url.port_or_known_default().is_none() {
        let port = match url.scheme() {
            "ssh" | "sftp" | "scp" | "git+ssh" => 22,
            "git" => 9418,
            "rsync" => 873,
            "postgres" | "postgresql" => 5432,
            _ => return None,
        };
        url.set_port(Some(port)).ok()?;
    }
    HostFact::from_url(&url, access)
}
