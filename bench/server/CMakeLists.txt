foreach(program call_bench write_bench)
  add_executable(${program} ${program}.cc)
  target_link_libraries(${program} PRIVATE bench_support nearbound_client)
endforeach()
