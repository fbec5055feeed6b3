find_package(Eigen3 CONFIG REQUIRED)

nearbound_library(nearbound_training
  SOURCES decompositions.cc discriminant.cc groups.cc matrix.cc neighbors.cc options.cc supervision.cc
          train.cc vector_math.cc
          clicks/click_model.cc clicks/favorites.cc clicks/interpret.cc clicks/skipped.cc
          feedback/disagreement.cc feedback/sequential_test.cc feedback/suggest.cc
          fit/all_pairs.cc fit/batches.cc fit/features.cc fit/fit.cc fit/localize.cc fit/losses.cc
          fit/network.cc fit/starts.cc
          gate/calibrate.cc gate/chains.cc gate/estimate.cc gate/evaluate.cc gate/evaluator.cc
          gate/gate.cc gate/logistic.cc gate/pool.cc gate/queries_only.cc gate/ranking.cc gate/relevance.cc
          gate/score_models.cc gate/test_set.cc
          matching/pair_regression.cc
          select/keywords.cc select/recipes.cc select/selection.cc
  PUBLIC nearbound_metric Eigen3::Eigen
  PRIVATE highway)
