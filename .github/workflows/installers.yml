name: Installers

on:
  workflow_dispatch:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-22.04, windows-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: pip install uv

      - if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          sudo apt-get install -y debootstrap debian-archive-keyring xvfb libegl1 libgl1 libxkbcommon-x11-0 libxcb-cursor0
      - if: runner.os == 'Windows'
        run: choco install nsis --yes
      - if: runner.os == 'macOS'
        run: brew install libomp

      - run: python installer/build.py

      - name: Install in a minimal Debian root, and smoke-test
        if: runner.os == 'Linux'
        run: sudo installer/linux/minimal_root.sh dist/*.deb
      - name: Install, smoke-test, upgrade and uninstall
        if: runner.os == 'Windows'
        run: python -m installer.check_windows dist "${{ runner.temp }}"
      - name: Mount the image, and smoke-test
        if: runner.os == 'macOS'
        run: |
          hdiutil attach dist/*.dmg -mountpoint "$RUNNER_TEMP/image"
          python -m installer.smoke "$RUNNER_TEMP" "$RUNNER_TEMP/image/Lossworks.app/Contents/MacOS/lossworks"

      - uses: actions/upload-artifact@v4
        with:
          name: lossworks-${{ runner.os }}
          path: |
            dist/*.deb
            dist/*-setup.exe
            dist/*-portable.zip
            dist/*.dmg
