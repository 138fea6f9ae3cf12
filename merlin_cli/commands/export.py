"""Write a saved workflow as an ONNX model."""

import argparse

from merlin_cli import flags
from merlin_cli.console import Console
from merlin_cli.inputs import reason_for
from merlin_cli.outcome import Outcome, Status, UsageError
from merlin_cli.overwriting import refuse_overwriting, writing
from merlin_schema import Report
from merlin_schema.stores import small_files
from merlin_schema.text import counted


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    add = parser.add_argument
    add("workflow", metavar="WORKFLOW", help="the folder or URL of a saved workflow")
    add("-o", dest="target", metavar="FILE", required=True, help="the file or URL to write")
    add(
        "--allow",
        metavar="NAME",
        action="append",
        default=[],
        help="a package, module or operator that the workflow may import; may be repeated",
    )
    add(
        "--remove-input",
        metavar="COLUMN",
        action="append",
        default=[],
        help="leave out a column, such as the label, and all that is made from it; may be repeated",
    )
    add("--require-valid", action="store_true", help="make the masks of nulls required inputs")
    add("--force", action="store_true", help="replace FILE, whatever it holds")
    flags.add_output_flags(parser, ("json", "text"))


def run(arguments: argparse.Namespace, console: Console) -> Status:
    """Export the workflow, or name each step that cannot be exported."""
    from merlin_dag import Workflow

    source, target, options = arguments.workflow, arguments.target, flags.storage_options(arguments)
    if target == "-":
        raise UsageError("a model goes to a file, not to standard output")
    console.send_results_to(arguments.output, [source, target])
    if not arguments.force:
        refuse_overwriting(target, options)
    try:
        workflow = Workflow.load(source, allow=arguments.allow, storage_options=options)
        if arguments.remove_input:
            workflow.remove_inputs(arguments.remove_input)
        model = workflow.to_onnx(require_valid=arguments.require_valid)
    except NotImplementedError as refusal:
        raise UsageError(*str(refusal).splitlines()) from None
    except (OSError, ValueError, RuntimeError, ImportError) as error:
        hint = ["On the command line, that is --allow NAME."] * ("allow=" in str(error))
        raise UsageError(f"cannot export {source}: {reason_for(error)}", *hint) from None
    with writing(target):
        small_files.write(target, model.SerializeToString(), options)
    inputs, outputs = model.graph.input, model.graph.output
    sizes = f"{counted(len(inputs), 'input')} and {counted(len(outputs), 'output')}"
    outcome = Outcome(Report(), Status.OK, [f"Wrote {target}, with {sizes}."], has_verdict=False)
    return console.report(outcome, arguments.format)
