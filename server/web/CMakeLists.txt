find_file(NEARBOUND_CHART_JS chart.min.js PATHS /usr/share/javascript/chart.js REQUIRED
  DOC "Chart.js 3 as one script (Debian: libjs-chart.js)")

set(root ${CMAKE_CURRENT_SOURCE_DIR}/static)
file(GLOB_RECURSE files RELATIVE ${root} CONFIGURE_DEPENDS
  ${root}/*.css ${root}/*.html ${root}/*.js ${root}/*.svg)
list(TRANSFORM files PREPEND ${root}/ OUTPUT_VARIABLE sources)

add_custom_command(OUTPUT assets.cc
  COMMAND ${CMAKE_COMMAND} -DROOT=${root} "-DFILES=${files}" -DCHART_JS=${NEARBOUND_CHART_JS}
    -DOUTPUT=assets.cc -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake
  DEPENDS embed.cmake ${sources} ${NEARBOUND_CHART_JS}
  VERBATIM)

nearbound_library(nearbound_web SOURCES ${CMAKE_CURRENT_BINARY_DIR}/assets.cc)
