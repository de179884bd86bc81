"""Run a page of the manual from top to bottom, in the working folder.

A block with title="path" is written to that file. A python block is executed, a pycon block
is a doctest, and a console block's commands are run: each must exit with 0, or as its
`# exits N` says, and print the lines under it, in order, with `...` for any text.
"""

import doctest
import importlib
import re
import subprocess
import sys
from pathlib import Path

BLOCK = re.compile(
    r'^```(\w*)(?: title="([^"]+)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL
)


def run_page(page):
    namespace = {"__name__": "__main__"}
    text = page.read_text(encoding="utf-8")
    for block in BLOCK.finditer(text):
        language, title, body = block.groups()
        line = text.count("\n", 0, block.start(3))
        importlib.invalidate_caches()
        if title:
            Path(title).parent.mkdir(parents=True, exist_ok=True)
            Path(title).write_text(body, encoding="utf-8")
        elif language == "python":
            code = compile("\n" * line + body, str(page), "exec")
            exec(code, namespace)  # noqa: S102
        elif language == "pycon":
            test = doctest.DocTestParser().get_doctest(
                body, namespace, "", str(page), line
            )
            flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
            outcome = doctest.DocTestRunner(optionflags=flags).run(
                test, clear_globs=False
            )
            assert not outcome.failed
            namespace.update(test.globs)
        elif language == "console":
            for step in re.split(r"^\$ ", body.replace("\\\n", ""), flags=re.MULTILINE)[
                1:
            ]:
                run_command(*step.splitlines())


def run_command(command, *expected):
    done = subprocess.run(
        ["bash", "-c", command],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    status = re.search(r"# exits (\d+)$", command)
    assert done.returncode == int(
        status[1] if status else 0
    ), f"$ {command}\n{done.stdout}"
    output, position = " ".join(done.stdout.split()), 0
    for line in expected:
        for part in line.split("..."):
            position = output.find(" ".join(part.split()), position)
            assert position >= 0, f"$ {command}\nlacks {line!r}:\n{done.stdout}"


if __name__ == "__main__":
    sys.path[0] = str(Path.cwd())
    run_page(Path(sys.argv[1]))
