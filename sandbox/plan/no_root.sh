#!/bin/sh
# cordon puts this first on the agent's PATH, as sudo, apt and apt-get.
name=${0##*/}
if [ "$name" != sudo ]; then
  case " $* " in
    *" install "* | *" reinstall "* | *" update "* | *upgrade" "* | *remove" "* | *" purge "* | *" build-dep "*) ;;
    *) exec "/usr/bin/$name" "$@" ;;
  esac
fi
echo "cordon: $name cannot work here, because nothing in the sandbox is root and /usr is read-only." \
  "Install system packages before cordon starts, and they are there. npm install -g and pip install do work." >&2
exit 1
