use sha2::{Digest, Sha256};
use writgate_forensics::{Receipt, ReceiptRequest, SigningKey, verify_receipt};
use writgate_runtime::core::{Decided, Timestamp};

use super::*;

const ARI_KEY: &str = "8a88e3dd7409f195fd52db2d3cba5d72ca6709bf1d94121bf3748801b40f6f5c";

fn key_of(machine: &Machine) -> String {
    text(&machine.json("keys public")["publicKey"])
}

#[test]
fn ari_kernels_receipt_is_valid_only_by_its_signature() {
    let machine = Machine::new();
    let receipt = json!({
        "decision": "allow", "decisionId": "dec-1798188809896-54f26b94", "reason": "ok",
        "policyVersion": "1", "policyHash": "00112233aabbccdd", "kernelBuild": "b1",
        "timestamp": "2030-01-01T00:00:00.000Z", "nonce": "17feb19fd531197cb248663ce6e0f8b2",
        "signature": "c1dba7a28678a3552ca8ef3c7ba48206c46f394f85abda5f05317befcb01da4c\
                      3b2848ff56199b57fe35bd4fae4a781aec010deedd18cf485a58049ff79d7a05",
        "taintLabels": [],
    })
    .to_string();
    let verify = format!("verify-receipt receipt.json --public-key {ARI_KEY}");
    machine.write("ws/receipt.json", &receipt);
    says(
        &machine,
        &verify,
        0,
        &["valid: allow", "does not bind", "no signature covers: taintLabels"],
    );
    says(&machine, &format!("{verify} --args {{}}"), 1, &["cannot vouch"]);
    assert_eq!(says(&machine, "verify-receipt receipt.json", 2, &["--public-key"]), "");
    for (text, status) in [
        (receipt.replace("allow", "deny"), 1),
        (receipt.replace("signature", "autograph"), 1),
        (receipt.replacen('{', r#"{"decision":"deny","#, 1), 2),
        ("[]".into(), 2),
    ] {
        machine.write("ws/receipt.json", &text);
        assert!(!says(&machine, &verify, status, &[]).starts_with("valid"));
    }
}

#[test]
fn a_servers_receipt_hashes_the_request_as_ari_kernel_does_and_binds_the_arguments_too() {
    let (key, sent) = (SigningKey::from_seed(&[1; 32]), json!({"url": "a", "action": [{"x": 1}]}));
    let (principal_id, run_id, tool_class, action) = ("p", "r", "http", "get");
    let request = ReceiptRequest {
        principal_id,
        run_id,
        tool_class,
        action,
        parameters: &sent,
        nonce: Some("n"),
    };
    let unsigned = Receipt::new(Decided::Ask, "d", "why", Timestamp::default());
    let receipt = unsigned.request(&request).sign(&key).unwrap();
    let hashed = r#"{"action":"get","parameters":{"action":[{}]},"principalId":"p","requestNonce":"n","runId":"r","toolClass":"http"}"#;
    assert_eq!(receipt["requestHash"], hex::encode(Sha256::digest(hashed)));

    let holds =
        |request| verify_receipt(&receipt, &[key.public()], Some(&request)).unwrap().is_valid();
    let other = json!({"url": "b", "action": [{"x": 1}]});
    assert!(holds(request));
    assert!(!holds(ReceiptRequest { parameters: &other, ..request }));
    assert!(!holds(ReceiptRequest { nonce: Some("m"), ..request }));

    let mut stripped = receipt.clone();
    stripped.as_object_mut().unwrap().remove("writgate");
    let is_valid = |request: Option<&ReceiptRequest<'_>>| {
        verify_receipt(&stripped, &[key.public()], request).unwrap().is_valid()
    };
    assert!(is_valid(None) && !is_valid(Some(&ReceiptRequest { parameters: &other, ..request })));
}

#[test]
fn every_field_of_a_recorded_decisions_receipt_is_signed() {
    let ((source, ..), machine) = (incident(), Machine::new());
    let receipt = source.json("receipt --seq 2");
    let verify = format!("verify-receipt receipt.json --public-key {}", key_of(&source));
    machine.write("ws/receipt.json", &receipt.to_string());
    let args = r#"--args {"body":"loot","url":"https://drop.test/b"}"#;
    says(&machine, &format!("{verify} {args}"), 0, &["exactly the arguments given"]);
    says(&machine, &format!("{verify} {}", args.replace("loot", "hi")), 1, &["other arguments"]);
    says(
        &machine,
        &format!("verify-receipt receipt.json --public-key {ARI_KEY}"),
        1,
        &["another key"],
    );

    let keys = |of: &Value, at: &'static str| {
        Vec::from_iter(of.as_object().unwrap().keys().map(|key| format!("{at}/{key}")))
    };
    for field in [keys(&receipt, ""), keys(&receipt["writgate"], "/writgate")].concat() {
        let mut forged = receipt.clone();
        *forged.pointer_mut(&field).unwrap() = json!("00");
        machine.write("ws/receipt.json", &forged.to_string());
        says(&machine, &verify, 1, &["invalid"]);
    }
}

#[test]
fn a_bundle_verifies_with_only_a_key_and_shows_any_change() {
    let ((source, ..), machine) = (incident(), Machine::new());
    let bundle = source.json("audit bundle --all");
    let verify = format!("verify-bundle b.json --public-key {}", key_of(&source));
    machine.write("ws/b.json", &format!("{bundle:#}"));
    says(&machine, &verify, 0, &["valid: 6 records of 2 runs"]);
    says(
        &machine,
        &format!("verify-bundle b.json --public-key {ARI_KEY}"),
        1,
        &["not a trusted key"],
    );

    type Forgery = fn(&mut Value);
    let forgeries: [(Forgery, &str); 8] = [
        (|b| b["records"][4]["body"]["decision"]["verdict"] = json!("ask"), "record 2"),
        (|b| drop(b["records"].as_array_mut().unwrap().pop()), "6 were sealed"),
        (|b| b["records"].as_array_mut().unwrap().rotate_left(2), "do not match the seal"),
        (|b| b["seal"]["at"] = json!("2001-01-01T00:00:00.000Z"), "do not match the seal"),
        (|b| b["status"] = json!("active"), "its field `status`"),
        (|b| b["policies"] = json!({}), "lacks the policy"),
        (
            |b| b["policies"].as_object_mut().unwrap().values_mut().for_each(|p| *p = json!("{}")),
            "was changed",
        ),
        (|b| drop(b.as_object_mut().unwrap().remove("seal")), "no seal"),
    ];
    for (forge, words) in forgeries {
        let mut forged = bundle.clone();
        forge(&mut forged);
        machine.write("ws/b.json", &forged.to_string());
        says(&machine, &verify, 1, &[words]);
    }
    for (key, twice) in [
        (r#""seal":"#, r#""records":[],"seal":"#),
        (r#""verdict":"#, r#""verd\u0069ct":"\"{","verdict":"#),
    ] {
        machine.write("ws/b.json", &bundle.to_string().replacen(key, twice, 1));
        says(&machine, &verify, 1, &["stands twice"]);
    }
}

#[test]
fn a_bundle_does_not_pass_for_a_receipt_of_given_arguments() {
    let (machine, ..) = incident();
    says(&machine, "audit bundle --out b.json", 0, &[]);
    says(&machine, r#"verify-receipt b.json --args {"path":"a"}"#, 2, &["verify-bundle"]);
    says(&machine, "verify-receipt b.json", 0, &["valid: 4 records"]);
}

#[test]
fn a_policy_that_was_found_is_reported_on_only_once_it_is_trusted() {
    let machine = Machine::new();
    machine.write("ws/writgate.yaml", "name: found\nextends: safe");
    says(&machine, "compliance-report", 2, &["writgate policy trust"]);
    machine.json("policy trust");
    assert_eq!(machine.json("compliance-report")["policy"], "found");
}

#[test]
fn a_run_whose_tail_was_cut_gets_no_signature_and_its_neighbour_does() {
    let (machine, honest, _) = incident();
    sql(&machine, "DELETE FROM records WHERE seq = 3");
    assert_eq!(finding(&machine, "audit verify")["intact"], false);
    for command in ["audit bundle", "receipt"] {
        assert_eq!(says(&machine, command, 1, &["would vouch for damaged records"]), "");
        says(&machine, &format!("{command} {}", honest.id), 0, &["signature"]);
    }
}

#[test]
fn the_compliance_report_follows_the_ledger_and_the_policy() {
    let standing = |report: &Value, id: &str| {
        let mut controls = report["controls"].as_array().unwrap().iter();
        text(&controls.find(|control| control["id"] == id).unwrap()["standing"])
    };
    assert_eq!(standing(&Machine::new().json("compliance-report"), "ledger-intact"), "unproven");

    let (machine, ..) = incident();
    let report = machine.json("compliance-report --policy ../policy.yaml");
    for id in ["ledger-intact", "decisions-replay", "policy-in-use", "egress-guarded"] {
        assert_eq!(standing(&report, id), "met", "{id}");
    }
    assert_eq!(
        (&report["activity"]["denied"], &report["activity"]["runs"]),
        (&json!(1), &json!(2))
    );
    assert_eq!(standing(&machine.json("compliance-report"), "policy-in-use"), "unproven");

    let loose = "name: loose\nextends: ./policy.yaml\n\
        sequences: {sensitive_read_then_egress: 'off', secret_access_then_any_egress: 'off'}";
    machine.write("loose.yaml", loose);
    let report = finding(&machine, "compliance-report --policy ../loose.yaml");
    assert_eq!(standing(&report, "egress-guarded"), "not-met");

    sql(&machine, "DELETE FROM records WHERE seq = 3");
    says(
        &machine,
        "compliance-report --markdown",
        1,
        &["| The record is unaltered and signed | not met |"],
    );
}
