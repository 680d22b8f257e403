#!/usr/bin/env bash
# A compiler launcher that copies an object from the build in $BUILT, if that has it.
set -euo pipefail

object='' dependencies='' previous=''
for word in "$@"; do
  case $previous in
    -o) object=$word ;;
    -MF) dependencies=$word ;;
  esac
  previous=$word
done
[[ -n $dependencies && -f $BUILT/$object ]] || exec "$@"
cp "$BUILT/$object" "$object"
echo "$object:" >"$dependencies"
