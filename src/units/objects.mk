# Shared by Makevars and Makevars.win. tools/generate writes the units.
RECORDER_OBJECTS = units/UnifiedSource_recorder.o units/UnifiedSource_os.o
PACKAGE_OBJECTS = units/UnifiedSource_bindings.o units/UnifiedSource_reader.o
RUNNER_OBJECTS = runner/main.o units/UnifiedSource_runner.o units/UnifiedSource_os_runner.o

# Debug information would be 94% of the binaries and a quarter of the compile
# time. R's own rule puts its -g last, hence a rule for each object. To debug,
# install with AUTOMETRIC_CXXFLAGS=-g in the environment.
COMPILE_UNIT = $(CXX) $(ALL_CPPFLAGS) $(ALL_CXXFLAGS) -g0 $(AUTOMETRIC_CXXFLAGS) -o $@ -c

units/UnifiedSource_bindings.o: units/UnifiedSource_bindings.cpp
	$(COMPILE_UNIT) units/UnifiedSource_bindings.cpp

units/UnifiedSource_os.o: units/UnifiedSource_os.cpp
	$(COMPILE_UNIT) units/UnifiedSource_os.cpp

units/UnifiedSource_os_runner.o: units/UnifiedSource_os_runner.cpp
	$(COMPILE_UNIT) units/UnifiedSource_os_runner.cpp

units/UnifiedSource_reader.o: units/UnifiedSource_reader.cpp
	$(COMPILE_UNIT) units/UnifiedSource_reader.cpp

units/UnifiedSource_recorder.o: units/UnifiedSource_recorder.cpp
	$(COMPILE_UNIT) units/UnifiedSource_recorder.cpp

units/UnifiedSource_runner.o: units/UnifiedSource_runner.cpp
	$(COMPILE_UNIT) units/UnifiedSource_runner.cpp

runner/main.o: runner/main.cpp
	$(COMPILE_UNIT) runner/main.cpp
