use writgate_core::*;

fn forge() -> Frame {
    let _: &dyn Fn(Frame) -> Frame = &|real| real.clone();
    Frame::default()
}

fn main() {}
