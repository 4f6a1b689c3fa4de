#!/bin/sh
# record.sh BUILD FOLDER: records format_sample and its 32-bit twin into FOLDER/ABI.pfx, as root.
# The samples prove that old files still replay, so add new ones and never replace those released.
set -eu
build=$(realpath "$1")
folder=$(realpath "$2")
case $(uname -m) in
  x86_64) abis='x86_64: i386:-32' ;;
  *) abis='aarch64: arm:-32' ;;
esac
# Nothing of this machine's goes in: no working directory, environment, interface or execve.
cd /
for abi in $abis; do
  unshare --net env -i TZ=UTC "$build/pfx-trace" --record "$folder/${abi%:*}.pfx" -f -y \
    -e trace=chdir,pipe2,openat,pread64,writev,kill,wait4,exit_group \
    "$build/tests/programs/format_sample${abi#*:}"
done
