use writgate_core::*;

fn keep(permit: Permit<'_>, later: &mut Vec<Permit<'static>>) {
    later.push(permit);
}

fn main() {}
