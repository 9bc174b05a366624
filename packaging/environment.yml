# The conda packages that build gtrace, for users without root and for `make dist`.
# docs/installing.md has the commands. On Arm, change linux-64 to linux-aarch64 for gcc and the
# sysroot; the CUDA headers are the same for every processor.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gcc_linux-64=13
  - sysroot_linux-64=2.28
  - make
  - cuda-cudart-dev_linux-64=13.0
  - elfutils
  - libsqlite
  - libunwind
  - lz4-c
  - msgpack-c
  - ncurses
  - zlib
  - zstd-static
  - patchelf
