"""Run the benchmark and print its table: python -m tests.benchmarks [measure ...]"""

import argparse

from tests.benchmarks import (
    choosing,
    connecting,
    copying,
    delivering,
    django_app,
    fairness,
    growth,
    managing,
    migrating,
    operating,
    pages,
    publishing,
    receiving,
    rig,
    scaling,
)

MEASURES = {
    measure.__name__: measure
    for measure in (
        delivering.sqlite,
        connecting.handshakes,
        connecting.many_hosts,
        connecting.oauth2,
        delivering.postgres,
        delivering.slow,
        delivering.team,
        delivering.shapes,
        delivering.latency,
        publishing.publish,
        publishing.publish_large,
        publishing.publish_postgres,
        publishing.publish_elsewhere,
        django_app.through_django,
        choosing.filters,
        choosing.formats,
        receiving.verifying,
        receiving.imports,
        managing.rest,
        pages.pages,
        operating.kit,
        operating.features,
        operating.rate_limits,
        operating.neighbours,
        fairness.bursts,
        fairness.comeback,
        operating.upkeep,
        operating.footprint,
        growth.finding,
        growth.counting,
        growth.paused,
        scaling.history,
        scaling.backlog,
        scaling.webhooks,
        scaling.churn,
        copying.copying,
        migrating.migration,
    )
}
# The released version takes half an hour to fill the database for this one.
BY_DEFAULT = [name for name in MEASURES if name != "migration"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measures", nargs="*", help=", ".join(MEASURES))
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    chosen = [MEASURES[name] for name in arguments.measures or BY_DEFAULT]
    print("| Measure | hookpost | Beside | Ratio |\n|---|--:|--:|--:|")
    with rig.started(arguments.rounds) as started:
        for measure in chosen:
            started.settle()
            for *cells, ratio in measure(started):
                print("|", " | ".join([*cells, f"{ratio:.2f}" if ratio else ""]), "|", flush=True)


if __name__ == "__main__":
    main()
