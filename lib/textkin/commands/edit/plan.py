"""The edits that were asked for, checked against the run's topics. Every id is one of the old run's."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from textkin.arrays import Ints
from textkin.clustering.names import name_key
from textkin.commands.edit.options import EditOptions
from textkin.errors import InputError

_MOST_LISTED = 40


@dataclass(frozen=True)
class Plan:
    merges: list[list[int]]  # each in order
    splits: list[int]
    names: dict[int, str]  # all that the user has given so far, by the id after merging
    drops: list[int]

    @classmethod
    def of(cls, options: EditOptions, names: Mapping[int, str], users_names: Mapping[int, str]) -> Self:
        """`names` has all the run's topics, and `users_names` those that earlier edits named."""
        renames = [(int(each.partition("=")[0]), each.partition("=")[2]) for each in map(str, options.rename)]
        groups, splits, drops = _groups(options.merge), _all(options.split), _all(options.drop)
        asked = {"--merge": _all(options.merge), "--split": splits, "--drop": drops}
        _check_ids(asked, [cluster for cluster, _ in renames], names)
        merges: list[set[int]] = []
        for group in groups:
            if len(group) < 2:
                raise InputError(
                    "--merge joins two topics or more; give their ids together, as in --merge 3,7."
                )
            linked = [other for other in merges if other & group]
            merges = [other for other in merges if other not in linked] + [group.union(*linked)]
        plan = cls(sorted(map(sorted, merges)), splits, {}, drops)
        for cluster, name in renames:
            if plan.names.setdefault(target := int(plan.merged(np.array([cluster]))[0]), name) != name:
                raise InputError(f"--rename gives topic {target} two names; keep one.")
        for cluster in sorted(users_names.keys() - drops):  # a merged topic keeps its first part's
            plan.names.setdefault(int(plan.merged(np.array([cluster]))[0]), users_names[cluster])
        plan._check_names(names)
        return plan

    def merged(self, clusters: Ints) -> Ints:
        for group in self.merges:
            clusters = np.where(np.isin(clusters, group), group[0], clusters).astype(clusters.dtype)
        return clusters

    def _check_names(self, names: Mapping[int, str]) -> None:
        replaced = {
            *self.names,
            *self.splits,
            *self.drops,
            *(each for group in self.merges for each in group),
        }
        owners = {name_key(name): cluster for cluster, name in names.items() if cluster not in replaced}
        for cluster, name in self.names.items():
            if (other := owners.setdefault(name_key(name), cluster)) != cluster:
                raise InputError(
                    f"Topics {other} and {cluster} would both be called {name!r}; choose another name."
                )


def _groups(values: Any) -> list[set[int]]:
    return [set(map(int, each.split(","))) for each in values]


def _all(values: Any) -> list[int]:
    return sorted(set().union(*_groups(values)))


def _check_ids(asked: dict[str, list[int]], renamed: list[int], names: Mapping[int, str]) -> None:
    if not any([*asked.values(), renamed]):
        raise InputError("Say what to change, with --merge, --split, --rename or --drop.")
    for flag, clusters in (asked | {"--rename": renamed}).items():
        if unknown := [cluster for cluster in clusters if cluster not in names]:
            listed = ", ".join(map(str, [*names][:_MOST_LISTED])) + ", ..." * (len(names) > _MOST_LISTED)
            raise InputError(f"The run has no topic {unknown[0]}; give {flag} one of: {listed}.")
    seen: dict[int, str] = {}
    for flag, clusters in asked.items():
        for cluster in clusters:
            if (other := seen.setdefault(cluster, flag)) != flag:
                raise InputError(
                    f"Topic {cluster} is in both {other} and {flag}; do one, and then edit the result."
                )
    if both := set(renamed) & set(asked["--drop"]):
        raise InputError(f"Topic {min(both)} is in both --rename and --drop; keep one of the two.")
    if len(asked["--drop"]) == len(names):
        raise InputError("--drop would leave no topic; keep at least one.")
