"""Errors and warnings as the terminal shows them: one line each, in the command's own terms."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import click
import cv2

from dotboost.cli.terminal import escaping
from dotboost.errors import DotboostError, DotboostWarning

_OUT_OF_MEMORY = "there is not enough memory: try smaller images, or fewer --threads"
# An argument's name in a message, perhaps in backticks, with a value, or as in `Recipe(name=1)`.
# What touches a slash, a quote or a suffix is part of a path or of the user's own text.
_ARGUMENT = re.compile(
    r"""(?<![\w/\\.'"`=?&-]) (?P<tick>`)? (?P<call>[A-Z]\w+\()?
    (?P<name>[a-z][a-z_]*) (?:=(?P<value>\([^()]*\)|[^\s,;:()`]*[^\s,;:()`.]|))?
    (?(call)\)) (?(tick)`) (?![\w/\\'"=-]|\.\w)""",
    re.VERBOSE,
)


@contextmanager
def as_messages(context: click.Context) -> Iterator[None]:
    """Run a command with its output escaped, and with no traceback for what a user can mend."""
    # What OpenCV would print about a bad file, the error says already. Version 5 moved the switch.
    getattr(cv2.utils, "logging", cv2).setLogLevel(0)
    with escaping(), warnings.catch_warnings():
        warnings.simplefilter("always", DotboostWarning)
        warnings.showwarning = lambda text, *_, **__: _show("Warning", text, context)
        try:
            yield
            return
        except click.ClickException as error:
            error.show()
            context.exit(error.exit_code)
        except BrokenPipeError:
            # The reader has had enough. Click ends quietly.
            raise
        except (DotboostError, OSError) as error:
            _show("Error", error, context)
        except MemoryError:
            _show("Error", _OUT_OF_MEMORY, context)
        except cv2.error as error:
            if error.code != cv2.Error.StsNoMem:
                raise
            _show("Error", _OUT_OF_MEMORY, context)
        context.exit(1)


def show_error(error: object) -> None:
    """Print an error that the command carries on after."""
    _show("Error", error, click.get_current_context().find_root())


def with_flags(message: str, command: click.Command) -> str:
    """A library's message, with each argument that it names turned into the command's flag.

    A word counts as an argument if it has an underscore, backticks or an equals sign, or if it
    opens a clause and "must" follows.
    """
    options = {p.name: p for p in command.params if isinstance(p, click.Option)}

    def as_flag(match: re.Match[str]) -> str:
        option, value = options.get(match["name"]), match["value"]
        before, after = message[: match.start()], message[match.end() :]
        is_subject = after.startswith(" must ") and (not before or before.endswith(": "))
        if not option or not (is_subject or match["tick"] or "_" in match[0] or value is not None):
            return match[0]
        if option.is_flag and value == "False":
            return option.secondary_opts[0] if option.secondary_opts else f"no {option.opts[-1]}"
        words = [] if option.is_flag or not value else re.findall(r"""[^\s,()'"]+""", value)
        return " ".join([max(option.opts, key=len), *words])

    return _ARGUMENT.sub(as_flag, message)


def _show(kind: str, message: object, root: click.Context) -> None:
    text = " ".join(str(message).split("\n"))
    if isinstance(root.command, click.Group) and root.invoked_subcommand:
        command = root.command.get_command(root, root.invoked_subcommand)
        text = with_flags(text, command) if command else text
    click.echo(f"{kind}: {text}", err=True)
