"""Parses a file in spite of syntax errors, so that one broken function costs only itself."""

import ast
import re

_DEFINITION = re.compile(r"(\s*)(?:async\s+)?def\s+(\w+)")
_TOP_LEVEL_START = re.compile(r"(?!else\b|elif\b|except\b|finally\b)[\w@]")
_MAY_BE_MISPLACED = re.compile(rb"\b(break|continue|nonlocal|global|await)\b|^return\b", re.MULTILINE)
_MAX_REPAIRS = 50

# The name under which a repaired module keeps its errors; each broken function raises its own.
ERRORS = "__syntax_errors__"


def read_lines(path: str) -> list[str]:
    """Return the lines with every byte kept for `as_bytes`: only Python decides on the encoding."""
    with open(path, encoding="utf-8", errors="surrogateescape") as file:
        return file.read().split("\n")


def as_bytes(lines: list[str]) -> bytes:
    return "\n".join(lines).encode(errors="surrogateescape")


def parse(lines: list[str], path: str, errors: list[SyntaxError]) -> ast.Module:
    """The tree, with each function or top-level statement that does not compile made to raise its error."""
    while True:
        source = as_bytes(lines)
        try:
            tree = ast.parse(source, path)
            if _MAY_BE_MISPLACED.search(source):
                compile(tree, path, "exec", dont_inherit=True)  # the parser lets misplaced ones through
            return tree
        except (RecursionError, MemoryError):  # the parser's own limits, for which it names no line
            errors.append(SyntaxError("the code is nested too deep for Python to parse"))
            return ast.Module([], [])
        except SyntaxError as error:
            before = list(lines)
            _blank_out(lines, _broken_line(error, len(lines)), f"raise {ERRORS}[{len(errors)}]")
            errors.append(error)
            if lines == before or len(errors) > _MAX_REPAIRS:
                return ast.Module([], [])


def _blank_out(lines: list[str], broken: int, replacement: str) -> None:
    """Replace what encloses the broken line, keeping every other line's number."""
    start = next((i for i in range(broken, -1, -1) if _starts_enclosing(lines[i], lines[broken])), 0)
    header = _DEFINITION.match(lines[start])
    depth = _indent(lines[start]) if header else 0
    end = next((i for i in range(broken + 1, len(lines)) if _starts_sibling(lines[i], depth)), len(lines))
    first = f"{header[1]}def {header[2]}(*args, **kwargs): {replacement}" if header else replacement
    lines[start:end] = [first] + [""] * (end - start - 1)


def _broken_line(error: SyntaxError, line_count: int) -> int:
    # An empty block is reported at the line after it, which may be the next function's first.
    opened = re.search(r"expected an indented block .* on line (\d+)", error.msg)
    return min(int(opened[1]) if opened else error.lineno or 1, line_count) - 1


def _starts_enclosing(line: str, broken: str) -> bool:
    starts_function = _DEFINITION.match(line) and _indent(line) <= _indent(broken)
    return bool(starts_function or _TOP_LEVEL_START.match(line))


def _starts_sibling(line: str, depth: int) -> bool:
    starts_definition = re.match(r"\s*(@|def\s|async\s|class\s)", line) and _indent(line) <= depth
    return bool(starts_definition or _TOP_LEVEL_START.match(line))


def _indent(line: str) -> int:
    wide = line.expandtabs()
    return len(wide) - len(wide.lstrip())
