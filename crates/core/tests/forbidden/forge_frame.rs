use writgate_core::*;

fn forge(mut real: Frame) -> Frame {
    real.shown = Filtered::default();
    real
}

fn main() {}
