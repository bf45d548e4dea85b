"""Writes the API reference, from the package's docstrings, to the HTML file that it is given. `make docs` runs it.

It follows `__all__` in the imported package, since tools that read the source miss the names that load on first use.
"""

import enum
import html
import inspect
import re
import sys
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType, UnionType
from typing import Any

from markdown_it import MarkdownIt  # It comes with rich.

import thalweg as pw

# Programs get these from other calls, so their constructors are not shown.
NOT_CONSTRUCTED = (
    *(pw.ColumnExpression, pw.GroupedTable, pw.Run, pw.Schema, pw.Snapshot, pw.TableLike, pw.TableSlice),
    *(pw.persistence.Backend, enum.Enum),
)
FIRST = ("GroupedTable", "Table")  # A method that several classes have is described under the first.
NAMESPACES = {f"pw.ColumnExpression.{name}": type(getattr(pw.this.x, name)) for name in ("str", "num", "dt")}
MARKDOWN = MarkdownIt("commonmark", {"html": False})
PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><title>Thalweg {version}: API reference</title>
<style>
  :root {{ color-scheme: light dark; font: 16px/1.5 system-ui }}
  body {{ margin: 0 2rem 0 21rem; max-width: 62rem; overflow-wrap: anywhere }}
  nav {{ position: fixed; inset: 0 auto 0 0; width: 17rem; padding: 1rem; overflow: auto; font-size: .85rem }}
  summary {{ white-space: nowrap }}
  nav a {{ display: block; padding-left: 1rem }}
  nav, pre {{ background: #8881 }}
  pre {{ padding: .6rem; font-size: .8rem; white-space: pre-wrap }}
  h2, h3 {{ margin-top: 2.5rem; font-family: monospace }}
  h2 {{ border-bottom: 1px solid #888 }}
  a {{ text-decoration: none }}
</style>
<nav>{index}</nav>
<h1>Thalweg {version}: API reference</h1>
{body}
</html>
"""


def members(owner: Any) -> Iterator[tuple[str, Any]]:
    """The public names of a module, or the methods and properties of a class, with their values."""
    if isinstance(owner, ModuleType):
        names = sorted(getattr(owner, "__all__", ()), key=lambda name: (name not in FIRST, name.lower()))
        yield from ((name, getattr(owner, name)) for name in names)
        return
    for name in sorted({*dir(owner), *dir(type(owner))}):
        home = next(each for each in (*owner.__mro__, *type(owner).__mro__) if name in vars(each))
        if not name.startswith("_") and home.__module__.startswith("thalweg") and hasattr(vars(home)[name], "__get__"):
            yield name, getattr(home, name)


def sections() -> Iterator[tuple[str, Any]]:
    """Each module, followed by its classes. One that has several names comes under the shortest."""
    waiting, seen = deque([("pw", pw)]), set()
    while waiting:
        path, owner = waiting.popleft()
        if owner not in seen:
            seen.add(owner)
            yield path, owner
            found = [(f"{path}.{name}", value) for name, value in members(owner)]
            waiting.extend(each for each in found if inspect.ismodule(each[1]))
            classes = [(name, NAMESPACES.get(name, value)) for name, value in reversed(found)]
            waiting.extendleft(each for each in classes if inspect.isclass(each[1]))


def is_constant(value: Any) -> bool:
    """Whether it is a plain value or a type alias, neither of which has a docstring of its own."""
    return isinstance(value, str | int | float | UnionType) or type(value).__module__ in ("typing", "collections.abc")


def signature(path: str, value: Any) -> str:
    is_hidden = inspect.isclass(value) and (issubclass(value, NOT_CONSTRUCTED) or path in NAMESPACES)
    if is_hidden or not callable(value) or is_constant(value):
        return ""
    try:
        whole = inspect.signature(value)
    except ValueError:  # As for an exception.
        return ""
    # A parameter that is annotated NoReturn only catches mistakes.
    shown = [each for each in whole.parameters.values() if each.name != "self" and each.annotation != "NoReturn"]
    text = str(whole.replace(parameters=shown, return_annotation=whole.empty))
    text = re.sub(r"""(?<=: )(['"])(.*?)\1""", r"\2", text)
    text = re.sub(r"<(\w+\.\w+): [^<>]*>", r"\1", text)
    text = re.sub(r"<.*? at 0x\w+>|Ellipsis", "...", text)
    result = whole.return_annotation
    arrow = f" -> {result}" if isinstance(result, str) and not inspect.isclass(value) else ""
    return f"<pre>{html.escape(path.rpartition('.')[2] + text + arrow)}</pre>"


def description(value: Any) -> str:
    """Docstrings are Markdown, but for their examples and their lists of arguments."""
    if is_constant(value):
        return f"<pre>{html.escape(repr(value))}</pre>"
    text = (inspect.getdoc(value) or "").replace("::\n", ":\n")
    if inspect.isclass(value) and (
        constants := [name for name in vars(value) if re.fullmatch("[A-Z][A-Z_0-9]+", name)]
    ):
        text += "\n\nValues: " + ", ".join(f"`{name}`" for name in constants)
    text = re.sub(r"^>>> .*(\n.+)*", r"```\n\g<0>\n```", text, flags=re.MULTILINE)
    text = re.sub(r"^Args:((\n {4}.*)+)", lambda args: re.sub(r"\n {4}(\w+):", r"\n- `\1`:", args[1]), text, flags=re.M)
    return MARKDOWN.render(text)


def link(path: str, text: str) -> str:
    return f'<a href="#{path}">{text}</a>'


def with_links(body: str) -> str:
    """Makes a link of each mention such as `pw.run` or `Table.join`."""
    anchors = set(re.findall(r'<h\d id="(.*?)"', body))

    def linked(mention: re.Match[str]) -> str:
        path = "pw." + mention[1].removeprefix("pw.")
        return link(path, mention[0]) if path in anchors else mention[0]

    return re.sub(r"<code>(\w+\.[\w.]+)</code>", linked, body)


def reference() -> str:
    owners = dict(sections())
    homes = {id(owner): (path, owner) for path, owner in owners.items()}  # Holding a value keeps its id unique.
    index, body = [], []
    for path, owner in owners.items():
        entries, links = [], []
        for name, value in members(owner):
            own = f"{path}.{name}"
            home, _ = homes.setdefault(id(inspect.unwrap(value) if inspect.isroutine(value) else value), (own, value))
            if home == own and own not in owners:
                entries.append(f'<h3 id="{own}">{own}</h3>{signature(own, value)}{description(value)}')
            links.append(link(home, name))
        index.append(f"<details><summary>{path} </summary>{link(path, '<i>overview</i>')}{''.join(links)}</details>")
        body += [f'<h2 id="{path}">{path}</h2>', signature(path, owner), description(owner)]
        body += [f"<p>{' · '.join(links)}</p>", *entries]
    return PAGE.format(
        version=pw.__version__, index="\n".join(sorted(index, key=str.lower)), body=with_links("\n".join(body))
    )


if __name__ == "__main__":
    target = Path(sys.argv[1])
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_text(reference(), encoding="utf-8")
