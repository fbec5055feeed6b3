nearbound_test(metric_test SOURCES distance_test.cc model_test.cc LIBRARIES nearbound_metric)
