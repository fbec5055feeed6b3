find_package(PostgreSQL REQUIRED)
find_package(SQLite3 REQUIRED)

# Some columns hold encoded messages. A header that names one can be included
# only by a target that links the API itself.
nearbound_library(nearbound_store
  SOURCES collections.cc connection.cc graph_cache.cc hashed_model.cc items.cc jobs.cc
          judgements.cc model_records.cc models.cc postgres.cc records.cc requests.cc
          schema.cc sqlite.cc store.cc sweep.cc
  PUBLIC nearbound_base nearbound_metric
  PRIVATE nearbound_proto nearbound_runtime PostgreSQL::PostgreSQL SQLite::SQLite3)
