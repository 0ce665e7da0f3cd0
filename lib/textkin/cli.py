"""The command line, for `textkin` and for the jobs that spark-submit runs."""

import argparse
import gc
import logging
import os
import signal
import sys
import traceback
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NoReturn

from textkin.commands import COMMANDS, Command
from textkin.commands.vectorize.options import VectorizeOptions
from textkin.errors import InputError, TextkinError
from textkin.options import Field, nearest
from textkin.reporting.terminal import LogLines, show, show_line
from textkin.stages.config import SimilarityConfig

_LONGEST_NAME = 200


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message[0].upper()}{message[1:]}; see `{self.prog} --help`.")


def run(*arguments: str) -> NoReturn:
    """Runs a command as a whole process, which may take liberties that a library may not."""
    # A job makes few cycles, and each search for them walks all the libraries' objects.
    gc.set_threshold(200_000)
    # A scheduler's SIGTERM gets the same clean-up as Ctrl-C.
    signal.signal(signal.SIGTERM, _interrupt)
    if signal.getsignal(signal.SIGINT) is not signal.SIG_IGN:  # as it is for a shell's background job
        signal.signal(signal.SIGINT, _interrupt)
    sys.excepthook = lambda *error: show("".join(traceback.format_exception(*error)).rstrip(), sys.stderr)
    status = main([*arguments, *sys.argv[1:]])
    gc.freeze()
    sys.exit(status)


def _interrupt(*_: object) -> NoReturn:
    logging.disable()  # py4j would log the interrupt, with a traceback
    raise KeyboardInterrupt


def main(arguments: Sequence[str]) -> int:
    name, *rest = arguments or ["--help"]
    try:
        with _application():
            show(_answer(name, rest), sys.stdout)
    except BrokenPipeError:  # as after `| head`
        sys.stdout = None
    except (TextkinError, OSError) as error:
        show_line(f"textkin: {error}")
        return 2 if isinstance(error, InputError) else 1
    except (UnicodeEncodeError, UnicodeDecodeError) as error:  # Arrow takes and gives only names in UTF-8
        name = os.fsdecode(error.object)[-_LONGEST_NAME:]
        show_line(
            f"textkin: {name} is not UTF-8; if it is a file's name, rename it, for example with convmv."
        )
        return 2
    except KeyboardInterrupt:
        show_line("textkin: Interrupted; the same command resumes the run.")
        return 1
    return 0


def _application() -> AbstractContextManager[None]:
    if "PYSPARK_GATEWAY_PORT" not in os.environ:  # which spark-submit sets
        return nullcontext()
    from textkin.engine.spark_session import submitted_application

    return submitted_application()


def _answer(name: str, arguments: list[str]) -> str:
    if name in ("-h", "--help", "help"):
        return _overview()
    if name == "--version":
        from importlib.metadata import version

        return f"textkin {version('textkin')}"
    if name not in COMMANDS:
        raise InputError(f"There is no command {name!r}; the nearest is {nearest(name, COMMANDS)!r}.")
    command = COMMANDS[name]
    positional, options = _parse(command, arguments)
    logger = logging.getLogger("textkin")
    logger.handlers, logger.propagate = [LogLines()], False
    logger.setLevel(logging.INFO)
    return command.summarize(command.function(*positional, **options))


def _overview() -> str:
    return "\n".join(
        [
            "usage: textkin COMMAND ...\n",
            "Cluster and classify Chinese, French and English text, on a laptop or on Spark.\n",
            *(f"  {command.name:<13}{command.summary}" for command in COMMANDS.values()),
            "\nStart with `textkin cluster FILE -o RUN`. `textkin COMMAND --help` lists a command's options.",
        ]
    )


def _parse(command: Command, arguments: list[str]) -> tuple[list[str], dict[str, Any]]:
    parser = _Parser(
        prog=f"textkin {command.name}",
        usage=f"%(prog)s {' '.join(command.arguments)} [options]",
        description=f"{command.summary[0].upper()}{command.summary[1:]}.",
        argument_default=argparse.SUPPRESS,  # so that only flags that were typed beat the config file
        allow_abbrev=False,
        add_help=False,
    )
    parser.add_argument("positional", nargs="*", help=argparse.SUPPRESS)
    main_options, others = (parser.add_argument_group(title) for title in ("main options", "other options"))
    fields = command.options.FIELDS.values()
    # A command's own options come before those that it inherits.
    inherited = VectorizeOptions.FIELDS, SimilarityConfig.FIELDS
    for field in sorted(fields, key=lambda field: [field.name in each for each in inherited]):
        _add_flag(main_options if field.option.main else others, field)
    others.add_argument("-h", "--help", action="help", help="show this help")

    parsed, unknown = parser.parse_known_intermixed_args(arguments)
    if unknown:
        flag = unknown[0].partition("=")[0]
        known = [_flag(field) for field in fields]
        raise InputError(f"`{parser.prog}` has no option {flag}; the nearest is {nearest(flag, known)}.")
    options = vars(parsed)
    positional = options.pop("positional", [])
    if not command.arguments[-1].endswith("...") and len(positional) != len(command.arguments):
        parser.error(f"give {' '.join(command.arguments)}")
    return positional, options


def _flag(field: Field) -> str:
    return f"--no-{field.flag[2:]}" if field.option.default is True else field.flag


def _add_flag(group: argparse._ArgumentGroup, field: Field) -> None:
    option = field.option
    flags = ["-o", field.flag] if field.name == "output" else [_flag(field)]
    text = option.help.replace("%", "%%")
    if field.kind is bool:
        group.add_argument(*flags, dest=field.name, action="store_const", const=not option.default, help=text)
        if option.affects_result:  # to undo what --previous would carry on with
            opposite = field.flag if option.default else f"--no-{field.flag[2:]}"
            group.add_argument(
                opposite, dest=field.name, action="store_const", const=option.default, help=argparse.SUPPRESS
            )
        return
    group.add_argument(
        *flags,
        action="append" if field.repeatable else "store",
        metavar=option.metavar or "|".join(field.choices) or None,
        help=text if option.default in (None, ()) else f"{text} (default: {option.default})",
    )
