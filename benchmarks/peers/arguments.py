"""The command line that the clustering peers share."""

import argparse


def parse(description: str) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("corpus", help="a Parquet file with id and text")
    parser.add_argument("output", help="where to write id and cluster, as Parquet")
    parser.add_argument("--clusters", type=int, required=True)
    parser.add_argument("--language", choices=["zh", "fr", "en"], required=True)
    return parser.parse_args()
