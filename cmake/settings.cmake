# Compiler settings, and a build tree laid out like an install: bin/, lib/, lib/bann/ and share/bann/.
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_LINK_DEPENDS_NO_SHARED ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

find_program(BANN_CCACHE ccache)
if(BANN_CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${BANN_CCACHE})
endif()

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)

# An RPATH, unlike a RUNPATH, also serves the libraries that bundled libraries need.
add_link_options(LINKER:--disable-new-dtags)

add_compile_options(-Wall -Wextra -Wpedantic -Wno-missing-field-initializers -fno-math-errno)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  add_compile_options(-fno-semantic-interposition)
  set(BANN_DATE_FLAGS -Wno-maybe-uninitialized) # a false alarm inside the date library
  if(CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
    add_compile_options(-Wno-restrict) # false alarms inside std::string (GCC bug 105329)
  endif()
endif()
if(BANN_WARNINGS_AS_ERRORS)
  set(CMAKE_COMPILE_WARNING_AS_ERROR ON)
endif()
if(BANN_SANITIZE)
  add_compile_options(-fsanitize=${BANN_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  # These checks of pointers take a third of the build, and AddressSanitizer finds most of their faults.
  add_compile_options(-fno-sanitize=alignment,null,object-size,pointer-overflow,vptr)
  add_link_options(-fsanitize=${BANN_SANITIZE})
endif()
