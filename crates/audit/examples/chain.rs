//! Builds a hash chain over plain bytes, signs its head, tampers with it and verifies it.

#![expect(clippy::print_stdout, reason = "an example prints")]

use writgate_audit::{
    Chain, Checkpoint, FindingKind, Head, Link, PublicKey, Signer, SigningKey, Verifier,
};

/// Storage is the caller's business. Here it is a vector.
type Records = Vec<(Head, &'static [u8])>;

fn write(bodies: &[&'static [u8]]) -> Records {
    let mut chain = Chain::new("till");
    bodies.iter().map(|body| (chain.append(0, "sale", body), *body)).collect()
}

fn verify(what: &str, records: &Records, signed: &Checkpoint, key: PublicKey) -> Vec<FindingKind> {
    let mut verifier = Verifier::new([key]);
    for head in verifier.checkpoint(signed.line().as_bytes()) {
        let stored = records.iter().find(|(stored, _)| stored.seq == head.seq);
        verifier.head(&head, stored.map(|(stored, _)| stored.hash));
    }
    for (Head { chain, seq, hash }, body) in records {
        verifier.record(&Link { chain, seq: *seq, at: 0, kind: "sale", body }, hash);
    }
    let report = verifier.finish();
    println!("{what}: {}", report.shown());
    report.findings.iter().for_each(|finding| println!("  {finding}"));
    report.findings.iter().map(|finding| finding.kind).collect()
}

fn main() {
    // A real seed is random and secret.
    let key = SigningKey::from_seed(&[7; 32]);
    let honest = write(&[b"3 pears", b"40 plums", b"1 fig"]);
    let heads = honest.last().map(|(head, _)| head.clone()).into_iter().collect();
    let signed = Signer::new(key.clone(), "shop").sign(None, 0, heads);
    let check = |what, records: &Records| verify(what, records, &signed, key.public());

    assert_eq!(check("Untouched", &honest), []);

    let mut edited = honest.clone();
    if let Some((_, body)) = edited.get_mut(1) {
        *body = b"4 plums";
    }
    assert_eq!(check("Edited", &edited), [FindingKind::EditedRecord]);

    let cut = write(&[b"3 pears", b"40 plums"]);
    assert_eq!(check("Cut", &cut), [FindingKind::CutTail]);

    let rewritten = write(&[b"3 pears", b"4 plums", b"1 fig"]);
    assert_eq!(check("Rewritten", &rewritten), [FindingKind::RewrittenChain]);
}
