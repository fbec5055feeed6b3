foreach(folder support index server training)
  add_subdirectory(${folder})
endforeach()
