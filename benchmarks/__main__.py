"""Run benchmark sections and print their results as Markdown.

A section is a module of this package with a `main()`.
"""

import argparse
import ast
import subprocess
import sys
from pathlib import Path

from benchmarks import harness


def find_sections() -> dict[str, str]:
    """Each section's name and summary, read without importing it, since peers are slow to import."""
    sections = {}
    for path in sorted(Path(__file__).parent.glob("[!_]*.py")):
        module = ast.parse(path.read_bytes())
        if any(isinstance(node, ast.FunctionDef) and node.name == "main" for node in module.body):
            sections[path.stem] = (ast.get_docstring(module) or "").partition("\n")[0]
    return sections


def run_section(name: str) -> bool:
    """Run a section in a process of its own, so that it inherits no threads, memory or JVM."""
    program = f"from benchmarks.{name} import main; main()"
    return subprocess.run([sys.executable, "-c", program], cwd=harness.ROOT).returncode == 0


def main() -> None:
    sections = find_sections()
    parser = argparse.ArgumentParser(
        prog="scripts/bench",
        description="Measure textkin beside its peers, on the corpora under TEXTKIN_DATA.",
        epilog="sections:\n" + "\n".join(f"  {name:<20}{summary}" for name, summary in sections.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("sections", nargs="*", metavar="SECTION", help="all of them by default")
    chosen = parser.parse_args().sections or list(sections)
    if unknown := [name for name in chosen if name not in sections]:
        parser.error(f"there is no section {unknown[0]!r}; choose from {', '.join(sections)}")

    print(harness.describe_machine(), flush=True)
    failed = []
    for name in chosen:
        print(f"\n## {name}\n\n{sections[name]}", flush=True)
        if not run_section(name):
            failed.append(name)
    if failed:
        sys.exit(f"These sections did not finish: {', '.join(failed)}.")


if __name__ == "__main__":
    main()
