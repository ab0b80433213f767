//! The program fails unless its model answers new signals, and abstains on those of a broken sensor.

#[test]
fn it_trains_a_model_that_abstains() {
    assert!(std::process::Command::new(env!("CARGO_BIN_EXE_in_a_learner")).status().unwrap().success());
}
