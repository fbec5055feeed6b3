nearbound_test(training_test
  SOURCES gradient_test.cc measures_test.cc scene.cc train_test.cc
  LIBRARIES nearbound_training)
