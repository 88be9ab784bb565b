# A front for Meson. Every target installs the packages that it lacks; see scripts/setup.
#
#   make                      build/perftally
#   make run                  count a real command
#   make test                 unit, command-line and lab tests; SUITES="unit cli" selects
#   make sanitize             unit and command-line tests under ASan and UBSan
#   make tsan                 the library's tests under ThreadSanitizer
#   make lint                 clang-format, clang-tidy and shellcheck
#   make bench                benchmarks beside their peers; CASES="start list" selects
#   make arm64                the static build/arm64/perftally
#   make install PREFIX=DIR   honours DESTDIR
#   make clean                keeps the downloads in ~/.cache/perftally

PREFIX ?= /usr/local
WERROR ?= false
OPTIONS = -Dwerror=$(WERROR)

.PHONY: all run test sanitize tsan lint bench arm64 install clean
.NOTPARALLEL:

all:
	@scripts/setup build
	@scripts/build build $(OPTIONS)

arm64:
	@scripts/setup arm64
	@scripts/build-arm64 build/arm64 $(OPTIONS)

run: setup-run all
	@seq 2000000 >build/numbers.txt
	@rm -f build/numbers.txt.gz
	build/perftally stat -- gzip -k build/numbers.txt

test: setup-test all arm64
	@tests/run $(SUITES)

sanitize: setup-test
	@scripts/build build/sanitize $(OPTIONS) -Db_sanitize=address,undefined -Db_lundef=false \
		-Db_lto=false -Db_ndebug=false -Ddebug=true -Doptimization=1
	@BUILD=build/sanitize tests/run unit cli

# ThreadSanitizer cannot run in every layout that newer kernels choose at random: hence setarch.
tsan: setup-test all
	@TARGETS="$(addprefix tests/library/,count-self mark-regions test-counters)" \
		scripts/build build/tsan $(OPTIONS) -Db_sanitize=thread -Db_lundef=false -Doptimization=1
	@setarch -R build/tsan/tests/library/test-counters
	@LIBRARY_BUILD=build/tsan setarch -R tests/run tests/cli/regions.bats

lint: setup-lint all arm64
	@scripts/lint

bench: setup-bench all arm64
	@bench/run $(CASES)

# In a folder of its own, so that a new prefix does not reconfigure the everyday build.
install: setup-install
	@scripts/build build/for-install $(OPTIONS) -Dtests=false --libdir=lib \
		--prefix="$$(realpath -ms -- $(if $(filter ~%,$(PREFIX)),$(PREFIX),"$(PREFIX)"))"
	@meson install -C build/for-install --no-rebuild

clean:
	rm -rf build

setup-%:
	@scripts/setup $*
