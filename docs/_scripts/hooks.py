"""MkDocs hooks, which let the pages be plain Markdown in the repository and a whole site when built.

A file or folder that a page links to outside docs/ becomes a page of the site. A comment such as
`<!-- api: restless_gym.theory -->` becomes the documentation of each of that package's public names.
If names follow the package, it becomes the documentation of those alone.
"""

import ast
import os
import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files, InclusionLevel
from mkdocs.structure.pages import Page

DOCS = Path(__file__).resolve().parents[1]
ROOT = DOCS.parent
LINK = re.compile(r"(?<=\]\()(?!\w+:)[^)#\s]+(?=[)#])")
API = re.compile(r"<!-- api: (\S+)([\w\s]+)-->")
#: Classes whose attributes are declared on a base class that has no entry of its own.
WITH_PRIVATE_BASE = ("Agent", "BatchAgent")
#: The file or folder behind each page of the site.
sources: dict[str, Path] = {}


def address(path: Path) -> str:
    if path.is_relative_to(DOCS):
        return path.relative_to(DOCS).as_posix()
    return f"repository/{path.relative_to(ROOT).as_posix().removesuffix('.md')}.md"


def as_markdown(path: Path) -> str:
    title = f"# {path.relative_to(ROOT).as_posix()}\n\n"
    if path.is_dir():
        names = sorted(each.name for each in path.iterdir() if not each.name.startswith(("_", ".")))
        return title + "".join(f"- [{name}]({path.name}/{name})\n" for name in names)
    text = path.read_text(encoding="utf-8")
    return text if path.suffix == ".md" else f"{title}````{path.suffix[1:]}\n{text}````\n"


def on_files(files: Files, config: MkDocsConfig) -> Files:
    sources.clear()
    sources.update({file.src_uri: DOCS / file.src_uri for file in files.documentation_pages()})
    unread = list(sources.values())
    while unread:
        source = unread.pop()
        for link in LINK.findall(as_markdown(source)):
            target = (source.parent / link).resolve()
            # A link to nothing is left for the strict build to report.
            if target.exists() and not target.is_relative_to(DOCS) and address(target) not in sources:
                sources[address(target)] = target
                unread.append(target)
                files.append(
                    File.generated(
                        config,
                        address(target),
                        content=as_markdown(target),
                        inclusion=InclusionLevel.NOT_IN_NAV,
                    )
                )
    return files


def public_names(package: str) -> dict[str, str]:
    """Where each name in a package's `__init__.pyi` is defined. The baselines are named by entry points."""
    if package == "restless_baselines":
        project = (ROOT / "pyproject.toml").read_text(encoding="utf-8")
        points = re.findall(r'^(\S+) = "(restless_baselines\S+):(\w+)"', project, re.M)
        return {name: f"{module}.{attribute}" for name, module, attribute in points}
    names = {}
    for line in ast.parse(stub_of(package).read_text(encoding="utf-8")).body:
        if isinstance(line, ast.ImportFrom) and line.module:
            module, name = f"{package}.{line.module}", line.names[0].name
            names[name] = public_names(module)[name] if stub_of(module).exists() else f"{module}.{name}"
    return names


def stub_of(package: str) -> Path:
    return ROOT.joinpath(*package.split("."), "__init__.pyi")


def reference(package: str, chosen: list[str], taken: list[str]) -> str:
    """The `chosen` names, or else all those that are not `taken` by another part of the page."""
    names = public_names(package)
    if package.startswith("restless_gym."):
        taken = [*taken, *public_names("restless_gym")]
    return "\n".join(
        f"::: {names[name]}\n    options: {{heading: {name}, toc_label: {name}, "
        f"heading_level: {3 if package == 'restless_gym' else 2}, "
        f"inherited_members: {name in WITH_PRIVATE_BASE}}}\n"
        for name in chosen or sorted(names.keys() - set(taken), key=str.lower)
    )


def on_page_markdown(markdown: str, page: Page, config: MkDocsConfig, files: Files) -> str:
    source, folder = sources[page.file.src_uri], Path(page.file.src_uri).parent

    def on_site(link: re.Match[str]) -> str:
        target = (source.parent / link[0]).resolve()
        return Path(os.path.relpath(address(target), folder)).as_posix() if target.exists() else link[0]

    taken = [name for _, names in API.findall(markdown) for name in names.split()]
    linked = LINK.sub(on_site, markdown)
    return API.sub(lambda comment: reference(comment[1], comment[2].split(), taken), linked)
