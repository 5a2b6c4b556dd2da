"""Runs SpreadsheetBench on a Ray cluster. The same command resumes it. Needs `rollout[ray]`.

python cluster.py verified runs/ray --model openai/Qwen/Qwen3-8B --base-url http://localhost:8000/v1
"""

import argparse
import logging
import sys

import ray
import rollout
import rollout.ray

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", help="the dataset's folder, on this machine only")
parser.add_argument("out", help="the run folder, on this machine only")
parser.add_argument("--address", default="auto", help="the Ray cluster")
parser.add_argument("--model", required=True)
parser.add_argument("--base-url", help="as the nodes see it")
parser.add_argument("--ids")
parser.add_argument("--protocol")
parser.add_argument("--concurrency", type=int, default=128, help="over all nodes")
options = vars(parser.parse_args())

logging.basicConfig(level=logging.INFO)
ray.init(address=options.pop("address"))
result = rollout.run_spreadsheet(**options, cluster=rollout.ray.Cluster())
summary = result.summary
print(f"{summary.passed} of {summary.scored} pass; {summary.unscored} unscored")
sys.exit(0 if result.complete else 3)
