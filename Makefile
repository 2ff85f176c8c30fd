# A thin front for CMake. Every target does its own set-up.
BUILD ?= build
JOBS ?= $(shell nproc)
PREFIX ?= /usr/local
PYTHON ?= python3
VENV ?= .venv
CMAKE_FLAGS ?=
CCACHE := $(shell command -v ccache)

# CMake comes from PyPI if the machine has none.
CMAKE_BIN := $(if $(shell command -v cmake),,$(abspath $(BUILD))/cmake/bin/)
CMAKE := $(CMAKE_BIN)cmake

.PHONY: build demo install test test-c test-install test-python test-gpu test-sanitized \
        coverage fuzz-parsers lint record-kernels bench peers clean

build: $(BUILD)/CMakeCache.txt
	$(CMAKE) --build $(BUILD) -j $(JOBS) $(if $(TARGET),--target $(TARGET))

$(BUILD)/CMakeCache.txt:
	$(if $(CMAKE_BIN),$(PYTHON) -m venv $(BUILD)/cmake && $(CMAKE_BIN)pip install -q cmake)
	$(CMAKE) -B $(BUILD) -DLANEFOLD_DEVELOP=ON $(if $(shell command -v ninja),-G Ninja) \
	    $(if $(CCACHE),-DCMAKE_C_COMPILER_LAUNCHER=ccache) $(CMAKE_FLAGS)

$(VENV)/ready: tests/requirements.txt
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install -q --disable-pip-version-check -r $<
	touch $@

demo:
	$(MAKE) --no-print-directory build TARGET=lanefold_command
	$(BUILD)/lanefold cat examples/data/flights.vortex --limit 5
	$(BUILD)/lanefold bench examples/data/flights.vortex

install:
	$(MAKE) --no-print-directory build TARGET=installed_files
	$(CMAKE) --install $(BUILD) --prefix $(PREFIX)

test: test-c test-install test-python

test-c: build
	$(CMAKE_BIN)ctest --test-dir $(BUILD) -j $(JOBS) --output-on-failure

test-install: $(BUILD)/CMakeCache.txt
	CMAKE=$(CMAKE) JOBS=$(JOBS) tests/install.sh

test-python: build $(VENV)/ready
	LANEFOLD_BUILD=$(abspath $(BUILD)) $(VENV)/bin/pytest -q -rs -n $(JOBS) tests/python

test-gpu: build $(VENV)/ready
	PYTHON=$(VENV)/bin/python tests/gpu.sh $(BUILD)

SANITIZED := fuzz_trees test_failures test_mutations
test-sanitized:
	$(MAKE) --no-print-directory build BUILD=build-asan TARGET="$(SANITIZED) emulator" \
	    CMAKE_FLAGS="-DLANEFOLD_SANITIZE=address,undefined -DCMAKE_C_FLAGS_RELEASE=-O1"
	LANEFOLD_STRIDE=11 LANEFOLD_MUTATIONS=150 $(CMAKE_BIN)ctest --test-dir build-asan -j $(JOBS) \
	    --output-on-failure -R 'fuzz_trees.(cpu|emulated)|test_(failures|mutations).cpu'
	$(MAKE) --no-print-directory build BUILD=build-tsan TARGET=test_sharing \
	    CMAKE_FLAGS="-DLANEFOLD_SANITIZE=thread -DCMAKE_C_FLAGS_RELEASE=-O0"
	build-tsan/test_sharing

# An instrumented build has other symbols and instruction counts.
coverage: $(VENV)/ready
	PYTEST_ADDOPTS="-k 'not test_abi and not test_bench'" \
	$(MAKE) --no-print-directory test-c test-python BUILD=build-coverage \
	    CMAKE_FLAGS="-DCMAKE_C_FLAGS_RELEASE='-O1 --coverage'"
	$(VENV)/bin/gcovr build-coverage -f src/ --gcov-ignore-parse-errors all --fail-under-line 90

# make fuzz-parsers PARSERS=array SECONDS=60
PARSERS ?= file array expression thrift page
SECONDS ?= 1200
UNGUIDED := -fsanitize-coverage-ignorelist=$(abspath tests/robust/parsers/unguided.txt)
build-fuzz/corpus: $(VENV)/ready
	$(MAKE) --no-print-directory build TARGET=lanefold_command
	LANEFOLD_BUILD=$(abspath $(BUILD)) $(VENV)/bin/python tests/python/make_corpus.py $@

fuzz-parsers: build-fuzz/corpus
	$(MAKE) --no-print-directory build BUILD=build-fuzz TARGET="$(PARSERS:%=fuzz_%)" \
	    CMAKE_FLAGS="-DCMAKE_C_COMPILER=clang -DCMAKE_C_FLAGS_RELEASE='-O1 $(UNGUIDED)' \
	                 -DLANEFOLD_SANITIZE=address,undefined,fuzzer-no-link"
	for parser in $(PARSERS); do build-fuzz/fuzz_$$parser -max_total_time=$(SECONDS) -timeout=20 \
	    -artifact_prefix=build-fuzz/ build-fuzz/corpus/$$parser || exit; done

lint: $(BUILD)/CMakeCache.txt $(VENV)/ready
	.ci/lint $(BUILD) $(VENV)

# Rewrites precompile/common.txt, in a few minutes on the emulator.
record-kernels: build $(VENV)/ready
	PYTHONPATH=$(BUILD)/python $(VENV)/bin/python precompile/record.py $(BUILD)

# make bench ARGS="--quick packed type=u32"
bench:
	$(MAKE) --no-print-directory build TARGET=lanefold_bench
	$(BUILD)/lanefold_bench --commit "$(shell git describe --always --dirty)" $(ARGS)

# CUB, for the benchmark to run beside Lanefold. Needs nvcc.
peers: $(BUILD)/CMakeCache.txt
	$(PYTHON) -m pip install -q --upgrade --target $(BUILD)/cccl nvidia-cuda-cccl==13.3.5.0.6
	$(CMAKE) -B $(BUILD) -DLANEFOLD_CUB=$(abspath $(BUILD))/cccl/nvidia/cu13/include/cccl
	$(CMAKE) --build $(BUILD) -j $(JOBS) --target peers

clean:
	rm -rf $(BUILD)
