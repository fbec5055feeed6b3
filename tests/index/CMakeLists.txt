find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(faiss CONFIG REQUIRED)

nearbound_test(index_test
  SOURCES codec_test.cc dot_test.cc filter_test.cc graph_test.cc group_test.cc index_test.cc
          recall_test.cc search_test.cc segment_test.cc text_test.cc twin.cc
  LIBRARIES nearbound_index faiss OpenMP::OpenMP_CXX)
