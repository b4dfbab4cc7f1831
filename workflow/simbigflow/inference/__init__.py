"""From a training table to posterior samples, by neural posterior estimation with sbi."""

from simbigflow.inference.model import Model
from simbigflow.inference.recipes import RECIPES
from simbigflow.inference.sampling import sample
from simbigflow.inference.training import train

__all__ = ["RECIPES", "Model", "sample", "train"]
