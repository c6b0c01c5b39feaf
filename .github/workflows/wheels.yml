name: Wheels

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  sdist:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: PyO3/maturin-action@v1
        with:
          command: sdist
          args: --out dist
      - name: Run the demo from the sdist
        run: |
          python -m pip install dist/*.tar.gz
          cd "$RUNNER_TEMP"
          dotboost demo
      - uses: actions/upload-artifact@v4
        with:
          name: sdist
          path: dist

  wheel:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-15, target: universal2-apple-darwin }
          - { runner: windows-2025, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          manylinux: auto
          args: --release --locked --out dist
      - name: Run the demo from the wheel
        shell: bash
        run: |
          python -m pip install dist/*.whl
          cd "$RUNNER_TEMP"
          dotboost demo
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.target }}
          path: dist

  library:
    strategy:
      fail-fast: false
      matrix:
        # The library needs the C runtime that it was built on, or a newer one.
        runner: [ubuntu-22.04, ubuntu-22.04-arm, macos-15, windows-2025]
    runs-on: ${{ matrix.runner }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - name: Build and install the C library
        run: |
          rustup toolchain install stable --profile minimal --no-self-update
          rustup default stable
          cmake -S rust/c -B build/library -DCMAKE_INSTALL_LIBDIR=lib
          cmake --build build/library --config Release
          cmake --install build/library --config Release --prefix dist/libdotboost
      - name: Run the C example against it
        run: |
          cmake -S examples/c -B build/example -DCMAKE_PREFIX_PATH="$GITHUB_WORKSPACE/dist/libdotboost" \
            -DCMAKE_REQUIRE_FIND_PACKAGE_dotboost=ON \
            -DCMAKE_BUILD_TYPE=Release -DCMAKE_RUNTIME_OUTPUT_DIRECTORY_RELEASE=bin
          cmake --build build/example --config Release
          PATH="$PWD/dist/libdotboost/bin:$PATH" \
            build/example/bin/detect rust/core/examples/plate.dotboost rust/core/examples/plate.pgm | grep plate
      # An archive keeps the symbolic link, which an artifact would lose.
      - run: tar -czf "libdotboost-$RUNNER_OS-$RUNNER_ARCH.tar.gz" -C dist libdotboost
      - uses: actions/upload-artifact@v4
        with:
          name: library-${{ runner.os }}-${{ runner.arch }}
          path: libdotboost-*.tar.gz
