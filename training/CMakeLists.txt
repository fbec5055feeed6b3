find_package(Eigen3 CONFIG REQUIRED)

nearbound_library(nearbound_training
  SOURCES all_pairs.cc batches.cc calibrate.cc decompositions.cc estimate.cc evaluate.cc features.cc
          fit.cc gate.cc groups.cc links.cc losses.cc matrix.cc neighbors.cc network.cc options.cc
          rank_regression.cc ranking.cc recipes.cc referee.cc relevance.cc selection.cc starts.cc
          suggest.cc supervision.cc train.cc vector_math.cc
  PUBLIC nearbound_metric
  PRIVATE Eigen3::Eigen highway)
