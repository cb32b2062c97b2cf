# The interface against that of the last release.
add_test(NAME abi COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check $<TARGET_FILE:ferry>)
set_tests_properties(abi PROPERTIES SKIP_RETURN_CODE 77)
