#!/bin/sh
# Installs this checkout, with pinned libraries, into an environment of its own.
# Usage, from the checkout: deploy/install.sh FOLDER [cpu|gpu|demo]
set -eu
folder=$1
kind=${2:-cpu}

"${PYTHON:-python3}" -m venv "$folder"
install() { "$folder/bin/pip" install --quiet --no-cache-dir --constraint constraints.txt "$@"; }
case $kind in
  cpu) install . ;;
  demo) install ".[demo]" ;;
  gpu)
    install . pip==26.3.1
    "$folder/bin/pip" uninstall --quiet --yes onnxruntime faiss-cpu
    install --requirement requirements-gpu.txt
    ;;
  *) echo "The kind is cpu, gpu or demo." >&2; exit 2 ;;
esac
