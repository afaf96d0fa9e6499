#!/usr/bin/env bash
# Installs the wheel, and the last commit from a git URL, each into a new environment without
# torch, and runs the command away from the checkout.
set -euo pipefail
python="$1" wheel="$PWD/$2" checkout="$PWD"
scratch="$(mktemp -d)"
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
printf 'a b\nb c\nc a\n' >edges.txt
printf 'id,x\na,0\nb,1\nc,5\n' >features.csv
for node in $(seq 0 59); do  # two groups with no edge between them
  for step in 2 4 14; do echo "$node $(((node + step) % 60))"; done >>groups.txt
  echo "$node $((node % 2))" >>labels.txt
done

for source in "$wheel" "git+file://$checkout"; do
  "$python" -m venv --clear env
  env/bin/pip install --quiet "$source"
  env/bin/graphgait walks edges.txt --quiet -o walks.txt
  env/bin/graphgait knn features.csv -k 1 --metric euclidean --quiet -o near.csv
  test "$(wc -l <walks.txt)" -eq 300
  grep -qx 'c,b,4.0' near.csv
  if env/bin/python -c 'import torch' 2>/dev/null; then exit 1; fi
  env/bin/graphgait embed groups.txt --quiet -o z.npy
  env/bin/graphgait evaluate z.npy --labels labels.txt >scores.txt
  grep -qE '1\.000|100\.0' scores.txt
  if env/bin/graphgait embed edges.txt --model gralsp --quiet -o z.npy 2>error.txt; then exit 1; fi
  grep -q "'train' extra" error.txt
  rm walks.txt near.csv
  if [ "$source" = "$wheel" ]; then  # the pages that need no extra
    env/bin/python "$checkout/tests/manual.py" "$checkout/README.md" \
      "$checkout"/docs/{embed,classify,links,node2vec,knn}.md >manual.log 2>&1 ||
      { cat manual.log; exit 1; }
  fi
  echo "works: $source"
done
