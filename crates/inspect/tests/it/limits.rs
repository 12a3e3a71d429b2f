//! Large and hostile lines end with a reason, on a test thread's small stack.

use writgate_inspect::shell::{MAX_LENGTH, analyse};

#[test]
fn each_limit_is_named() {
    let doubling = format!("a=xxxxxxxx; {} ls", "a=$a$a; ".repeat(60));
    let loops: String = (0..9).map(|n| format!("for a{n} in {{1..99}}; do ")).collect();
    let loops = format!("{loops} ls {}", "; done".repeat(9));
    for (line, reason) in [
        ("x".repeat(MAX_LENGTH + 1), "the line is longer than 1048576 bytes"),
        ("ls;".repeat(1500), "the line runs more than 1000 commands"),
        ("a ".repeat(30_000), "the line has more than 20000 words"),
        (format!("{}ls{}", "( ".repeat(40), " )".repeat(40)), "the line nests more than 32 deep"),
        (format!("{}ls", "env ".repeat(40)), "the line nests more than 32 deep"),
        (doubling, "the line expands to more than 16777216 bytes"),
        (loops, "the line runs more than 1000 commands"),
    ] {
        let found = analyse(&line);
        assert!(found.is_opaque());
        assert_eq!(found.reasons.first().map(String::as_str), Some(reason));
    }
}

#[test]
fn large_honest_lines_are_understood() {
    for line in [
        format!("cat > a <<'EOF'\n{}EOF", "let a = `b` + $(c);\n".repeat(40_000)),
        format!("echo '{}' > a", "text ".repeat(150_000)),
        format!("wc -l {}", "src/a.rs ".repeat(5000)),
        vec!["ls a"; 900].join(" && "),
        vec!["cat"; 200].join(" | "),
        format!("{}ls{}", "( ".repeat(20), " )".repeat(20)),
    ] {
        assert_eq!(analyse(&line).reasons, [""; 0], "{line:.40}");
    }
}

#[test]
fn any_piece_repeated_gives_a_command() {
    let pieces = [
        "(",
        "$(",
        "\"$(",
        "${a:-",
        "$((",
        "`",
        "{ ",
        "{a,b}",
        "if ",
        "<(",
        "a|",
        "a<<b ",
        "a<<b\n$(",
        "\\\n",
        "[[ ",
        "case a in a) ",
        "! ",
        "cd a;",
        "a=",
        "1",
        "'",
        "$a",
        ">",
        "é\\",
        "-a",
        "[ a ",
    ];
    for piece in pieces {
        for front in ["", "ls "] {
            let line = format!("{front}{}", piece.repeat(3000));
            let found = analyse(&line);
            assert!(!found.commands.is_empty() && found.is_opaque() != found.reasons.is_empty());
        }
    }
}
