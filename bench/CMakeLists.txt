foreach(folder support index training)
  add_subdirectory(${folder})
endforeach()
