# cmake -D ferry=COMMAND -D version=VERSION -D page=FILE -P command-man-page.cmake
#
# Writes ferry(1), which is the --help of the command and of each subcommand, unformatted.
function(append_help heading)
  execute_process(COMMAND ${ferry} ${ARGN} --help OUTPUT_VARIABLE help COMMAND_ERROR_IS_FATAL ANY)
  set(help "${help}" PARENT_SCOPE)
  string(REPLACE "\\" "\\e" help "${help}")
  string(REPLACE "-" "\\-" help "${help}")
  string(REPLACE "\n" "\n\\&" help "${help}") # a line that begins with . or ' is not a request
  set(text "${text}.SH ${heading}\n.nf\n.in 1n\n${help}\n.fi\n" PARENT_SCOPE)
endfunction()

set(text ".TH ferry 1 \"\" \"Version ${version}\" ferry
.SH NAME
ferry \\- stream data through your own kernels on a device, double-buffered
")
append_help(SYNOPSIS)
string(REGEX MATCHALL "\n  [a-z]+  " subcommands "${help}")
list(TRANSFORM subcommands STRIP)
foreach(subcommand IN LISTS subcommands)
  append_help("ferry ${subcommand}" ${subcommand})
endforeach()

file(WRITE ${page} "${text}.SH SEE ALSO
.BR libferry (7),
which lists the environment variables.
The command's full manual is docs/reference/command.md in ferry's source and documentation.
")
