nearbound_test(training_test
  SOURCES clicks_test.cc dot_test.cc embeddings_test.cc gate_test.cc gradient_test.cc measures_test.cc scene.cc
          pair_regression_test.cc train_test.cc trial_test.cc
  LIBRARIES nearbound_training)
