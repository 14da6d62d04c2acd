"""The views. sql/views/README.md describes the steps that this module runs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from .. import schema
from ..errors import OptionError, QueryError
from .database import Database
from .details import account_saved, add_details
from .notes import NO_STACKS, report_notes
from .options import DETAILS, MINIMUM_OPTIONS, PATH_VIEWS, RATES, Options, Selection, check_view, figures_of
from .rates import add_rates
from .result import Row, grouped
from .runs import brief, choose_runs
from .tabular import Tabular, arrow_table

if TYPE_CHECKING:
    import pyarrow as pa

_PROGRAMS = 3


def _numbers(view: str) -> list[str]:
    return ["occurrence", *figures_of(view), *(f"total_{figure}" for figure in figures_of(view))]


@dataclass(frozen=True)
class Report(Tabular):
    """One view of one series, or of one run."""

    series: str
    runs: list[str]  # oldest first
    view: str
    rows: list[Row] = field(repr=False)  # in display order, the root first
    lead_figure: str  # the column that `share` and `spread` are about
    left_out: int  # rows that passed the filters but not `Options.top`
    steps: list[int] = field(repr=False)  # of the newest run
    summary: dict[str, float | None] = field(repr=False)  # figures that belong to no row
    float_ops_estimated: bool = field(repr=False)
    float_ops_unknown: list[str] = field(repr=False)  # the nodes that estimates leave out
    notes: list[str] = field(repr=False)
    options: Options = field(repr=False)
    programs: list[Row] = field(default_factory=list, repr=False)  # XLA's, of the newest run, by peak memory
    step_count: int = field(default=0, repr=False)  # of the steps that the figures are of, in all runs
    time_figure: str = field(default="exec_micros", repr=False)  # see `Options.prefer_accelerator`

    def arrow(self) -> pa.Table:
        """The rows as an Arrow table, in which every figure is a float64."""
        figures = (*_numbers(self.view), "share", "spread", "flops_per_second", "utilisation", "of_bound")
        return arrow_table(self.rows, list(self.rows[0]), figures=figures)


def make_reports(
    db: Database,
    view: str,
    selection: Selection,
    options: Options,
    *,
    for_text: bool = False,
) -> list[Report]:
    """The tables of sql/staging/ and sql/views/ stay in `db` afterwards.

    `for_text` gives the rows the further keys that tfprof's text needs.
    """
    check_view(view, options)
    parameters = bind(db, options)
    chosen = choose_runs(db, selection)
    stage_figures(db, view, chosen, options, parameters)
    build_view(db, view, options, parameters)

    runs = grouped(chosen, "report_id")
    rows: dict[int, list[Row]] = defaultdict(list)
    numbers = _numbers(view)
    keys = ("depth", "name", *numbers, "share", "spread", *RATES, "of_bound")
    for row in db.rows("views/listing"):
        row.update({name: int(row[name]) for name in numbers if row[name] is not None and not row[name] % 1})
        rows[row["report_id"]].append({key: row.get(key) for key in keys})
    for row in db.rows("views/spread") if options.spread and len(chosen) > len(runs) else ():
        rows[row["report_id"]][row["row_index"] - 1]["spread"] = row["spread"]
    all_facts = view_facts(db, view, parameters)
    for facts, whole in zip(all_facts, db.rows("steps/report_periods"), strict=True):
        facts |= whole | ({} if options.step == -1 else {"period_micros": None})  # a typical step's
        facts |= {"flops_per_second": None, "utilisation": None, "rate_notes": []}
    if not for_text and any(
        its[0]["total_float_ops"] and its[0]["total_exec_micros"] for its in rows.values()
    ):
        add_rates(db, chosen, rows, all_facts, options, parameters)
    if view == "code" and not any(facts["has_stacks"] for facts in all_facts):
        raise QueryError(
            f"the code view is empty for {brief([run['name'] for run in chosen], 4)}. {NO_STACKS}"
        )

    programs: dict[int, list[Row]] = defaultdict(list)
    for program in db.rows("views/programs", programs=_PROGRAMS, **parameters):
        programs[program.pop("report_id")].append(program)

    reports, has_all_kinds = [], options.stat == "sum" and not db.kind
    for facts in all_facts:
        its_runs, its_rows = runs[facts["report_id"]], rows[facts["report_id"]]
        newest_only = selection.newest_only
        reports.append(
            Report(
                series=its_runs[0]["series"],
                runs=[run["name"] for run in its_runs],
                view=view,
                rows=its_rows,
                lead_figure=facts["lead_figure"],
                left_out=facts["left_out"],
                steps=its_runs[-1]["steps"],
                summary={name: facts[name] for name in schema.METRICS if name in facts},
                float_ops_estimated=facts["estimated"] and its_rows[0]["total_float_ops"] is not None,
                float_ops_unknown=facts["unknown_float_ops"],
                notes=report_notes(view, options, its_runs, its_rows, facts, newest_only=newest_only),
                options=options,
                programs=programs[facts["report_id"]],
                step_count=sum(len(run["steps"]) for run in its_runs) if has_all_kinds else facts["steps"],
                time_figure=facts["time_figure"],
            )
        )
    if for_text or set(options.select) & set(DETAILS):
        add_details(db, view, options, reports, parameters, for_text)
    return reports


def names_a_layer(rows: Sequence[Row]) -> bool:
    """Whether the rows of a layer view are more than `(optimizer)`, `(unnamed)` and their like."""
    return any(not row["name"].startswith("(") for row in rows[1:])


def view_facts(db: Database, view: str, parameters: dict[str, Any]) -> list[Row]:
    """The rows of sql/views/facts.sql and coverage.sql. Only two views can leave nodes out."""
    facts = db.rows("views/facts", **parameters)
    whole = [{"uncovered_micros": None, "covered": None}] * len(facts)
    coverage = db.rows("views/coverage") if view in ("graph", "code") else whole
    return [its | more for its, more in zip(facts, coverage, strict=True)]


def bind(db: Database, options: Options) -> dict[str, Any]:
    """The parameters of sql/staging/ and sql/views/."""
    return {
        "account_type_regex": either(db, "account_type_regexes", options.account_type_regexes),
        "start_regex": either(db, "start_name_regexes", options.start_name_regexes),
        "trim_regex": either(db, "trim_name_regexes", options.trim_name_regexes),
        "show_regex": either(db, "show_name_regexes", options.show_name_regexes),
        "hide_regex": either(db, "hide_name_regexes", options.hide_name_regexes),
        **{name: float(getattr(options, name)) for name in MINIMUM_OPTIONS},
        "device": either(db, "device", [options.device] if options.device else []),
        "max_depth": float("inf") if options.max_depth is None else options.max_depth,
        "step": options.step,
        "stat": options.stat,
        "flops": options.flops,
        "sort_metric": options.lead_figure,
        "by_name": options.order_by == "name",
        "top": options.top,
        # A device that is chosen may be the host.
        "prefer_accelerator": options.prefer_accelerator and not options.device,
        "skip_warm_up": options.skip_warm_up and options.step == -1,
    }


def either(db: Database, option: str, patterns: Sequence[str]) -> str | None:
    """One regex that matches what any of `patterns` does, or None for none. Each is checked first."""
    for pattern in patterns:
        try:
            db.run("staging/check_regex", pattern=pattern)
        except (QueryError, UnicodeError) as error:
            cause = str(error).removeprefix("Invalid Input Error: ")
            flag = "--" + option.replace("_", "-")
            raise OptionError(
                f"{flag}: {pattern!r} is not an RE2 regex ({cause}). Any text is `.*`; escape special "
                "characters with `\\`"
            ) from None
    return "|".join(f"(?:{pattern})" for pattern in patterns) or None


def check_step(chosen: Sequence[Row], step: int) -> None:
    for run in chosen:
        if step != -1 and step not in run["steps"]:
            has = f"its steps are {brief(run['steps'], 40)}" if run["steps"] else "it has no traced steps"
            raise QueryError(f"{run['name']} has no step {step}; {has}. Step -1 combines all steps")


def stage_figures(
    db: Database, view: str | None, chosen: Sequence[Row], options: Options, parameters: dict[str, Any]
) -> None:
    """Makes `run_figures`, `step_peaks`, `reports` and `node_figures` for the chosen runs."""
    check_step(chosen, options.step)
    cached = (options.step, options.stat, options.device, db.kind) == (-1, "mean", None, None)
    cached &= not options.skip_warm_up
    db.run("staging/figures_from_means" if cached else "staging/figures_from_steps", **parameters)
    if options.device and not db.rows("staging/devices_matched", **parameters)[0]["matched"]:
        devices = sorted({device for run in chosen for device in run["devices"]})
        raise QueryError(f"--device {options.device!r} matches no device; there are: {brief(devices, 20)}")
    db.run("staging/peaks_of_devices" if options.device else "staging/peaks_of_steps", **parameters)
    if view == "layer":
        db.run("staging/layer_runs", **parameters)
    db.run("staging/node_figures", **parameters)
    if options.checkpoint:
        account_saved(db, options, parameters)


def build_view(db: Database, view: str, options: Options, parameters: dict[str, Any]) -> None:
    """Makes `report_rows` from `node_figures`."""
    db.run(f"views/{view}", **parameters)
    if view in PATH_VIEWS:
        db.run("views/paths")
    if options.account_displayed_op_only and view != "code":
        db.run("views/recount", **parameters)
    db.run("views/order", **parameters)
