"""Draw the speeds that have a peer, as multiples of it."""

from matplotlib.figure import Figure

SHOWN = {
    "Deliveries, PostgreSQL, 1 KB": "Deliveries, PostgreSQL / procrastinate",
    "Deliveries, SQLite, 1 KB": "Deliveries, SQLite / huey",
    "The same over TLS": "Deliveries over TLS / huey",
    "publish_many, SQLite": "publish_many / huey",
    "apublish from 16 tasks, SQLite": "16 tasks publishing / huey",
    "publish from 16 threads, SQLite": "16 threads publishing / huey",
    "publish, SQLite": "Single publishes / huey",
    "verify, 1 KB": "verify, 1 KB / stripe",
}


def draw(ratios, path):
    bars = {label: ratios[measure] for measure, label in SHOWN.items() if measure in ratios}
    figure = Figure(figsize=(7.5, 3.3), layout="constrained")
    axes = figure.subplots()
    axes.bar_label(axes.barh(list(bars), list(bars.values()), color="#4051b5"), fmt=" %.1fx")
    axes.axvline(1, color="grey", linestyle="--", linewidth=1)
    axes.invert_yaxis()
    axes.set_xlabel("hookpost's speed as a multiple of the peer's")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)
