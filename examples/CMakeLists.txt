# The examples against an installed perftally:
#   cmake -S examples -B build/examples -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build/examples
cmake_minimum_required(VERSION 3.16)
project(perftally-examples C CXX)

find_package(perftally 0.1 REQUIRED)

foreach(name capacity count passes regions)
  add_executable(${name} ${name}.c)
  target_link_libraries(${name} perftally::perftally)
endforeach()

add_executable(count-static count.c)
target_link_libraries(count-static perftally::static)

add_executable(scopes-static scopes.cpp)
target_link_libraries(scopes-static perftally::static)

find_package(benchmark QUIET)
if(benchmark_FOUND)
  add_executable(sort-benchmark benchmark.cpp)
  target_link_libraries(sort-benchmark perftally::perftally benchmark::benchmark)
endif()
