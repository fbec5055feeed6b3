nearbound_library(nearbound_engine
  SOURCES admission.cc aliases.cc catalog.cc challenger.cc follower.cc item_room.cc live_index.cc recent_cache.cc
          model_switch.cc preview.cc runtime.cc saved_graphs.cc scheduler.cc segment_area.cc
          standby.cc upkeep.cc
  PUBLIC nearbound_index nearbound_runtime nearbound_store)
