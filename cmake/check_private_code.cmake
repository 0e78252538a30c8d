# Fails if an object built for one instruction set has code that other objects could link to, or that runs at load.
execute_process(COMMAND "${NM}" --demangle --defined-only ${OBJECTS} OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "[0-9a-f]+ ([TW] |t _GLOBAL__sub_I)[^\n]*" leaks "${symbols}")
if(leaks)
  list(JOIN leaks "\n" leaks)
  message(FATAL_ERROR "Code for one instruction set must stay private to its object:\n${leaks}")
endif()
