"""Finding a command's part of the page, which is section.py and section.html in the command's folder."""

from importlib import import_module
from importlib.resources import files

from jinja2 import Template

from textkin.commands import COMMANDS, Command
from textkin.errors import InputError
from textkin.reporting.page.content import Content
from textkin.reporting.page.templating import templates
from textkin.runs.run import Run


def command_of(run: Run) -> Command:
    if run.command not in COMMANDS:
        raise InputError(f"This textkin cannot show a run of `{run.command}`; upgrade textkin.")
    return COMMANDS[run.command]


def describe(run: Run) -> Content:
    return import_module(f"{_package(run)}.section").describe(run)


def section_template(run: Run) -> Template:
    return templates().from_string((files(_package(run)) / "section.html").read_text("utf-8"))


def _package(run: Run) -> str:
    return f"textkin.commands.{command_of(run).name}"
