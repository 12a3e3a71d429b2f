use proptest::prelude::*;
use serde::Deserialize;
use serde_json::{Value, json};
use writgate_policy_engine::yaml::{Shape, Tree, from_document};
use writgate_policy_engine::{Document, Policy};

use crate::index::seeded;
use crate::run::places;

#[derive(Debug, PartialEq, Deserialize)]
struct Job {
    name: String,
    #[serde(default)]
    tags: Vec<String>,
    fatal: Option<bool>,
    kind: Option<Kind>,
    retries: Option<u8>,
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Daily,
    Weekly,
}

fn document(text: impl Into<Vec<u8>>) -> Document {
    Document::new("j.yaml", text.into())
}

#[test]
fn ordinary_forms_take_the_type_that_is_asked_for() {
    let text =
        "- &a {x-note: 1, name: 1.10, tags: no, fatal: off, kind: Daily}\n- {<<: *a, kind: weekly}";
    let job = |kind| Job {
        name: "1.10".into(),
        tags: vec!["no".into()],
        fatal: Some(false),
        kind,
        retries: None,
    };
    let jobs = from_document::<Vec<Job>>(&document(text)).unwrap();
    assert_eq!(jobs, [job(Some(Kind::Daily)), job(Some(Kind::Weekly))]);

    let free = from_document::<Value>(&document("[1, -2.5, '3', no, true, ~, 0x10, 1.2.3, a b]"));
    assert_eq!(free.unwrap(), json!([1, -2.5, "3", "no", true, null, 16, "1.2.3", "a b"]));
    let wide = from_document::<Value>(&document("123456789012345678901234567890")).unwrap();
    assert_eq!(wide.to_string(), "123456789012345678901234567890");
}

#[test]
fn the_shape_can_be_seen_first() {
    let tree = Tree::parse(&document("name: a\njobs: [{name: b}]")).unwrap();
    assert_eq!((tree.shape(), tree.keys().collect()), (Shape::Map, vec!["name", "jobs"]));
    let job = tree.get("jobs").unwrap().items().next().unwrap();
    assert_eq!(job.deserialize::<Job>().unwrap().name, "b");
    assert_eq!(job.mistake("no such job", None).to_string(), "j.yaml:2:8: no such job");
}

#[test]
fn typed_mistakes_are_located() {
    let error = |text: &[u8]| from_document::<Job>(&document(text)).unwrap_err().to_string();
    assert_eq!(
        error(b"name: a\ntgas: []\nkind: dayly"),
        "j.yaml:2:1: unknown key `tgas`; did you mean `tags`?
j.yaml:3:7: unknown word `dayly`; did you mean `daily`?"
    );
    assert_eq!(error(b"tags: a"), "j.yaml:1:1: the key `name` is missing");
    assert!(error(b"name: a\nretries: 300").starts_with("j.yaml:2:10: invalid value"));
    assert!(error(b"name: caf\xE9").starts_with("j.yaml:1:10: this is not UTF-8 or UTF-16 text"));
}

#[test]
fn limits_refuse_quickly() {
    let level = |n: u32| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9));
    let wide = format!("a0: &a0 x\n{}", (1..12).map(level).collect::<String>());
    let link = |n: u32| format!("a{n}: &a{n} [*a{}]\n", n - 1);
    let tall = format!("a0: &a0 x\n{}", (1..100).map(link).collect::<String>());
    for (text, expected) in [
        (wide, "aliases stand for more than 250000 values"),
        (tall, "nest more than 64 deep"),
        ("- ".repeat(100_000), "nest more than 64 deep"),
        ("&a [*a]".into(), "inside its own anchor"),
        (" ".repeat(Document::MAX_BYTES + 1), "larger than 16 MiB"),
    ] {
        let error = Tree::parse(&document(text)).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn a_damaged_policy_loads_or_points_into_its_text(
        edits in prop::collection::vec((0..900_usize, prop::sample::select(&b"\0\t\n\r \"#&'*,-:<>[\\]{|}!?a\xC3"[..])), 1..5),
    ) {
        let mut bytes = include_bytes!("../samples/repo-agent.yaml").to_vec();
        edits.into_iter().for_each(|(at, byte)| bytes[at] = byte);
        let mut no_files = |_: &str, _: &str| Err(std::io::ErrorKind::NotFound.into());
        for mistake in Policy::load(document(bytes), &places(), &mut no_files).err().into_iter().flatten() {
            prop_assert!(mistake.text().get(mistake.span()).is_some_and(|at| !at.contains('\n')));
            prop_assert!(!mistake.to_string().contains(char::is_control));
        }
    }
}
