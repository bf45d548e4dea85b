# Every target sets up what it needs: system packages, then .venv. CONTRIBUTING.md says what each one does.

PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(PATH)
export PIP_DISABLE_PIP_VERSION_CHECK := 1
MAKEFLAGS += --no-print-directory

.PHONY: all demo docs wheel test test-long lint format clean stored-format
all: .venv/.thalweg

demo: all
	@$(BIN)/python examples/alerts/demo.py

docs: all
	$(BIN)/python docs/build_reference.py build/reference.html
	$(BIN)/python docs/draw_chart.py > docs/performance.svg

.PHONY: bench
bench: all .venv/.check-tools
	@$(BIN)/python -m benchmarks.suite $(ARGS)

clean:
	rm -rf .venv build dist .*_cache

# Set-up

.venv/.created: scripts/install-system-packages
	$<
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet 'pip>=25.1'
	@touch $@

.venv/.build-tools .venv/.check-tools .venv/.wheel-tools: .venv/.%: .venv/.created pyproject.toml
	$(BIN)/python -m pip install --quiet --group $*
	@touch $@

# The server for the tests of object stores.
.venv/.s3-server: .venv/.created
ifneq ($(shell command -v micromamba),)
	micromamba create --quiet --yes --prefix $(CURDIR)/.venv/minio --channel conda-forge minio-server
else
	$(BIN)/python -m pip install --quiet --group s3-server
endif
	@touch $@

# Folders are listed too, so that deleting a file counts as a change.
.venv/.thalweg: .venv/.build-tools CMakeLists.txt $(shell find include src bindings python -name __pycache__ -prune -o -print)
	$(BIN)/python -m pip install --quiet --no-build-isolation --config-settings build-dir=build/wheel .
	@touch $@

TOOLS := .venv/.build-tools .venv/.check-tools

# The wheel. It runs on no older glibc than it was linked to, and conda-forge has compilers that link to an old one.

ifneq ($(shell command -v micromamba),)
MANYLINUX := $(CURDIR)/.venv/manylinux
# These compilers do not look in /usr/include, which has xxhash.h and Debian's pyconfig.h. Without GCC's own specs, they
# would have the extension look for libraries in their folder.
MANYLINUX_COMPILERS := CC=$(MANYLINUX)/bin/gcc CXX=$(MANYLINUX)/bin/g++ CFLAGS='-idirafter /usr/include' LDFLAGS=-specs=builtin.specs

wheel: .venv/.manylinux
.venv/.manylinux: .venv/.created
	micromamba create --quiet --yes --prefix $(MANYLINUX) --channel conda-forge \
		gxx=14 sysroot_linux-$(patsubst x86_%,%,$(shell uname -m))=2.28
	@touch $@
endif

wheel: .venv/.build-tools .venv/.wheel-tools
	rm -rf dist build/unrepaired
	$(MANYLINUX_COMPILERS) $(BIN)/python -m pip wheel --quiet --no-deps --no-build-isolation \
		--config-settings build-dir=build/manylinux --wheel-dir build/unrepaired .
	$(BIN)/auditwheel repair --only-plat --wheel-dir dist build/unrepaired/*.whl

# Builds for checks, each in build/<name>

SANITIZE_address := address,undefined
SANITIZE_thread := thread

build/%/build.ninja: | $(TOOLS)
	$(BIN)/cmake -S . -B $(@D) -G Ninja --log-level=WARNING -DCMAKE_COMPILE_WARNING_AS_ERROR=ON -DTHALWEG_TESTS=ON \
		-DTHALWEG_PYTHON=ON -DPython_EXECUTABLE=$(BIN)/python -DTHALWEG_SANITIZE=$(SANITIZE_$*)

build/arm64/build.ninja: | .venv/.build-tools
	scripts/install-system-packages g++-aarch64-linux-gnu qemu-user
	scripts/unpack-arm64-packages $(@D)/root libcmocka-dev libpq5 librdkafka1 libsqlite3-0 libstdc++6 zlib1g
	$(BIN)/cmake -S . -B $(@D) -G Ninja --log-level=WARNING -DCMAKE_COMPILE_WARNING_AS_ERROR=ON -DTHALWEG_TESTS=ON \
		--toolchain cmake/arm64.cmake

BUILDS := build-plain build-address build-thread build-arm64
$(BUILDS): build-%: build/%/build.ninja
	$(BIN)/cmake --build build/$* -- --quiet

# Only for a format that no release has written yet.
STORED_FORMAT := $(CURDIR)/tests/c/persist/format_1
stored-format: build/plain/build.ninja
	$(BIN)/cmake --build build/plain --target stored_format_test -- --quiet
	rm -rf $(STORED_FORMAT)
	build/plain/tests/c/stored_format_test $(STORED_FORMAT)

# Formatters and linters

C_FILES = $(shell find include src bindings benchmarks examples tests -name '*.[ch]' -o -name '*.cc')
LINTERS := lint-clang-format lint-ruff-format lint-ruff lint-mypy lint-clang-tidy

lint: $(LINTERS)
$(LINTERS) format: $(TOOLS)

lint-clang-format:
	@$(BIN)/clang-format --dry-run --Werror $(C_FILES)

lint-ruff-format:
	$(BIN)/ruff format --check

lint-ruff:
	$(BIN)/ruff check

lint-mypy: all
	$(BIN)/mypy

# Assertions stay in, since they tell the analyser what cannot happen. By default it would spend most of its time on the
# last paths of a few functions.
ANALYSER := $(addprefix --extra-arg=,-UNDEBUG -Xclang -analyzer-config -Xclang max-nodes=15000)
lint-clang-tidy: build-plain
	@echo $(filter-out %.h,$(C_FILES)) | xargs -n 4 -P "$$(nproc)" $(BIN)/clang-tidy -p build/plain --quiet $(ANALYSER)

format:
	@$(BIN)/clang-format -i $(C_FILES)
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format

# Tests. Each suite leaves a report, from which scripts/run_checks.py counts.

REPORT = $(CURDIR)/build/reports/$@.xml
PYTEST = $(BIN)/python -m pytest --quiet --junitxml=$(REPORT)
# A sanitizer's report must not be captured, since the process ends with it.
RANDOM_PLANS = $(PYTEST) --numprocesses=auto --dist=worksteal --capture=sys tests/random_plans
# GCC 12's sanitizers cannot start under the wider address randomisation of recent kernels.
FIXED_ADDRESSES = $(shell setarch -R true 2>/dev/null && echo setarch -R)
SANITIZED_SCALE ?= 1
# What `make test` leaves to `make test-long`. Large tables take the longest, so only the sanitizers draw some.
PLAIN_CASES ?= not operator_on_large
SANITIZED_CASES ?= not on_ranks and (not operator_on_large or -0])
SAMPLE_address ?= 0/4
SAMPLE_thread ?= 1/8
# It has one thread at a time, so this sanitizer would only make it slow.
SKIPPED_thread := crash_test
RUNTIME_address := libasan.so
RUNTIME_thread := libtsan.so

C_SUITES := test-c-plain test-c-address test-c-thread
SANITIZED_RANDOM_PLANS := test-random-plans-address test-random-plans-thread
SUITES := $(C_SUITES) test-c-library test-python test-random-plans $(SANITIZED_RANDOM_PLANS)
.PHONY: $(BUILDS) $(LINTERS) $(SUITES) test-arm64 test-c-arm64 test-installs test-models test-scarce-memory site-address site-thread

test: $(TOOLS) .venv/.s3-server
	@$(BIN)/python scripts/run_checks.py $(LINTERS) $(SUITES)

test-long: $(TOOLS)
	@THALWEG_TEST_SCALE=10 SANITIZED_SCALE=2 PLAIN_CASES= SANITIZED_CASES= SAMPLE_address= SAMPLE_thread= \
		$(BIN)/python scripts/run_checks.py test-installs test-models test-c-plain test-c-address test-scarce-memory test-random-plans $(SANITIZED_RANDOM_PLANS)

test-arm64: test-c-arm64

$(C_SUITES) test-c-arm64: test-c-%: build-%
	$(FIXED_ADDRESSES) $(BIN)/ctest --test-dir build/$* --parallel "$$(nproc)" --timeout $$((300 * $${THALWEG_TEST_SCALE:-1})) --no-tests=error \
		$(SKIPPED_$*:%=--exclude-regex %) --output-on-failure --output-junit $(REPORT)

test-c-library: build-plain
	$(PYTEST) -m c_library tests/project/test_c_library.py

# These mostly wait for servers and other processes, so there are more workers than cores.
test-python: all $(TOOLS) .venv/.s3-server
	$(PYTEST) --numprocesses=4 --dist=loadfile --ignore=tests/random_plans

test-installs: wheel $(TOOLS)
	$(PYTEST) -m installs tests/project/test_installs.py

# In an environment of its own, since these packages are large and slow to import.
test-models: .venv/.created
	$(PYTHON) -m venv build/models
	build/models/bin/pip install --quiet pytest '.[documents,litellm,local-models,openai]'
	build/models/bin/pytest --quiet --junitxml=$(REPORT) -m models tests/python/test_llm_models.py

test-random-plans: all $(TOOLS)
	$(RANDOM_PLANS) -k '$(PLAIN_CASES)'

# The interpreter is not instrumented, so the sanitizer is preloaded. Its leak check would report the interpreter's own
# leaks; the engine's allocator asserts that each run returns every byte.
SANITIZED = $(FIXED_ADDRESSES) env LD_PRELOAD=$$($(CC) -print-file-name=$(RUNTIME_$(1))) PYTHONPATH=build/$(1)/site \
	ASAN_OPTIONS=detect_leaks=0 TSAN_OPTIONS=halt_on_error=1:suppressions=$(CURDIR)/tests/random_plans/not_races.txt

site-address site-thread: site-%: build-% all
	rm -rf build/$*/site
	cp -R python build/$*/site
	$(BIN)/cmake --install build/$* --prefix build/$*/site

$(SANITIZED_RANDOM_PLANS): test-random-plans-%: site-%
	$(call SANITIZED,$*) THALWEG_TEST_SCALE=$(SANITIZED_SCALE) THALWEG_TEST_SAMPLE=$(SAMPLE_$*) $(RANDOM_PLANS) -k '$(SANITIZED_CASES)'

test-scarce-memory: site-address $(TOOLS)
	$(call SANITIZED,address) $(PYTEST) --capture=sys -m scarce tests/python/test_scarce_memory.py
