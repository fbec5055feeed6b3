# The Python files here test the real program, and test_store_contract.py runs
# the store's tests again on PostgreSQL.
nearbound_test(server_test
  SOURCES clustering_test.cc codecs_test.cc concurrency_test.cc engine_test.cc parts_test.cc store_test.cc
  LIBRARIES nearbound_server nearbound_engine nearbound_proto)
