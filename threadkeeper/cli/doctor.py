"""The `doctor` command."""

import click

from threadkeeper.actions.diagnosis.installation import collect_diagnoses
from threadkeeper.actions.diagnosis.storage import DAMAGED_DATA_SUBJECT
from threadkeeper.cli.output import open_context, print_json, print_text

EXIT_FAULTS = 1
EXIT_DAMAGED_DATA = 2


@click.command("doctor")
@click.option("--json", "as_json", is_flag=True, help="Print the results as JSON.")
def command(as_json: bool) -> None:
    """Report whether the hooks are installed, approved and running, and how to repair each fault.

    Exit code: 0 healthy, 1 faults, 2 damaged data.
    """
    with open_context() as context:
        diagnoses = list(collect_diagnoses(context))
    if as_json:
        print_json({"diagnoses": [diagnosis._asdict() for diagnosis in diagnoses]})
    else:
        for subject, result, repair in diagnoses:
            print_text(f"{'FAULT' if repair else 'ok':<6}{subject}: {result}", fg="red" if repair else None)
            if repair:
                print_text(f"      {repair}")
    if any(diagnosis.subject == DAMAGED_DATA_SUBJECT for diagnosis in diagnoses):
        raise click.exceptions.Exit(EXIT_DAMAGED_DATA)
    if any(diagnosis.repair for diagnosis in diagnoses):
        raise click.exceptions.Exit(EXIT_FAULTS)
