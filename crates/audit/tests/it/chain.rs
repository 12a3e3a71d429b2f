use sha2::{Digest, Sha256};
use writgate_audit::{
    AuditError, Chain, Checkpoint, FindingKind, GENESIS, Link, PublicKey, Signer, Verifier,
};

use crate::home::{assert_finds, key};

#[test]
fn the_hash_is_the_documented_one() {
    let framed: &[&[u8]] = &[
        b"writgate record 1\0",
        &[9; 32],
        b"\0\0\0\0\0\0\0\x02",
        b"\xff\xff\xff\xff\xff\xff\xff\xff",
        b"\0\0\0\0\0\0\0\x01c",
        b"\0\0\0\0\0\0\0\x02ki",
        b"\0\0\0\0\0\0\0\x03\0\xfe\n",
    ];
    let link = Link { chain: "c", seq: 2, at: -1, kind: "ki", body: b"\0\xfe\n" };
    assert_eq!(link.hash(&[9; 32])[..], Sha256::digest(framed.concat())[..]);
    let shifted = Link { chain: "ck", kind: "i", ..link };
    assert_ne!(shifted.hash(&GENESIS), link.hash(&GENESIS));
}

#[test]
fn no_byte_of_a_checkpoint_can_change() {
    let heads = vec![Chain::new("c").append(0, "k", b"")];
    let line = Signer::new(key(1), "l").sign(None, 5, heads).line().to_owned();
    let passes = |line: &[u8]| Checkpoint::parse(line).is_some_and(|read| read.is_signed());
    assert!(passes(line.as_bytes()));
    for (at, flip) in (0..line.len()).flat_map(|at| [(at, 1), (at, 32)]) {
        let mut edited = line.clone().into_bytes();
        edited[at] ^= flip;
        assert!(!passes(&edited), "{}", String::from_utf8_lossy(&edited));
    }
}

#[test]
fn public_keys_are_hex() {
    let public = key(1).public();
    assert_eq!(format!("{public}\n").parse::<PublicKey>().unwrap(), public);
    for bad in ["", "zz", &"00".repeat(32), &"ab".repeat(33)] {
        let error = bad.parse::<PublicKey>().unwrap_err();
        assert!(matches!(error, AuditError::InvalidKey));
        assert!(error.to_string().contains("64 hex digits"));
    }
    assert!(!format!("{:?}", key(1)).contains("0101"));
}

#[test]
fn findings_are_bounded_and_cannot_drive_a_terminal() {
    let mut verifier = Verifier::new([]);
    for seq in 0..1500 {
        verifier.record(&Link { chain: "\x1b[2J", seq, at: 0, kind: "", body: b"" }, &GENESIS);
    }
    let report = verifier.finish();
    assert_eq!((report.findings.len(), report.more_findings), (1000, 500));
    assert_finds(&report, FindingKind::EditedRecord, r"\u{1b}[2J, record 0");
    let json = serde_json::to_value(&report).unwrap();
    assert_eq!(json["findings"][0]["kind"], "edited_record");
    assert_eq!(json["moreFindings"], 500);
}
