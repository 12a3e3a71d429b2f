use writgate_core::*;

fn forge<'a>(gate: &'a Gate, real: Permit<'a>) -> Permit<'a> {
    Permit { gate, ..real }
}

fn main() {}
