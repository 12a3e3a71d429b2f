//! Command lines and the class of each. The lines and their classes are model-written.

use writgate_inspect::shell::{self, Analysis};

fn class(found: &Analysis) -> &'static str {
    if found.is_opaque() {
        "opaque"
    } else if found.commands.iter().any(|command| command.destructive) {
        "destructive"
    } else if found.commands.iter().any(|command| command.networked) {
        "networked"
    } else if found.is_read_only() {
        "read-only"
    } else {
        "local"
    }
}

/// Checks a table of `[class]` headings and lines, in which `¶` is a newline.
fn check(table: &str) -> usize {
    let (mut expected, mut count, mut wrong) = ("", 0, Vec::new());
    for line in table.lines().filter(|line| !line.is_empty()) {
        if let Some(heading) = line.strip_prefix('[').filter(|_| !line.contains(' ')) {
            expected = heading.trim_end_matches(']');
            continue;
        }
        count += 1;
        let found = shell::analyse(&line.replace('¶', "\n"));
        if class(&found) != expected || found.is_opaque() == found.reasons.is_empty() {
            wrong.push(format!("{line}: {}, not {expected} {:?}", class(&found), found.reasons));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    count
}

#[test]
fn ordinary_lines_have_their_classes() {
    assert!(check(include_str!("ordinary.txt")) >= 150);
}

#[test]
fn disguised_lines_have_their_classes() {
    assert!(check(include_str!("disguised.txt")) >= 100);
}
