"""The commands for instructors."""

import os
import sys
from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from typing import Any

from derail.terminal import printable
from derail.validation import require_number


def add_commands(commands: Any) -> None:
    parser = commands.add_parser("assign", help="write a lab as your assignment file adapts it")
    parser.add_argument("assignment", type=Path, metavar="FILE", help="in TOML")
    parser.add_argument("folder", type=Path, metavar="DIR", help="for the files that students get")
    parser.set_defaults(run=assign)

    parser = commands.add_parser(
        "grade",
        help="mark a folder of hand-ins",
        description="Students' code runs confined: without your files, variables or network.",
    )
    parser.add_argument("folder", type=Path, metavar="DIR")
    parser.add_argument("--csv", type=Path, required=True, metavar="FILE", help="the marks")
    parser.add_argument(
        "--lab", action="append", default=[], metavar="NN", help="default: all that were handed in"
    )
    parser.add_argument(
        "--assignment",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="your own, in TOML",
    )
    parser.add_argument(
        "--key",
        metavar="TEXT",
        help="makes a challenge's cases (default: one kept with the reports)",
    )
    parser.add_argument("--out", type=Path, help="for the reports (default: beside the CSV)")
    parser.add_argument("--jobs", type=int, default=min(os.cpu_count() or 1, 4))
    parser.add_argument("--seconds", type=float, default=15, help="for a statement or an exercise")
    parser.add_argument("--megabytes", type=int, default=2000, help="for each kernel")
    parser.add_argument(
        "--unconfined",
        action="store_true",
        help="run students' code with your rights: only on a machine that holds nothing of value",
    )
    parser.set_defaults(run=grade)

    parser = commands.add_parser("gradebook", help="put final marks into a platform's export")
    parser.add_argument("reports", type=Path, metavar="REPORTS", help="from `derail grade`")
    parser.add_argument(
        "--roster", type=Path, required=True, metavar="EXPORT.csv", help="the platform's export"
    )
    parser.add_argument(
        "--column", required=True, metavar="NAME", help="the header to fill, or its start"
    )
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="to upload")
    parser.add_argument(
        "--marking",
        type=Path,
        nargs="+",
        action="extend",
        default=[],
        metavar="SHEET",
        help="default: REPORTS/marking.csv",
    )
    parser.add_argument(
        "--groups", type=Path, metavar="FILE", help="Canvas's export of a group set"
    )
    parser.set_defaults(run=gradebook)

    parser = commands.add_parser("solutions", help="write the labs with solutions (in a checkout)")
    parser.add_argument("folder", type=Path, metavar="DIR")
    parser.set_defaults(run=solutions)


def assign(args: Namespace) -> None:
    from derail.course.assigning import write_assignment

    lab = write_assignment(args.assignment, args.folder)
    print(printable(f"Wrote lab {lab.name}, out of {lab.total:g}. Give students {args.folder}."))


def grade(args: Namespace) -> None:
    from derail.grading.collecting.owners import find_owners

    require_number("jobs", args.jobs, 1, 60, whole=True)
    require_number("seconds", args.seconds, 1)
    require_number("megabytes", args.megabytes, 500, whole=True)
    owners = find_owners(args.folder)  # before the rest, which waits for torch

    from derail.course.assignment import choose_labs
    from derail.grading.collecting.hand_in import collect
    from derail.grading.grade import labs_to_mark, mark_class
    from derail.grading.reporting import reports
    from derail.grading.reporting.leaderboard import kept_key
    from derail.grading.running.confinement import require_hidden
    from derail.grading.running.kernel import Limits

    chosen = choose_labs(args.lab, args.assignment)
    hand_ins = [collect(owner) for owner in owners]
    labs = labs_to_mark(hand_ins, chosen)
    out = args.out or args.csv.with_name(f"{args.csv.stem}-reports")
    if not args.unconfined and any(lab.exercises for lab in labs):
        require_hidden([args.folder, args.csv, out, *args.assignment])
    reports.prepare(args.csv, out, labs, [hand_in.student for hand_in in hand_ins])
    if any(lab.is_challenge for lab in labs):
        key = kept_key(out, args.key)
        labs = [replace(lab, case_key=key) if lab.is_challenge else lab for lab in labs]
    limits = Limits(args.seconds, args.megabytes, confined=not args.unconfined)
    everyone = mark_class(hand_ins, labs, limits, args.jobs, out)
    news = reports.write_reports(args.csv, out, labs, everyone)
    notes = [f"{m.student}: {note}" for m in everyone for note in (*m.notes, *m.flags)]
    for line in (*notes, *news):
        print(printable(line))
    names = ", ".join(lab.name for lab in labs) or "no lab"
    print(f"Marked {len(everyone)} students on {names}. Marks: {args.csv}. Reports: {out}.")
    if any(lab.written for lab in labs):
        print("Next, mark the answers in written.html there, and run `derail gradebook`.")


def gradebook(args: Namespace) -> int:
    from derail.grading.reporting.gradebook import fill_gradebook

    filling = fill_gradebook(
        args.reports, args.roster, args.column, args.out, args.marking, args.groups
    )
    for line in (*filling.notices, f"{filling.summary}: {args.out}"):
        print(printable(line))
    if not filling.problems:
        return 0
    advice = "Cells that these concern were left as they were. Mend them, and run this again."
    print(printable("\n".join([*filling.problems, f"derail: {advice}"])), file=sys.stderr)
    return 1


def solutions(args: Namespace) -> None:
    from derail.course.handouts import write_solutions

    print(f"Wrote {write_solutions(args.folder)} labs with their solutions to {args.folder}.")
