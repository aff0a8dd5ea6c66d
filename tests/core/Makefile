# Builds src/ without R. From the top of the checkout:
#
#   make -f tests/core/Makefile test
#   make -f tests/core/Makefile test OUT=build/asan FLAGS=-fsanitize=address
#
# ONLY narrows `test` to the files whose names contain it. APART=1 compiles
# each source on its own, which shows the includes that it lacks. DOCTEST
# is the folder of doctest.h (Debian's doctest-dev). With TESTS empty, `all`
# builds only the runner.
OUT ?= build/core
FLAGS ?= -O1 -g
LIBS ?= -pthread -ldl
LINK ?= $(CXX)
EXE ?=
ONLY ?=
DOCTEST ?= /usr/include/doctest

strict := -std=c++17 -Wall -Wextra -Werror -Isrc -isystem $(DOCTEST)
objects = $(patsubst %.cpp,$(OUT)/%.o,$(wildcard $(1)))
main := $(OUT)/src/runner/main.o
units := $(filter-out %_bindings.o,$(call objects,src/units/*.cpp))
apart := $(call objects,src/recorder/*/*.cpp src/reader/*.cpp src/runner/*.cpp \
  src/os/*/*.cpp src/os/*/runner/*.cpp)
core := $(if $(APART),$(filter-out $(main),$(apart)),$(units))
support := $(call objects,tests/core/check.cpp tests/core/support_*.cpp)
tests := $(call objects,tests/core/test_*$(ONLY)*.cpp)
TESTS ?= $(OUT)/core-tests$(EXE)

.PHONY: all test
all: $(TESTS) $(OUT)/autometric-run$(EXE)

test: all
	$(OUT)/core-tests$(EXE)

$(OUT)/libcore.a: $(core)
	rm -f $@ && $(AR) qcs $@ $^

$(OUT)/core-tests$(EXE): $(support) $(tests) $(OUT)/libcore.a
	$(LINK) $(FLAGS) $^ $(LIBS) -o $@

$(OUT)/autometric-run$(EXE): $(main) $(OUT)/libcore.a
	$(LINK) $(FLAGS) $^ $(LIBS) -o $@

# doctest itself is most of this file, and gains nothing from optimization.
$(OUT)/tests/core/check.o: override FLAGS += -O0

$(OUT)/%.o: %.cpp
	@mkdir -p $(@D)
	$(CXX) $(strict) $(FLAGS) -MMD -MP -c $< -o $@

-include $(patsubst %.o,%.d,$(core) $(main) $(support) $(tests))
