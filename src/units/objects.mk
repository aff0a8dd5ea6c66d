# Shared by Makevars and Makevars.win. tools/generate writes the units.
RECORDER_OBJECTS = units/UnifiedSource_recorder.o units/UnifiedSource_os.o
PACKAGE_OBJECTS = units/UnifiedSource_bindings.o units/UnifiedSource_parser.o units/UnifiedSource_reader.o
RUNNER_OBJECTS = runner/main.o units/UnifiedSource_runner.o units/UnifiedSource_os_runner.o

# Debug information would be 94% of the binaries, and full optimisation doubles
# the compile time while only the parser gains by it. R's own rule puts its flags
# last, hence a rule for each object. AUTOMETRIC_CXXFLAGS, from the environment,
# overrides both: set it to "-g -O0" to debug.
COMPILE = $(CXX) $(ALL_CPPFLAGS) $(ALL_CXXFLAGS) -g0 -o $@ -c

units/UnifiedSource_bindings.o: units/UnifiedSource_bindings.cpp
	$(COMPILE) -O1 $(AUTOMETRIC_CXXFLAGS) units/UnifiedSource_bindings.cpp

units/UnifiedSource_os.o: units/UnifiedSource_os.cpp
	$(COMPILE) -O1 $(AUTOMETRIC_CXXFLAGS) units/UnifiedSource_os.cpp

units/UnifiedSource_os_runner.o: units/UnifiedSource_os_runner.cpp
	$(COMPILE) -Og $(AUTOMETRIC_CXXFLAGS) units/UnifiedSource_os_runner.cpp

units/UnifiedSource_parser.o: units/UnifiedSource_parser.cpp
	$(COMPILE) $(AUTOMETRIC_CXXFLAGS) units/UnifiedSource_parser.cpp

units/UnifiedSource_reader.o: units/UnifiedSource_reader.cpp
	$(COMPILE) -O1 $(AUTOMETRIC_CXXFLAGS) units/UnifiedSource_reader.cpp

units/UnifiedSource_recorder.o: units/UnifiedSource_recorder.cpp
	$(COMPILE) -O1 $(AUTOMETRIC_CXXFLAGS) units/UnifiedSource_recorder.cpp

units/UnifiedSource_runner.o: units/UnifiedSource_runner.cpp
	$(COMPILE) -Og $(AUTOMETRIC_CXXFLAGS) units/UnifiedSource_runner.cpp

runner/main.o: runner/main.cpp
	$(COMPILE) -Og $(AUTOMETRIC_CXXFLAGS) runner/main.cpp
