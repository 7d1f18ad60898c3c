# Run on install: copies the libraries that `program` and `plugins` need, with their licences.
file(GET_RUNTIME_DEPENDENCIES
  EXECUTABLES ${program} MODULES ${plugins} RESOLVED_DEPENDENCIES_VAR libraries
  PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|rt|pthread|gcc_s|stdc\\+\\+)\\.so")
list(FILTER libraries EXCLUDE REGEX "/libbann[^/]*$")

foreach(library ${libraries})
  # Once, under the name by which it is needed: a wheel holds no links.
  cmake_path(GET library FILENAME name)
  file(REAL_PATH ${library} library)
  file(INSTALL ${library} DESTINATION ${CMAKE_INSTALL_PREFIX}/lib RENAME ${name})
  execute_process(COMMAND dpkg-query --search ${library} OUTPUT_VARIABLE owner ERROR_QUIET)
  string(REGEX MATCH "^[^:]+" owner "${owner}")
  if(EXISTS /usr/share/doc/${owner}/copyright)
    file(INSTALL /usr/share/doc/${owner}/copyright
         DESTINATION ${CMAKE_INSTALL_PREFIX}/share/doc/bann/libraries/${owner})
  endif()
endforeach()
