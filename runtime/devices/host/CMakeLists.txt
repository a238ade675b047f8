# Linked statically, so that a build still runs where Boost is another version or absent.
set(Boost_USE_STATIC_LIBS ON)
find_package(Boost CONFIG REQUIRED COMPONENTS context)

add_library(gemmsmith_host STATIC
  call_memory.cpp compiler.cpp factors.cpp fault.cpp fibre.cpp global_memory.cpp host_device.cpp instructions.cpp
  machine.cpp matrix_cores.cpp mbarrier.cpp memory.cpp mma.cpp prebuilt.cpp shared_memory.cpp sync.cpp tensor_map.cpp
  tma.cpp wgmma.cpp)
target_link_libraries(gemmsmith_host PUBLIC gemmsmith_generator PRIVATE Boost::context Threads::Threads)
