find_package(PostgreSQL REQUIRED)
find_package(SQLite3 REQUIRED)

# Some columns hold encoded messages. A header that names one can be included
# only by a target that links the API itself.
nearbound_library(nearbound_store
  SOURCES aliases.cc collections.cc connection.cc connection_pool.cc disk_reserve.cc feedback.cc fields.cc
          duplicates.cc graph_cache.cc
          hashed_model.cc items.cc job_records.cc jobs.cc judgement_records.cc judgements.cc
          model_records.cc models.cc postgres.cc postgres_session.cc records.cc requests.cc
          schema.cc sqlite.cc sqlite_connection.cc sqlite_vfs.cc store.cc sweep.cc validation.cc
          text.cc trials.cc void_judgements.cc write_queue.cc
          operations/collections.cc operations/handover.cc operations/items.cc operations/jobs.cc
          operations/judgements.cc operations/models.cc operations/mutation.cc
          operations/updates.cc
  PUBLIC nearbound_base nearbound_metric
  PRIVATE nearbound_proto nearbound_runtime PostgreSQL::PostgreSQL SQLite::SQLite3)
