nearbound_test(base_test SOURCES workers_test.cc LIBRARIES nearbound_base)
