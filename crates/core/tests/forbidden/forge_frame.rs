use writgate_core::*;

fn forge(real: Frame) -> Frame {
    Frame { result: Ok("unfiltered".into()), ..real }
}

fn main() {}
