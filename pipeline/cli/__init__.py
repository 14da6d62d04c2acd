"""The command line: each command's module is loaded only when it is run."""

from __future__ import annotations

import gc
from importlib import import_module
from typing import Any

import click

from ..errors import Error, OptionError
from ..masking import mask_text
from ..process import claim_process, load_pyarrow
from .output import Exit, fill_closed_streams, say
from .tfprof_flags import command_first, respell

# The commands as help groups them, each with its module and its name there.
GROUPS = {
    "Load profiles": {
        "ingest": "ingest:ingest",
        "runs": "runs:runs",
        "relabel": "runs:relabel",
    },
    "Find regressions": {
        "check": "compare:check",
        "compare": "compare:compare",
        "accept": "compare:accept",
        "diff": "diff:diff",
        "history": "compare:history",
    },
    "Explain a slow step": {
        "steps": "explain:steps",
        "advise": "explain:advise",
        "critical-path": "explain:critical_path",
        "what-if": "explain:what_if",
        "savings": "savings:savings",
        "report": "report:report",
        "memory": "memory:memory",
    },
    "Publish and export": {
        "nightly": "nightly:nightly",
        "site": "site:site",
        "export": "export:export",
        "query": "query:query",
    },
    "Maintain the store": {
        "prune": "upkeep:prune",
        "compact": "upkeep:compact",
        "verify": "upkeep:verify",
        "derive": "upkeep:derive",
    },
    "Use tfprof's commands": {
        "op": "views:op",
        "scope": "views:scope",
        "graph": "views:graph",
        "code": "views:code",
        "shell": "shell:shell",
    },
}
COMMANDS = {name: location for group in GROUPS.values() for name, location in group.items()}


class _Commands(click.Group):
    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """The program itself."""
        claim_process()
        fill_closed_streams()
        try:
            return super().__call__(*args, **kwargs)
        finally:
            gc.freeze()  # spares the interpreter its last collections on the way out

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module, _, name = COMMANDS[cmd_name].partition(":")
        command: click.Command = getattr(import_module(f".{module}", __name__), name)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMANDS))
        for task, names in GROUPS.items():
            commands = {name: command for name in names if (command := self.get_command(ctx, name))}
            with formatter.section(task):
                formatter.write_dl(
                    [(name.ljust(width), each.get_short_help_str(200)) for name, each in commands.items()]
                )

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        return super().parse_args(ctx, command_first(args, COMMANDS))

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, words = super().resolve_command(ctx, args)
        return name, command, respell(command, words) if command and not ctx.resilient_parsing else words

    def invoke(self, ctx: click.Context) -> Any:
        try:
            try:
                return super().invoke(ctx)
            except ImportError:
                load_pyarrow()
                raise
        except Error as error:
            say(str(error), "error")
            ctx.exit(Exit.USAGE if isinstance(error, OptionError) else Exit.ERROR)
        except click.UsageError as error:  # it may quote any argument
            if (masked := mask_text(error.format_message())) == error.format_message():
                raise
            raise click.UsageError(masked, error.ctx) from None
        except KeyboardInterrupt:
            say("interrupted; nothing stored is lost, and the same command resumes from here", "error")
            ctx.exit(Exit.INTERRUPTED)


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.version_option(package_name="tfprof-etl", prog_name="tfprof-etl")
def main() -> None:
    """Find out from profiles what made a training job slower, and what a fix would gain.

    \b
    Example:
      tfprof-etl ingest runs/
      tfprof-etl steps
      tfprof-etl compare
    """
