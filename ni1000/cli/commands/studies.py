"""The commands of the studies."""

import logging
from argparse import Namespace

from ni1000.cli.output import Exit, report

log = logging.getLogger(__name__)


def run_paper(arguments: Namespace) -> Exit:
    from ni1000.studies.paper.study import run_study

    files = run_study(
        arguments.data, arguments.output, arguments.quick, arguments.jobs, arguments.cluster
    )
    report({name: str(path) for name, path in files.items()}, arguments.json)
    return Exit.DONE


def run_bench(arguments: Namespace) -> Exit:
    from ni1000.studies.bench import study
    from ni1000.studies.bench.report import bench_table

    results = study.run_bench(arguments.data, arguments.output, arguments.jobs)
    if arguments.json:
        report(results, as_json=True)
    else:
        print(bench_table(results["rows"]))
        log.info("The table and its method are in %s", results["report"])
    return Exit.DONE


def run_paper_data(arguments: Namespace) -> Exit:
    from ni1000.studies.paper.originals import convert

    report(convert(arguments.downloads, arguments.output), arguments.json)
    return Exit.DONE
