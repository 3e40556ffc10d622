"""The optimizer and the schedule of its rate."""

from typing import Any

import keras
from keras import ops

from plant_disease.training.recipe import Recipe


class ConvMuon(keras.optimizers.Muon):
    """Muon (Jordan et al. 2024) for convolutions, each kernel taken as one matrix. Adam updates all else."""

    def __init__(self, rate: Any, weight_decay: float | None) -> None:
        super().__init__(rate, weight_decay=weight_decay, adam_weight_decay=weight_decay, momentum=0.9)
        self.precision = "bfloat16" if keras.config.dtype_policy().compute_dtype == "bfloat16" else "float32"

    def _should_use_adamw(self, variable: keras.Variable) -> bool:
        return len(variable.shape) != 4 or variable.shape[-1] == 1  # A depthwise kernel has one column.

    def zeropower_via_newtonschulz5(self, x: Any, steps: int) -> Any:
        matrix = ops.reshape(x, (-1, x.shape[-1]))
        unit = ops.cast(matrix / (ops.sqrt(ops.sum(matrix * matrix)) + 1e-12), self.precision)
        orthogonal = ops.cast(super().zeropower_via_newtonschulz5(unit, steps), x.dtype)
        return ops.reshape(super().lr_adjust(orthogonal), x.shape)

    def lr_adjust(self, x: Any) -> Any:
        return x  # Done above, where the kernel is a matrix.


def optimizer_for(recipe: Recipe, rate: float, steps: int) -> keras.optimizers.Optimizer:
    warmup = steps // 20 + 1
    cosine = keras.optimizers.schedules.CosineDecay(
        rate / 20, max(steps - warmup, 1), recipe.update.final_rate, warmup_target=rate, warmup_steps=warmup
    )
    kind = {"adam": keras.optimizers.Adam, "muon": ConvMuon}[recipe.update.optimizer]
    optimizer = kind(cosine if recipe.update.cosine else rate, weight_decay=recipe.update.weight_decay or None)
    optimizer.exclude_from_weight_decay(var_names=["bias", "gamma", "beta"])
    return optimizer
