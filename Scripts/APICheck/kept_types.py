"""Checks that the public members of the types in KEPT_TYPES can still be used as a release declared them.

An app needs these types in order to use a documented feature, although no snippet shows all their members. The check
reads the compiler's symbol graph of the release and of today's build, and looks for a successor to each old member.
`declarations.py` says what counts as one.
"""

import json
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from blocks import ROOT
from declarations import Declaration, Role
from release import BUILD, Release, empty_folder, in_import_order, run, search_paths, swift_files

# A type's nested types are kept with it.
KEPT_TYPES = {
    *("HTTPTransport", "SessionTransport", "TransportRequest", "TransportResponse", "TransportHeaders"),
    "HTTPCredentials",
    *("JSONValue", "JSONObject", "JSONNumber"),
    *("StoreOptions", "CacheOptions", "MediaOptions", "MediaPolicy", "ActionOptions", "RetryPolicy"),
    *("SyncClock", "SystemClock"),
    *("StoreHost", "SystemHost", "HostEvent", "Connectivity"),
    *("SyncBackend", "BackendError", "PushTraits", "WakeSignal"),
    *("OutgoingMutation", "PushOperation", "PushOutcome", "OutgoingFile", "UploadOutcome"),
    *("PullRequest", "PullPage", "ReadRequest", "ServerRecord"),
}
# All that is public in this module is kept.
KEPT_MODULE = "MailboatTesting"
MODULES = ["MailboatCore", "MailboatHTTP", "MailboatCache", "Mailboat", KEPT_MODULE]


@dataclass
class API:
    declarations: list[Declaration] = field(default_factory=list)
    # What a type gets from a protocol's extensions. It can succeed a member, and is itself kept by the conformance.
    inherited: list[Declaration] = field(default_factory=list)
    conformances: set[tuple[str, str]] = field(default_factory=set)
    kept_types: set[str] = field(default_factory=lambda: set(KEPT_TYPES))

    def keeps(self, path: str) -> bool:
        return path.split(".")[0] in self.kept_types


def breaks(release: Release) -> list[str]:
    old = read_api(build_interfaces(release), release.root)
    new = read_api(BUILD / "Modules", ROOT)
    known = {declaration.path for declaration in old.declarations + new.declarations}
    found = [f"KEPT_TYPES names '{name}', which is no public type." for name in sorted(KEPT_TYPES - known)]
    found += lost_members(old, new)
    found += new_obligations(old, new)
    for name, protocol in sorted(old.conformances - new.conformances):
        if old.keeps(name):
            found.append(f"{name} no longer conforms to {protocol}.")
    return list(dict.fromkeys(found))


def lost_members(old: API, new: API) -> Iterator[str]:
    for before in old.declarations:
        if not old.keeps(before.path):
            continue
        namesakes = [after for after in new.declarations + new.inherited if after.path == before.path]
        if not any(after.succeeds(before) for after in namesakes):
            now = " or ".join(sorted({after.description for after in namesakes})) or "gone"
            yield f"{before.path} was {before.description}, and is {now}."


def new_obligations(old: API, new: API) -> Iterator[str]:
    """Additions that break a program: a requirement that its types lack, or a case that its switches lack."""
    old_paths = {declaration.path for declaration in old.declarations}
    for after in new.declarations:
        if after.role not in (Role.REQUIREMENT, Role.CASE) or after.owner not in old_paths or not old.keeps(after.path):
            continue
        if not any(after.succeeds(before) for before in old.declarations if before.path == after.path):
            yield f"{after.owner} has gained {after.description}."


def build_interfaces(release: Release) -> Path:
    """Compiles only the declarations of the release's modules, which takes a fraction of the time of a build."""
    modules = release.root / ".build"
    modules.mkdir(exist_ok=True)
    for folder in in_import_order(release.root / "Sources", MODULES):
        output = modules / f"{folder.name}.swiftmodule"
        command: list[str | Path] = ["swiftc", "-emit-module", "-wmo", "-parse-as-library", "-swift-version", "6"]
        command += ["-Xfrontend", "-experimental-skip-non-inlinable-function-bodies", "-suppress-warnings"]
        command += ["-module-name", folder.name, "-package-name", "mailboat", "-o", output]
        command += search_paths(modules, release.root)
        run(*command, *swift_files(folder), purpose=f"compile the release's {folder.name}")
    return modules


def read_api(modules: Path, package: Path) -> API:
    target = json.loads(run("swiftc", "-print-target-info", purpose="ask for the target"))["target"]["triple"]
    command: list[str | Path] = ["swift", "symbolgraph-extract", "-target", target, *search_paths(modules, package)]
    if sys.platform == "darwin":
        command += ["-sdk", run("xcrun", "--show-sdk-path", purpose="find the SDK")]
    api = API()
    for module in MODULES:
        graphs = empty_folder("symbols")
        run(*command, "-module-name", module, "-output-dir", graphs, purpose=f"list the symbols of {module}")
        # A module has a further graph for each other module whose types it extends.
        for file in sorted(graphs.glob("*.symbols.json")):
            graph = json.loads(file.read_text())
            add_graph(graph, api)
            if file.name == f"{KEPT_MODULE}.symbols.json":
                api.kept_types |= {symbol["pathComponents"][0] for symbol in graph["symbols"]}
    return api


def add_graph(graph: dict[str, Any], api: API) -> None:
    paths = {symbol["identifier"]["precise"]: ".".join(symbol["pathComponents"]) for symbol in graph["symbols"]}
    requirements = set()
    with_default = set()
    for relation in graph["relationships"]:
        if relation["kind"] == "requirementOf":
            requirements.add(relation["source"])
        elif relation["kind"] == "defaultImplementationOf":
            with_default.add(relation["target"])
        elif relation["kind"] == "conformsTo" and relation["source"] in paths:
            protocol = paths.get(relation["target"]) or relation.get("targetFallback", relation["target"])
            api.conformances.add((paths[relation["source"]], protocol.split(".")[-1]))

    for symbol in graph["symbols"]:
        identifier = symbol["identifier"]["precise"]
        if identifier in requirements:
            role = Role.REQUIREMENT_WITH_DEFAULT if identifier in with_default else Role.REQUIREMENT
        elif symbol["kind"]["identifier"] == "swift.enum.case":
            role = Role.CASE
        else:
            role = Role.ORDINARY
        destination = api.inherited if "::SYNTHESIZED::" in identifier else api.declarations
        destination.append(Declaration.of(symbol, role))
