"""The train command, after which each process leaves a hash of its own weights beside the run."""

import os
import sys
from pathlib import Path

from edge_reid.cli.app import main
from edge_reid.models import checkpoint
from edge_reid.train import objectives, run

folder, batches = Path(sys.argv[sys.argv.index("--out") + 1]), []
run_stage, draw = run.run_stage, objectives.Supervised.draw


def witnessed_stage(network, *arguments, **options):
    run_stage(network, *arguments, **options)
    (folder / f"{os.environ['RANK']}.txt").write_text(f"{checkpoint.describe(network).embedding_space}\n{batches}")


def witnessed_draw(self, rng):
    drawn = draw(self, rng)
    batches.append(self.data.labels[drawn[0]].tolist())
    return drawn


run.run_stage, objectives.Supervised.draw = witnessed_stage, witnessed_draw
main()
