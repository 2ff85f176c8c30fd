# A thin front for CMake. `make demo` and `make test` do their own set-up.
BUILD ?= build
JOBS ?= $(shell nproc)
CMAKE_FLAGS ?=
CCACHE := $(shell command -v ccache)

.PHONY: build demo clean

build: $(BUILD)/CMakeCache.txt
	cmake --build $(BUILD) -j $(JOBS) $(if $(TARGET),--target $(TARGET))

$(BUILD)/CMakeCache.txt:
	cmake -B $(BUILD) -DLANEFOLD_DEVELOP=ON $(if $(shell command -v ninja),-G Ninja) \
	    $(if $(CCACHE),-DCMAKE_C_COMPILER_LAUNCHER=ccache -DCMAKE_CXX_COMPILER_LAUNCHER=ccache) \
	    $(CMAKE_FLAGS)

clean:
	rm -rf $(BUILD)
