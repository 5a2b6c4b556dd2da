"""TRL's own trainer on `env.rewards`."""

from __future__ import annotations

import runpy
from pathlib import Path


def test_the_grpo_example_changes_the_weights(tmp_path: Path) -> None:
    from transformers import AutoModelForCausalLM

    example = runpy.run_path(str(Path(__file__).parents[4] / "examples/python/grpo.py"))
    trainer = example["train"](tmp_path)
    step = trainer.state.log_history[0]
    # Some scripts are right and some are not, or there would be nothing to learn from.
    assert trainer.state.global_step == 1
    assert 0 < step["rewards/rewards/mean"] < 1
    assert step["grad_norm"] > 0
    before = AutoModelForCausalLM.from_pretrained(example["MODEL"]).get_input_embeddings().weight
    assert not trainer.model.get_input_embeddings().weight.float().equal(before.float())
