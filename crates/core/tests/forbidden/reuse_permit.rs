use writgate_core::*;

async fn both(judged: Box<dyn Prepared>, other: Box<dyn Prepared>, permit: Permit<'_>) {
    drop(judged.execute(permit).await);
    drop(other.execute(permit).await);
}

fn main() {}
