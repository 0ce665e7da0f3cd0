"""A command that writes a run: its options, its input, and whether it has anything new to do."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import pyarrow as pa

from textkin.commands.common.options import RunOptions
from textkin.engine.memory import Need
from textkin.errors import InputError
from textkin.io.inputs import Documents
from textkin.options import parse_size
from textkin.runs.code_version import code_version
from textkin.runs.manifest import REPORT, Manifest, names_in
from textkin.runs.run import Run
from textkin.runs.writer import RunWriter, fingerprint, storable
from textkin.semantic.encoder import Encoder
from textkin.stages.config import SemanticConfig, SimilarityConfig, TextConfig
from textkin.stages.context import Context
from textkin.stages.encoders import EncoderChoice
from textkin.stages.history import History
from textkin.stages.memory.budget import MemoryBudget
from textkin.stages.memory.corpus_size import CorpusSize
from textkin.stages.memory.needs import Footprint
from textkin.stages.read.corpus import Corpus, InputRows, read_corpus
from textkin.stages.read.labels import Labels
from textkin.stages.read.rows import Source
from textkin.stages.survey import Survey, WordLists
from textkin.stages.tokenize import TokenizedCorpus, tokenize

# These describe a run itself, and not its results.
_NEVER_COPIED = ("changes.parquet", "rejects.parquet", REPORT)
_TOKEN_COUNTS = ("tokenized", "reused")


class Job[Options: RunOptions]:
    """`open_job` makes one. Only the command itself sees it: its stages get `context` and their configs."""

    result: Run  # once the job has ended

    def __init__(
        self,
        run: RunWriter,
        inputs: Sequence[Documents],
        options: Options,
        estimate: Callable[[Options, Sequence[CorpusSize]], Need] | None,
    ) -> None:
        self.run, self.inputs, self.options = run, inputs, options
        self.context = Context(run, inputs, options, parse_size(options.memory) if options.memory else None)
        _check_semantic(options)
        self.memory = MemoryBudget(
            self.context, footprint_of(options), estimate and partial(estimate, options)
        )
        semantic = options if isinstance(options, SemanticConfig) else SemanticConfig()
        self._encoders = EncoderChoice(self.context, semantic, options.quiet)
        self.word_lists = WordLists()
        self.rows: InputRows | None = None
        self.fingerprint: str | None = None
        self._is_repairing = False

    def source(self, inputs: Sequence[Documents] = (), has_others: bool = False) -> Source:
        """The job's input, or another. A reading option may be meant for `others`, or carried from before."""
        settings, previous = vars(self.options), self.run.previous
        carried = [name for name in settings if previous and previous.settings.get(name) == settings[name]]
        may_be_unused = list(settings) if has_others or "input" in self.run.metrics else carried
        return Source.of(inputs or self.inputs, self.options, may_be_unused)

    def read_corpus(self, source: Source | None = None) -> Corpus:
        """The documents that the run is about."""
        corpus, self.rows = read_corpus(self.context, source or self.source(), self.memory, self.run.previous)
        self.run.counts |= {"documents": len(corpus), "rejected": self.rows.rejected}
        self.memory.admit_job()
        return corpus

    def read_other_corpus(self, source: Source) -> tuple[Corpus, InputRows]:
        """Documents that only inform the result, and so are neither counted nor exported."""
        return read_corpus(self.context, source.with_columns(keep=()), self.memory)

    def choose_encoder(self, *inputs: Corpus | pa.StringArray | None) -> Encoder | None:
        """The sentence model, if the job has one. The run records it."""
        if encoder := self._encoders.choose(*inputs):
            self.run.metrics["encoder"] = encoder.describe()
            self.memory.hold_encoder(encoder)
            if inputs and isinstance(inputs[0], Corpus):
                self.memory.admit_job()
        return encoder

    def history(self) -> History | None:
        """From the previous run, if it made clusters by the same command and method."""
        previous = self.run.previous
        if not previous or previous.command != self.run.command:
            return None
        # A damaged run that had no predecessor itself comes out the same only from a fresh start.
        is_first = previous.metrics.keys().isdisjoint(["new_clusters", "edits"])
        if is_first and previous.manifest["fingerprint"] == self.fingerprint:
            return None
        is_same_method = previous.settings.get("method") == vars(self.options).get("method")
        return History(self.context, previous) if is_same_method or "edits" in previous.metrics else None

    def tokenize(
        self, corpus: Corpus, prefix: str = "", labels: Labels | None = None
    ) -> tuple[TokenizedCorpus, Survey]:
        return tokenize(self.context, corpus, TextConfig.of(self.options), self.word_lists, prefix, labels)

    def note_options_without_effect(self) -> None:
        for field, rule in self.options.without_effect():
            self.run.notes.append(
                f"{field.flag} had no effect, since it is for --{rule.choice} {rule.values[0]}."
            )

    def is_new(self, *inputs: Any) -> bool:
        """False if the output or `--previous` holds this very run. `inputs` identify all that was read."""
        fields = self.options.FIELDS
        settings = {
            name: value for name, value in vars(self.options).items() if fields[name].option.affects_result
        }
        for name in WordLists._fields:  # what a list holds counts, and not where it is
            settings[name] = "none" in map(str.lower, settings.get(name, ()))
        encoder = self.run.metrics.get("encoder", {}).get("checksum")
        self.fingerprint = fingerprint(
            code_version(), self.run.command, storable(settings), self.word_lists, encoder, *inputs
        )
        if (
            (previous := self.run.previous)
            and previous.command == self.run.command
            and "edits" in previous.metrics
        ):
            self.fingerprint = _with_edits(self.fingerprint, previous.metrics["edits"]["key"])
        if self._is_finished():
            return False
        if previous and previous.manifest["fingerprint"] == self.fingerprint:
            with self.run.noting_damage("so it was computed again"):
                self._copy_whole(previous)
                return False
            self._is_repairing = True
        return True

    def is_new_edit(self, origin: Run, key: str) -> bool:
        """A later job with the origin's input and settings then has only to copy the edited run."""
        self.fingerprint = _with_edits(origin.manifest["fingerprint"], key)
        return not self._is_finished()

    def _is_finished(self) -> bool:
        return (finished := self.run.output.finished) is not None and self._holds_this_run(finished)

    def _holds_this_run(self, finished: Manifest) -> bool:
        """False if it does, but damaged: the job then replaces it."""
        address = self.run.folder.address
        if finished["fingerprint"] != self.fingerprint:
            other = "other input or settings" if finished["code"] == code_version() else "another version"
            if _with_edits(finished["fingerprint"], "") == _with_edits(self.fingerprint or "", ""):
                other = "the same input with other edits"
            raise InputError(f"{address} holds a run of {other}; choose a new folder, or add --overwrite.")
        stored = Run(self.options.output or "")
        if not address.is_local:  # where nothing can be replaced safely
            stored.verify()
            return True
        with self.run.noting_damage("so the run was made again"):
            stored.verify()
            return True
        self.run.output.open(overwrite=True)
        return False

    def _copy_whole(self, previous: Run) -> None:
        """Nothing has changed, so the previous results are these."""
        self.copy_run(previous, names_in(previous.manifest))
        self.run.notes.append(
            "The input and settings are those of the previous run, so its results were copied."
        )

    def copy_run(self, run: Run, names: Iterable[str]) -> None:
        """Takes over these files, which include all that are cached, and the run's counts and metrics."""
        self._copy_previous(run, names)
        self.run.output.stages = run.manifest["stages"]
        self.run.counts["reused"] = sum(run.counts.get(name, 0) for name in _TOKEN_COUNTS)

    def _copy_previous(self, previous: Run, names: Iterable[str]) -> None:
        with self.context.stage("copy"):
            self.run.output.copy(previous, [name for name in names if name not in _NEVER_COPIED])
        self.run.counts = previous.counts | {name: self.run.counts[name] for name in _TOKEN_COUNTS}
        if "embedded" in self.run.counts:
            self.run.counts["embedded"] = 0
        # The same documents may have come in another kind of file.
        self.run.metrics = previous.metrics | {
            key: value for key, value in self.run.metrics.items() if key == "input"
        }

    def restore_previous_results(self) -> None:
        """If only a damaged cache kept the previous run from being copied, its results still stand."""
        if self._is_repairing and (previous := self.run.previous):
            cached = [name for stage in previous.manifest["stages"].values() for name in stage["names"]]
            results = [name for name in names_in(previous.manifest) if name not in (*cached, *_NEVER_COPIED)]
            with self.run.noting_damage("so it was computed again"):
                for name in results:
                    previous.folder.verify(name)
                self._copy_previous(previous, results)


def _with_edits(unedited: str, key: str) -> str:
    return f"{unedited.partition('+')[0]}+{key}"


def _check_semantic(options: RunOptions) -> None:
    for field, rule in options.without_effect():
        if field.name in (*SemanticConfig.FIELDS, "classes"):
            other, value = options.FIELDS[rule.choice], getattr(options, rule.choice)
            flag = (
                f"--no-{other.flag[2:]}" if value is False else f"{other.flag} {value}".removesuffix(" True")
            )
            raise InputError(f"{field.flag} does not go with {flag}; drop one of the two.")


def footprint_of(options: RunOptions) -> Footprint:
    return Footprint(
        TextConfig.of(options), SimilarityConfig.of(options), bool(options.export), options.report
    )
