use writgate_core::*;

async fn twice(authorized: Authorized<'_>) {
    drop(authorized.execute().await);
    drop(authorized.execute().await);
}

fn main() {}
