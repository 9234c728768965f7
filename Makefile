# The front door; CMake does the building. docs/development.md describes each target.
JOBS ?= $(shell nproc)
export CMAKE_BUILD_PARALLEL_LEVEL := $(JOBS)
export CMAKE_GENERATOR ?= $(if $(shell command -v ninja),Ninja,Unix Makefiles)
MAKEFLAGS += --no-print-directory

.PHONY: all setup demo test test-packages test-threads lint bench embedding install package wheel portable portable-tests clean
.NOTPARALLEL:

all:
	@command -v cmake >/dev/null || { echo 'CMake is missing; "make setup" installs what the build needs' >&2; exit 1; }
	@test -f build/cmake_install.cmake || cmake -S . -B build -DTALUS_TESTS=OFF
	@cmake --build build --target talus_cli talus

setup:
	@scripts/setup.sh build

demo:
	@scripts/setup.sh demo
	@$(MAKE) all
	build/talus train lenet --data fashion-mnist --out build/lenet.talus

test:
	@scripts/test.sh $(STAGES)

test-packages:
	@scripts/test.sh packages

test-threads:
	@scripts/test.sh threads

lint:
	@$(MAKE) test STAGES="format python-lint shell-lint layers tidy"

bench: setup
	@$(MAKE) all
	@scripts/bench.sh $(ARGS)

embedding: all
	@cmake --build build --target talus_cpu_only

install: all
	@cmake --build build --target for_installing
	@cmake --install build $(if $(PREFIX),--prefix "$(PREFIX)")

package:
	@scripts/setup.sh package
	@scripts/package.sh

wheel:
	@scripts/setup.sh python
	@scripts/wheel.sh

portable: setup
	@scripts/portable.sh

portable-tests:
	@scripts/setup.sh compile-tests
	@scripts/setup.sh demo
	@scripts/portable.sh --tests

clean:
	rm -rf build build-sanitize build-threads build-package build-wheel build-portable build-arm build-fuzz dist
