"""Print docs/reference.md, from the library's docstrings."""

import inspect
import re
from importlib import import_module

PUBLIC = {
    "simbigflow": [
        "load_config", "ForwardModel", "Parameter", "Prior", "Table", "Selection", "infer",
    ],
    "simbigflow.report.tested": ["Tested"],
    "simbigflow.inference": ["train", "sample", "Model"],
    "simbigflow.report": ["write_summary", "plot_corner"],
    "simbigflow.likelihood": ["MarginalLikelihood"],
    "simbigflow.derived": ["derive", "growth"],
}  # fmt: skip


def entry(name, thing):
    arguments = [
        each.replace(annotation=each.empty)
        for each in inspect.signature(thing).parameters.values()
        if each.name != "self"
    ]
    # A default that is an object has no short form.
    shown = re.sub(r"=(<factory>|[A-Z]\w+\(.*\)(?=, ))", "=...", str(inspect.Signature(arguments)))
    return f"**`{name}{shown}`**\n\n{inspect.getdoc(thing)}\n"


def reference():
    lines = ["# Library reference\n", "`make reference` writes this page from the docstrings.\n"]
    for module, names in PUBLIC.items():
        lines.append(f"## {module}\n")
        for name in names:
            lines.append(entry(name, thing := getattr(import_module(module), name)))
            for member in vars(thing) if inspect.isclass(thing) else ():
                method = getattr(thing, member)
                if not member.startswith("_") and callable(method) and method.__doc__:
                    lines.append(entry(f"{name}.{member}", method))
    return "\n".join(lines)


if __name__ == "__main__":
    print(reference(), end="")
