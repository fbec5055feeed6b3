nearbound_library(nearbound_metric
  SOURCES calibration.cc distance.cc matrix_product.cc model.cc model_file.cc
  PUBLIC nearbound_base
  PRIVATE highway nlohmann_json::nlohmann_json)
