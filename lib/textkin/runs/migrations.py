"""Reading runs of earlier formats as today's. They stay in their own format.

Format 2 added `checksum`, `checksums`, `code` and `locations` to run.json, and word_lists.json.
"""

from typing import Any

from textkin.runs.folder import Folder

# Format 1 has no checksum of run.json, so any other name there is damage.
FORMAT_1_COMMANDS = {
    "cluster",
    "communities",
    "concepts",
    "neighbors",
    "predict",
    "terms",
    "train",
    "vectorize",
}


def migrate_manifest(manifest: dict[str, Any]) -> dict[str, Any]:
    """With all of today's keys. `format_version` stays, since it describes the other files too."""
    if manifest["format_version"] < 2:
        manifest = {
            "checksums": dict.fromkeys(manifest["files"]),
            "code": {},
            "locations": _local_paths({**manifest.get("settings", {}), "inputs": manifest.get("inputs")}),
        } | manifest
    return manifest


def _local_paths(settings: dict[str, Any]) -> dict[str, Any]:
    """Format 1 has paths as they were typed, and remote addresses without the options that they need."""
    names = ("inputs", "user_dict", "stop_words", "model", "wordnet", "known", "corpus")
    return {name: settings[name] for name in names if settings.get(name) and "://" not in str(settings[name])}


def format_1_word_lists(folder: Folder) -> dict[str, str]:
    """What word_lists.json would hold, from the analyzer that a model stores."""
    for name in ("vectorizer.json", "model/classifier.json"):
        if name in folder and (analyzer := folder.json(name)["analyzer"]):
            lists = {"user_dict": analyzer["dictionary"], "stop_words": analyzer["user_stop_words"]}
            return {option: "\n".join(words) for option, words in lists.items()}
    return {}
