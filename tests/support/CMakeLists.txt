nearbound_library(test_support
  SOURCES support.cc
  PUBLIC nearbound_base GTest::gmock
  PRIVATE highway)
