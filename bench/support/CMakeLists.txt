nearbound_library(bench_support SOURCES matrix.cc PUBLIC nearbound_base)
