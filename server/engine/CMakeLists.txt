nearbound_library(nearbound_engine
  SOURCES catalog.cc collection.cc follower.cc metadata_cache.cc runtime.cc
  PUBLIC nearbound_index nearbound_runtime nearbound_store)
