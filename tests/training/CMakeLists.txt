nearbound_test(training_test
  SOURCES gate_test.cc gradient_test.cc measures_test.cc scene.cc train_test.cc
  LIBRARIES nearbound_training)
