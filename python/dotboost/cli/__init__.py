"""The `dotboost` command. Data goes to standard output; progress and messages to standard error."""

from importlib import import_module
from typing import Any

import click

from dotboost.cli.messages import as_messages

_COMMANDS = [
    *("demo", "label", "train", "detect", "match"),
    *("calibrate", "propose", "evaluate", "inspect"),
]


class _Commands(click.Group):
    """Imports only the command that runs, and turns errors and warnings into one line each."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return _COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        return getattr(import_module(f"dotboost.cli.{cmd_name}"), cmd_name)

    def invoke(self, ctx: click.Context) -> Any:
        with as_messages(ctx):
            return super().invoke(ctx)


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="dotboost")
def main() -> None:
    """Find objects in images on a plain CPU. Start with `dotboost demo`."""
