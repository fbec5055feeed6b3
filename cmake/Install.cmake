# `cmake --install` and CPack. The component `runtime` is the program, and `dev`
# is the C++ client, which find_package(nearbound) gives as nearbound::client.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

install(TARGETS nearbound COMPONENT runtime)
install(DIRECTORY docs/ TYPE DOC COMPONENT runtime)

set(include_dir ${CMAKE_INSTALL_INCLUDEDIR}/nearbound)
set(config_dir ${CMAKE_INSTALL_LIBDIR}/cmake/nearbound)

set_target_properties(nearbound_client PROPERTIES EXPORT_NAME client)
set_target_properties(nearbound_proto PROPERTIES EXPORT_NAME proto)
# So that users can link them into shared libraries.
set_target_properties(nearbound_client nearbound_proto PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_compile_features(nearbound_client INTERFACE cxx_std_17)
install(TARGETS nearbound_client nearbound_proto EXPORT nearbound COMPONENT dev
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR} ${include_dir})
install(FILES client/client.h client/options.h DESTINATION ${include_dir}/client COMPONENT dev)
install(DIRECTORY proto/nearbound/v1 ${PROJECT_BINARY_DIR}/proto/nearbound/v1
  DESTINATION ${include_dir} COMPONENT dev
  FILES_MATCHING PATTERN *.proto PATTERN *.pb.h)

install(EXPORT nearbound NAMESPACE nearbound:: FILE nearbound-targets.cmake
  DESTINATION ${config_dir} COMPONENT dev)
write_basic_package_version_file(nearbound-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/nearbound-config.cmake ${PROJECT_BINARY_DIR}/nearbound-config-version.cmake
  DESTINATION ${config_dir} COMPONENT dev)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The Nearbound project")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_RUNTIME_PACKAGE_NAME nearbound)
set(CPACK_DEBIAN_RUNTIME_PACKAGE_SECTION database)
set(CPACK_DEBIAN_RUNTIME_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_RUNTIME_DESCRIPTION "The server, its web console and its command line.")
set(CPACK_DEBIAN_DEV_PACKAGE_NAME libnearbound-dev)
set(CPACK_DEBIAN_DEV_PACKAGE_SECTION libdevel)
# gRPC's CMake package refuses to load without its plug-ins.
set(CPACK_DEBIAN_DEV_PACKAGE_DEPENDS "libabsl-dev, libgrpc++-dev, libprotobuf-dev, protobuf-compiler-grpc")
set(CPACK_DEBIAN_DEV_DESCRIPTION "The C++ client and the .proto files of the API.")
include(CPack)
