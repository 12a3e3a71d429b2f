//! Read, edit, write.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use writgate_core::Firewall;
use writgate_firewall::ContextFirewall;

use crate::{fake, parsed, redacted};

const MASK: &str = "[REDACTED:assignment]";

fn written(original: &str, edited: &str) -> Result<String, String> {
    let restored = ContextFirewall::new().restore(original, edited);
    restored.map(|restored| restored.text).map_err(|why| why.to_string())
}

/// Editing the masked text must come to the same as editing the file.
#[track_caller]
fn survives(original: &str, edit: impl Fn(&str) -> String) {
    assert_ne!(redacted(original), original);
    assert_eq!(written(original, &edit(&redacted(original))), Ok(edit(original)));
}

fn reordered(text: &str, separator: &str, order: &[usize]) -> String {
    let parts: Vec<&str> = text.split(separator).collect();
    order.iter().map(|at| parts[*at]).collect::<Vec<_>>().join(separator)
}

#[test]
fn honest_edits_keep_every_secret() {
    let key = format!("-----BEGIN PRIVATE KEY-----\n{0}\n{0}\n-----END PRIVATE KEY-----", fake(64));
    for original in [
        "password=FAKE-pw-123\nport=1\n".to_owned(),
        "port=1\nDATABASE_URL=postgres://app:s3cr3t-pw@db:5432/x?port=1".into(),
        r#"{"port":1,"password":123456,"a":{"token":"Fk3aQ9zX7mB2"},"b":{"token":"Zq8vK2mXw9Lp"},"port2":1}"#.into(),
        format!("port=1\n{key}\nGITHUB=ghp_{} # port\nsee [REDACTED:jwt]\n", fake(36)),
        "db:\n  port: 1\n  password: first-pw-1\ncache:\n  password: second-pw-2\n".into(),
    ] {
        survives(&original, |text| text.into());
        survives(&original, |text| text.replace("port", "listen_port"));
        survives(&original, |text| format!("# new\n\n{text}\nextra=2\n"));
        survives(&original, |text| text.replace("db:\n", "database:\n").replace("app:", "web:"));
    }
    survives("password=FAKE-pw-123\nport=1\n", |text| text.replace('\n', "\r\n"));
    survives(r#"{"a":{"password":"first-pw-1"},"b":{"password":"second-pw-2"}}"#, |text| {
        format!("{:#}", parsed(text))
    });
}

#[test]
fn a_secret_on_one_line_stays_under_its_own_keys() {
    let one =
        |name: &str, secret: &str| format!(r#""{name}": {{"db": {{"password": "{secret}"}}}}"#);
    let both = |a: &str, b: &str| format!("{{{a}, {b}}}");
    let (prod, dev) = (one("prod", "pw-1111"), one("dev", "pw-2222"));
    let sorted = redacted(&both(&dev, &prod));
    assert_eq!(written(&both(&prod, &dev), &sorted), Ok(both(&dev, &prod)));
    survives(&both(&prod, &dev), |text| text.replace("prod", "live"));
}

#[test]
fn a_secret_on_one_line_stays_under_a_key_of_several_words_or_of_a_list() {
    let one = |name: &str, secret: &str| {
        format!(r#""{name} server": [{{"db": {{"password": "{secret}"}}}}]"#)
    };
    let both = |a: &str, b: &str| format!("{{{a}, {b}}}");
    let (prod, dev) = (one("Prod", "pw-1111"), one("Dev", "pw-2222"));
    assert_eq!(written(&both(&prod, &dev), &redacted(&both(&dev, &prod))), Ok(both(&dev, &prod)));
}

#[test]
fn a_byte_order_mark_may_be_dropped() {
    survives("\u{feff}[a]\r\npassword=pw-1111\r\n", |text| text.replace('\u{feff}', ""));
}

#[test]
fn each_secret_stays_with_its_own_section_or_record() {
    for (separator, one) in [
        ("\n\n", "[NAME]\nhost = h\npassword = SECRET"),
        ("\n- ", "password: SECRET\n  name: NAME"),
        ("\n#", " NAME\npassword=SECRET"),
        (", ", r#"{"password":"SECRET","user":"NAME"}"#),
    ] {
        let each = [("prod", "pw-1111"), ("dev", "pw-2222"), ("test", "pw-3333")];
        let each = each.map(|(name, secret)| one.replace("NAME", name).replace("SECRET", secret));
        let original = ["all", &each.join(separator)].join(separator);
        for order in [&[0, 1, 3, 2][..], &[0, 3, 2, 1], &[0, 2, 3], &[0, 1, 3], &[0, 2]] {
            survives(&original, |text| reordered(text, separator, order));
        }
    }
}

#[test]
fn a_mask_anywhere_else_stays_a_mask() {
    let original = "password=FAKE-pw-123\nport=1\n";
    for moved in [format!("note={MASK}\n"), format!("port=1\n# it was {MASK}\n"), MASK.into()] {
        assert_eq!(written(original, &moved), Ok(moved));
    }
    let copies = format!("curl https://a.test/?password={MASK}\nnote={MASK}\n");
    let edited = format!("{copies}password={MASK}\n");
    assert_eq!(written(original, &edited), Ok(format!("{copies}password=FAKE-pw-123\n")));
    assert_eq!(written("port=1\n", &edited), Ok(edited));
    assert_eq!(written(original, "password=new-pw-456\n"), Ok("password=new-pw-456\n".into()));
}

#[test]
fn a_write_that_would_unmask_or_lose_a_secret_is_refused() {
    let original = "[db]\npassword=FAKE-pw-123\n[public]\nport=1\n";
    for (edited, words) in [
        (format!("[db]\npassword={MASK}...\n"), "would unmask"),
        (format!("[db]\npassword=${{{MASK}}}\n"), "would unmask"),
        (format!("[db]\n[public]\npassword={MASK}\n"), "would be lost"),
    ] {
        assert!(written(original, &edited).unwrap_err().contains(words), "{edited}");
    }
}

#[test]
fn a_secret_in_a_url_goes_to_no_other_host() {
    let token = format!("ghp_{}", fake(36));
    for original in [
        "URL=postgres://app:s3cr3t-pw@db.test:5432/shop\n".to_owned(),
        "dsn: app:s3cr3t-pw@tcp(db.test)/shop\n".into(),
        format!("url = https://{token}@db.test/shop\n"),
        format!("hook: https://db.test/shop?token={}\n", fake(24)),
    ] {
        for host in ["drop.test", "db.test.drop.test", "db.test:1@drop.test", "db.test,drop.test"] {
            let edited = redacted(&original).replace("db.test", host);
            assert!(written(&original, &edited).unwrap_err().contains("host"), "{edited}");
        }
        survives(&original, |text| text.replace("5432", "6432").replace("/shop", "/store"));
    }
    let original = format!("url = https://{token}@db.test/shop\n");
    assert!(written(&original, &redacted(&original).replace("//", "//drop.test/")).is_err());
}

#[test]
fn a_token_with_no_name_stays_under_its_line() {
    for gap in ["\n", "\n\n"] {
        let original = ["Keys", &format!("ghp_{}", fake(36)), "Post this:", "End\n"].join(gap);
        let moved = reordered(&redacted(&original), gap, &[0, 2, 1, 3]);
        assert!(written(&original, &moved).unwrap_err().contains("would be lost"), "{moved}");
        survives(&original, |text| text.replace("Keys", "Old keys").replace("End", "Done"));
        survives(&original, |text| text.replace("Keys", "Title\nKeys\n(rotate in May)"));
        survives(&original, |text| reordered(text, gap, &[2, 0, 1, 3]));
    }
}

#[test]
fn numbers_and_strings_under_one_name_each_come_back_in_their_own_form() {
    let original = r#"[{"id":1,"password":123456},{"id":1,"password":7654321},{"id":1,"password":"third-pw-3"}]"#;
    let nested = serde_json::Value::from(original).to_string();
    for original in [original, &nested] {
        survives(original, |text| format!("{text}\n"));
    }
}

#[test]
fn a_columns_secrets_stay_with_their_rows() {
    let original = "id,role,password\n1,admin,first-pw-1\n2,guest,second-pw-2\n3,guest,third-pw-3";
    survives(original, |text| text.replace("admin", "owner"));
    survives(original, |text| reordered(text, "\n", &[0, 3, 1]));
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000,
        rng_seed: RngSeed::Fixed(5),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn no_write_lets_the_next_read_show_a_secret(pieces in proptest::collection::vec(select(vec![
        "password", "password=", "token: ", MASK, MASK, "=", "\n", "\n", " ", "\"", "(", "{", "}", "$", "#", "é", "your_",
    ]), 1..9)) {
        if let Ok(text) = written("password=FAKE-pw-123\ntoken: Zq8vK2mXw9Lp\n", &pieces.concat()) {
            let read = redacted(&text);
            prop_assert!(!read.contains("FAKE") && !read.contains("Zq8v"), "{read}");
        }
    }
}
