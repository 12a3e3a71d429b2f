use writgate_core::*;

fn swap(mut authorized: Authorized<'_>, other: Box<dyn Prepared>) -> Authorized<'_> {
    authorized.prepared = other;
    authorized
}

fn main() {}
