use writgate_core::*;

fn peek(raw: RawResult) -> Result<Payload, Fault> {
    raw.result
}

fn main() {}
