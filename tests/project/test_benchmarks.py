import runpy

from images import ROOT

from styleloom import NODE_CLASS_MAPPINGS
from styleloom.cli.commands import COMMANDS

# Style Region is timed with a stylizer. The others read a sample, or pass a string on.
UNTIMED_NODES = {"StyleRegion", "SampleImage", "RepeatLayout", "SymmetryGroup"}
TRAINING_MODULES = ("convert", "evaluate", "fine_tune", "train")


def test_interface_benchmark_covers_every_node_and_image_command(tmp_path):
    features = runpy.run_path(ROOT / "benchmarks/features.py")["create_features"](tmp_path)
    nodes = {node_id.removeprefix("StyleLoom") for node_id in NODE_CLASS_MAPPINGS}
    commands = {name for name, x in COMMANDS.items() if x.module_name not in TRAINING_MODULES}
    assert nodes - {feature.node for feature in features} == UNTIMED_NODES
    assert commands - {feature.command for feature in features} == set()
