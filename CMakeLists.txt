cmake_minimum_required(VERSION 3.26)
project(hedgerow LANGUAGES CXX)

option(HEDGEROW_STRICT "Make warnings errors, and check that no per-instruction-set code can leak" OFF)
option(HEDGEROW_SYSTEM_XSIMD "Use an installed xsimd 14 instead of the headers that pythran ships" OFF)
set(HEDGEROW_SANITIZE "" CACHE STRING "Sanitizers to build with, as for -fsanitize")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# Link-time optimization could carry AVX2 code into functions that run on any processor.
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)
set(CMAKE_COMPILE_WARNING_AS_ERROR ${HEDGEROW_STRICT})

find_package(Python 3.15 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 3.1 CONFIG REQUIRED)
find_package(Threads REQUIRED)

if(HEDGEROW_SYSTEM_XSIMD)
  find_package(xsimd 14 CONFIG REQUIRED)
else()
  execute_process(
    COMMAND "${Python_EXECUTABLE}" -c "import importlib.util as u; print(u.find_spec('pythran').origin, end='')"
    OUTPUT_VARIABLE pythran_init COMMAND_ERROR_IS_FATAL ANY)
  cmake_path(GET pythran_init PARENT_PATH pythran_dir)
  add_library(xsimd INTERFACE IMPORTED)
  target_include_directories(xsimd INTERFACE "${pythran_dir}")
endif()

include_directories(cpp)
link_libraries(xsimd)
if(MSVC)
  add_compile_options(/W3 /fp:precise)
  set(avx2_flags /arch:AVX2)
  set(avx512_flags /arch:AVX512)
else()
  # A fused multiply-add rounds differently, and results must not depend on the instruction set.
  add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -ffp-contract=off -fno-math-errno -fno-trapping-math)
  set(avx2_flags -mavx2 -mfma)
  set(avx512_flags ${avx2_flags} -mavx512f -mavx512cd -mavx512dq -mavx512bw)
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    # GCC 12 warns about its own AVX-512 headers. The same sources get these warnings in the other builds.
    list(APPEND avx512_flags -Wno-uninitialized -Wno-maybe-uninitialized)
  endif()
endif()

if(HEDGEROW_SANITIZE)
  add_compile_options(-fsanitize=${HEDGEROW_SANITIZE} -g1 -O2)
  if(HEDGEROW_SANITIZE MATCHES address)
    # Tracking each temporary's scope keeps vectors out of registers, which slows the kernels many times over.
    add_compile_options(-fno-sanitize-address-use-after-scope)
  endif()
  add_link_options(-fsanitize=${HEDGEROW_SANITIZE})
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS cpp/support/*.cpp cpp/forest/*.cpp cpp/gp/*.cpp cpp/bootstrap/*.cpp cpp/bindings/*.cpp)
pybind11_add_module(_core ${sources} cpp/simd/dispatch.cpp)
target_link_libraries(_core PRIVATE Threads::Threads)
set_source_files_properties(cpp/bindings/module.cpp PROPERTIES
  COMPILE_DEFINITIONS HEDGEROW_COMPILER="${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")

function(add_instruction_set name flags)
  list(TRANSFORM ARGN REPLACE "(.+)" "cpp/simd/\\1.cpp" OUTPUT_VARIABLE kernels)
  add_library(${name} OBJECT ${kernels})
  target_compile_definitions(${name} PRIVATE HEDGEROW_ISA=${name})
  target_compile_options(${name} PRIVATE ${flags})
  target_link_libraries(_core PRIVATE ${name})
  if(HEDGEROW_STRICT AND flags)
    add_custom_command(TARGET _core PRE_LINK VERBATIM
      COMMAND "${CMAKE_COMMAND}" "-DNM=${CMAKE_NM}" "-DOBJECTS=$<TARGET_OBJECTS:${name}>"
              -P "${PROJECT_SOURCE_DIR}/cmake/check_private_code.cmake")
  endif()
endfunction()

add_instruction_set(baseline "" split covariance solvers resample ensemble)
include(CheckCXXSourceCompiles)
check_cxx_source_compiles("#if !defined(__x86_64__) && !defined(_M_X64)\n#error\n#endif\nint main() {}" HEDGEROW_X86)
if(HEDGEROW_X86)
  target_compile_definitions(_core PRIVATE HEDGEROW_X86)
  add_instruction_set(avx2 "${avx2_flags}" split covariance solvers resample ensemble)
  add_instruction_set(avx512 "${avx512_flags}" covariance solvers resample ensemble)
endif()

install(TARGETS _core DESTINATION hedgerow)
