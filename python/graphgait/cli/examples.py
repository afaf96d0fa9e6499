"""The examples at the end of each command's help. The tests run them, in this order."""

EXAMPLES = {
    "info": ["edges.csv"],
    "convert": ["edges.csv --directed -o graph.gg"],
    "embed": [
        "edges.csv --features features.csv -o z.csv --save-model m.ggm",
        "edges.csv --model node2vec --dim 64 --set q=0.5 -o z.npy",
    ],
    "classify": ["edges.csv --labels labels.csv -o classes.csv"],
    "regress": ["edges.csv --labels features.csv --column z0 -o values.csv"],
    "links": ["edges.csv -k 10 -o each.csv", "edges.csv --top 100 -o best.csv"],
    "knn": ["z.npy --node 7", "z.npy -k 10 --method approx -o nearest.csv"],
    "walks": ["edges.csv --length 80 --walks-per-node 10 -o corpus.txt"],
    "patterns": ["edges.csv --length 6 -o patterns.csv"],
    "evaluate": [
        "z.npy --labels labels.csv",
        "edges.csv --classify --labels labels.csv --train 0.2",
        "edges.csv --links",
    ],
    "plot": ['z.npy --labels labels.csv --title "Our graph" -o z.png'],
    "demo": ["--files sample"],
    "check-gpu": ["--nodes 20000"],
    "dataset": ["cora -o cora"],
}


def epilog(command: str) -> str:
    """A paragraph that click does not rewrap."""
    lines = (f"  graphgait {command} {arguments}" for arguments in EXAMPLES[command])
    return "\n".join(["Example:", "", "\b", *lines])
