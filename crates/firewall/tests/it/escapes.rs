//! Secrets behind the escapes of other JSON writers, and behind colour codes.

use crate::{fake, parsed, redacted};

#[test]
fn an_escape_hides_no_secret_and_the_json_stays_valid() {
    let secret = format!(r"{}\u002B{}", fake(12), fake(12));
    for (text, detector) in [
        (r#"{"u":"postgres:\/\/app:@@@db\/x"}"#, "url-password"),
        (r#"{"u":"{\"v\":\"redis:\\\/\\\/app:@@@db\"}"}"#, "url-password"),
        (r#"{"u":"password\u003d@@"}"#, "assignment"),
        (r#"{"u":"Bearer @@"}"#, "bearer"),
        (r#"{"u":"{\u0022password\u0022:\u0022@@\u0022}"}"#, "assignment"),
        (r#"{"u":"\u003cpassword\u003e@@\u003c/password\u003e"}"#, "assignment"),
        (r#"{"u":"\u001b[31mpassword\u001b[0m=\u001b[1m@@\u001b[0m"}"#, "assignment"),
    ] {
        let masked = redacted(&text.replacen("@@", &secret, 1));
        assert_eq!(masked, text.replacen("@@", &format!("[REDACTED:{detector}]"), 1));
        assert!(parsed(&masked).is_object() && redacted(&masked) == masked);
    }
}

#[test]
fn a_colour_hides_no_secret() {
    for (text, secret, detector) in [
        ("a.ini:\x1b[01;31m\x1b[Kpassword\x1b[m\x1b[K=@@\n", fake(12), "assignment"),
        ("\x1b[34m\"token\"\x1b[0m: \x1b[32m\"@@\"\x1b[0m,", fake(12), "assignment"),
        ("é \x1b[31m@@ é", format!("ghp\x1b[m_{}", fake(36)), "github"),
    ] {
        let expected = text.replace("@@", &format!("[REDACTED:{detector}]"));
        assert_eq!(redacted(&text.replace("@@", &secret)), expected);
    }
}

#[test]
fn utf_16_that_was_read_as_bytes_hides_no_secret() {
    let wide = |text: &str| String::from_iter(text.chars().flat_map(|c| [c, '\0']));
    let masked = redacted(&wide(&format!("password={}\nport=1\n", fake(12))));
    assert_eq!(masked.replace('\0', ""), "password=[REDACTED:assignment]\nport=1\n");
    assert_eq!(redacted(&masked), masked);
    let list = redacted(&format!("A=1\0DB_PASSWORD={}\0B=2\0", fake(12)));
    assert_eq!(list, "A=1\0DB_PASSWORD=[REDACTED:assignment]\0B=2\0");
}

#[test]
fn escapes_and_colours_around_no_secret_stay() {
    for text in [
        r#"{"u":"https:\/\/example.org:8080\/a?page\u003d2\u0026by=ada@example.org"}"#,
        r#"{"u":"password\u003d${PASSWORD}","v":"caf\u00e9 \u005c"}"#,
        r"const url = /^https?:\/\/([^:]+):([^@]+)@host/;",
        "\x1b[32mtest token::parses ... ok\x1b[0m \x1b[3",
    ] {
        assert_eq!(redacted(text), text);
    }
}
