"""Runs the tutorials, and rewrites their printed outputs and their figures in docs/tutorial."""

import contextlib
import io
import re
from pathlib import Path

TUTORIAL_DIRECTORY = Path(__file__).parents[1] / "docs/tutorial"
# A Python block, and the text block with its output if one follows directly.
_BLOCK_PATTERN = re.compile(r"```python\n(?P<code>.*?)```\n(?:\n```text\n.*?```\n)?", re.DOTALL)


def execute_page(text: str) -> str:
    """Run a page's Python blocks in one namespace, and return the page with each block's output after it."""
    namespace: dict[str, object] = {}

    def execute_block(match: re.Match[str]) -> str:
        with contextlib.redirect_stdout(io.StringIO()) as stdout:
            exec(match["code"], namespace)
        output = f"\n```text\n{stdout.getvalue()}```\n" if stdout.getvalue() else ""
        return f"```python\n{match['code']}```\n{output}"

    return _BLOCK_PATTERN.sub(execute_block, text)


if __name__ == "__main__":
    with contextlib.chdir(TUTORIAL_DIRECTORY):
        for page in sorted(Path().glob("*.md")):
            page.write_text(execute_page(page.read_text(encoding="utf-8")), encoding="utf-8")
