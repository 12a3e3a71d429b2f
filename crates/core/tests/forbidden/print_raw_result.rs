use writgate_core::*;

fn show(raw: RawResult) -> String {
    format!("{raw:?}")
}

fn main() {}
