"""Recipes: a network and the stages that train it, read from TOML."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from edge_reid.core.errors import InputError
from edge_reid.core.files import PathLike
from edge_reid.formats.settings import Amount, Count, build, reading_toml
from edge_reid.models.config import DaraConfig, NetworkConfig

NAMED = {path.stem: path for path in sorted(Path(__file__).with_name("recipes").glob("*.toml"))}
KINDS = ("finetune", "retrofit", "distil", "fit-head")
OPTIMISERS = ("adamw", "sgd")


@dataclass(frozen=True)
class CnmConfig:
    """The paper's constants where it gives them, and else those of its authors' release."""

    neighbours: Count = 8
    reciprocal: Count = 3
    margin: Amount = 0.2
    memory: Count = 4096
    momentum: Amount = 0.993
    intra_weight: Amount = 3.0
    cross_weight: Amount = 9.0
    warm_up_epochs: Count = 3

    def __post_init__(self) -> None:
        if not 1 <= self.reciprocal <= self.neighbours or self.momentum > 1 or self.memory > 2**20:
            raise InputError("reciprocal must be from 1 to neighbours, momentum at most 1, and memory at most 1048576")


@dataclass(frozen=True)
class Stage:
    """One stage. docs/training.md says which settings each kind reads."""

    kind: str
    epochs: Amount = 1.0
    learning_rate: Amount = 3.5e-4
    head_rate_factor: Amount = 1.0
    weight_decay: Amount = 0.0
    identities: Count = 16
    photos_each: Count = 4
    corrupted_share: Amount = 0.0
    augmix: bool = False
    update_batchnorm: bool = False
    add_experts: bool = False
    individual_weight: Amount = 0.0
    relation_weight: Amount = 0.0
    hard_pairs: Count = 8
    shrinkage: Amount = 2.0
    optimiser: str = "adamw"
    triplet_margin: Amount = 0.3
    label_smoothing: Amount = 0.1
    cnm: bool = False
    teacher_weight: Amount = 1.0
    trim: Amount = 0.0
    moved_share: Amount = 0.0
    painted_share: Amount = 0.25
    made_up_share: Amount = 0.0
    balance_weight: Amount = 0.0

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise InputError(f"a stage's kind must be one of {', '.join(KINDS)}, not '{self.kind}'")
        if self.optimiser not in OPTIMISERS or self.label_smoothing > 1:
            raise InputError(f"the optimiser must be {' or '.join(OPTIMISERS)}, and label_smoothing at most 1")
        if min(self.epochs, self.learning_rate, self.shrinkage) <= 0:
            raise InputError("epochs, learning_rate and shrinkage must be above 0")
        if self.trim > 0.4:
            raise InputError("trim must be at most 0.4")
        shares = self.corrupted_share, self.moved_share, self.painted_share, self.made_up_share
        if min(self.identities, self.photos_each) < 2 or max(shares) > 1:
            raise InputError("identities and photos_each must be at least 2, and each share at most 1")

    @property
    def batch_size(self) -> int:
        return self.identities * self.photos_each

    @property
    def needs_experts(self) -> bool:
        return self.add_experts or self.kind == "retrofit"

    @property
    def needs_names(self) -> bool:
        return self.kind != "distil"


@dataclass(frozen=True)
class Recipe:
    name: str
    stages: tuple[Stage, ...]
    network: NetworkConfig = field(default_factory=NetworkConfig)
    dara: DaraConfig = field(default_factory=DaraConfig)
    holdout: Amount = 0.0
    """The share of the individuals to keep out of training, for validation."""
    needs_start: bool = False
    """Whether it makes sense only with `--from`."""
    cnm: CnmConfig = field(default_factory=CnmConfig)

    def __post_init__(self) -> None:
        if not 0 <= self.holdout <= 0.5:
            raise InputError(f"holdout must be from 0 to 0.5, not {self.holdout}")


def choose_recipe(
    name: str | None, config: PathLike | None, epochs: float | None, holdout: float | None, cnm: bool | None = None
) -> Recipe:
    """`epochs` is the most that any stage runs, and `cnm` switches it on or off in all of them."""
    if name is not None and config is not None:
        raise InputError("give a recipe's name or a recipe file, not both")
    if name is not None and name not in NAMED:
        raise InputError(f"there is no recipe '{name}': choose from {', '.join(NAMED)}")
    recipe = read_recipe(NAMED[name or "default"] if config is None else Path(config))
    if epochs is not None:
        shortened = (replace(stage, epochs=min(stage.epochs, epochs)) for stage in recipe.stages)
        recipe = replace(recipe, stages=tuple(shortened))
    if cnm is not None:
        recipe = replace(recipe, stages=tuple(replace(stage, cnm=cnm) for stage in recipe.stages))
    return recipe if holdout is None else replace(recipe, holdout=holdout)


def read_recipe(file: Path) -> Recipe:
    with reading_toml(file) as tables:
        stages = tables.pop("stage", None)
        if not isinstance(stages, list):
            raise InputError("there is no [[stage]]")
        recipe = build(Recipe, {"name": file.stem} | tables | {"stages": stages})
        if recipe.network.dara:
            raise InputError("the experts' settings go under [dara], not [network.dara]")
        return recipe
