# Checks that the public headers compile, and that the reference is complete.
foreach(compilers "gcc;g++" "clang;clang++")
  list(GET compilers 0 family)
  add_test(NAME headers/${family}
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/compile ${compilers} $<TARGET_FILE:ferry>)
endforeach()
add_test(NAME headers/reference COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/reference
  ${PROJECT_BINARY_DIR}/share/man $<TARGET_FILE:ferry> $<TARGET_FILE:ferry_command>)
set_tests_properties(headers/gcc headers/clang headers/reference PROPERTIES SKIP_RETURN_CODE 77)
