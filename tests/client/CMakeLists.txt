if(TARGET nearbound_server)
  nearbound_test(client_test SOURCES client_test.cc LIBRARIES nearbound_client nearbound_server)
endif()
