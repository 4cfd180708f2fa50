"""Recipes: a network and the stages that train it, read from TOML."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from edge_reid.errors import InputError
from edge_reid.files import PathLike
from edge_reid.formats.settings import build, reading_toml
from edge_reid.models.config import DaraConfig, NetworkConfig

NAMED = {path.stem: path for path in sorted(Path(__file__).with_name("recipes").glob("*.toml"))}
KINDS = ("finetune", "retrofit", "distil", "fit-head")


@dataclass(frozen=True)
class Stage:
    """One stage. docs/training.md says which settings each kind reads."""

    kind: str
    epochs: float = 1.0
    learning_rate: float = 3.5e-4
    head_rate_factor: float = 1.0
    weight_decay: float = 0.0
    identities: int = 16
    photos_each: int = 4
    corrupted_share: float = 0.0
    augmix: bool = False
    update_batchnorm: bool = False
    add_experts: bool = False
    individual_weight: float = 0.0
    relation_weight: float = 0.0
    hard_pairs: int = 8
    shrinkage: float = 2.0

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise InputError(f"a stage's kind must be one of {', '.join(KINDS)}, not '{self.kind}'")
        if min(self.epochs, self.learning_rate, self.shrinkage) <= 0:
            raise InputError("epochs, learning_rate and shrinkage must be above 0")
        if min(self.identities, self.photos_each) < 2 or self.corrupted_share > 1:
            raise InputError("identities and photos_each must be at least 2, and corrupted_share at most 1")

    @property
    def batch_size(self) -> int:
        return self.identities * self.photos_each

    @property
    def needs_names(self) -> bool:
        return self.kind != "distil"


@dataclass(frozen=True)
class Recipe:
    name: str
    stages: tuple[Stage, ...]
    network: NetworkConfig = field(default_factory=NetworkConfig)
    dara: DaraConfig = field(default_factory=DaraConfig)
    holdout: float = 0.0
    """The share of the individuals to keep out of training, for validation."""
    needs_start: bool = False
    """Whether it makes sense only with `--from`."""

    def __post_init__(self) -> None:
        if not 0 <= self.holdout <= 0.5:
            raise InputError(f"holdout must be from 0 to 0.5, not {self.holdout}")


def choose_recipe(name: str | None, config: PathLike | None, epochs: float | None, holdout: float | None) -> Recipe:
    """`epochs` is the most that any stage runs."""
    if name is not None and config is not None:
        raise InputError("give a recipe's name or a recipe file, not both")
    if name is not None and name not in NAMED:
        raise InputError(f"there is no recipe '{name}': choose from {', '.join(NAMED)}")
    recipe = read_recipe(NAMED[name or "default"] if config is None else Path(config))
    if epochs is not None:
        recipe = replace(recipe, stages=tuple(replace(s, epochs=min(s.epochs, epochs)) for s in recipe.stages))
    return recipe if holdout is None else replace(recipe, holdout=holdout)


def read_recipe(file: Path) -> Recipe:
    with reading_toml(file) as tables:
        stages = tables.pop("stage", None)
        if not isinstance(stages, list):
            raise InputError("there is no [[stage]]")
        network, dara = build(NetworkConfig, tables.pop("network", {})), build(DaraConfig, tables.pop("dara", {}))
        steps = tuple(build(Stage, table) for table in stages)
        return build(Recipe, {"name": file.stem} | tables, stages=steps, network=network, dara=dara)
