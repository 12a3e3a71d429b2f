#[test]
fn misuse_of_a_proof_does_not_compile() {
    trybuild::TestCases::new().compile_fail("tests/forbidden/*.rs");
}
